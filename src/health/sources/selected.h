/* The backends that ep-compute has selected: pods, Nodes and the endpoints of other Services. */
#ifndef HEALTH_SOURCES_SELECTED_H
#define HEALTH_SOURCES_SELECTED_H

#include "health/sources/backends.h"
#include "health/spec/service_spec.h"

/* Reads one pod, Node or borrowed endpoint: a CHECK record about its change, or an element of an
 * array in a "want" record. */
void selected_update(struct backends *backends, const struct group_spec *spec,
                     enum listing_source source, const cJSON *element);

/* Replaces all selected listings. A borrowed endpoint may stay for a while after its listing has
 * ended only if the lists were edited. Otherwise it is the other Service that has removed it. */
void selected_set(struct backends *backends, const struct group_spec *spec, const cJSON *want,
                  bool lists_changed);

#endif
