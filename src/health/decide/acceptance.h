/* The values of the annotation accept-primary, by which a Service's owner overrules a bar. A value
 * is ADDRESS:PORT/HASH or ADDRESS:PORT/HASH/NUMBER.
 *
 * The hash names one claim: that of one running server, on one timeline of one cluster. A value
 * works once, so it is harmless if it stays in the annotation. The number lets the owner accept the
 * same claim again: a Service that has used two values suggests values that end in "/2", and
 * ignores those with any other number. */
#ifndef HEALTH_DECIDE_ACCEPTANCE_H
#define HEALTH_DECIDE_ACCEPTANCE_H

#include "health/decide/decide.h"

/* The value that accepts the present claim of this backend. In scratch. */
const char *acceptance_for(const struct observed_backend *claimant, const struct memory *memory);

/* Whether the value, which may be NULL, can still be used. */
bool acceptance_is_unused(const char *value, const struct memory *memory);

/* Whether the value names this backend's address, and whether it also names the backend's last
 * claim. */
bool acceptance_names_address(const char *value, const struct observed_backend *one);
bool acceptance_names_claim(const char *value, const struct observed_backend *one);

void acceptance_use_up(const char *value, struct memory *memory);

#endif
