/* Writes what host names resolve to: in DNS records, in Events, and for an annotation. */
#ifndef HEALTH_EMIT_NAMES_H
#define HEALTH_EMIT_NAMES_H

#include "check/allow.h"
#include "health/emit/outlet.h"
#include "health/sources/names.h"

/* Writes a DNS record, and any Events, for each name whose addresses or error have changed. */
void names_emit(struct names *names, const struct outlet *outlet);

/* The value of ANNOTATION_RESOLVED, in scratch. If "published", the live value, differs only in its
 * order, that value is returned. NULL if there is nothing to note and nothing is published. */
const char *names_note(const struct names *names, const struct allow *allow, const char *published);

#endif
