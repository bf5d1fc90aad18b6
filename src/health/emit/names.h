/* Writes what host names resolve to: in DNS records, in Events, and for an annotation. */
#ifndef HEALTH_EMIT_NAMES_H
#define HEALTH_EMIT_NAMES_H

#include "check/allow.h"
#include "health/emit/outlet.h"
#include "health/sources/names.h"

/* For each name whose addresses or error have changed. */
void names_emit(struct names *names, const struct outlet *outlet);

/* The value of ANNOTATION_RESOLVED, in scratch. If "published", the live value, says the same in
 * another order, it is that. NULL if there is nothing to note, and has never been. */
const char *names_note(const struct names *names, const struct allow *allow, const char *published);

#endif
