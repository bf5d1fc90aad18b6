/* The backends that Kubernetes knows: pods, Nodes and the endpoints of other Services. */
#ifndef HEALTH_SOURCES_MEMBERS_H
#define HEALTH_SOURCES_MEMBERS_H

#include "health/sources/backends.h"
#include "health/spec/service_spec.h"

/* From a CHECK record: one member that has changed, or an element of the arrays of a "want". */
void members_update(struct backends *backends, const struct group_spec *spec, enum source source,
                    const cJSON *member);

/* States all of them anew. A borrowed endpoint may outstay its listing only after an edit of the
 * lists, since otherwise it is the other Service that has taken it away. */
void members_set(struct backends *backends, const struct group_spec *spec, const cJSON *want,
                 bool lists_changed);

#endif
