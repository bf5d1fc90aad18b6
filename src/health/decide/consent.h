/* The owner's word: a value of accept-primary, ADDRESS:PORT/HASH or ADDRESS:PORT/HASH/NUMBER.
 *
 * The hash names one claim: that of one running server, on one timeline of one cluster. A value is
 * used once, so one that stays in the annotation is harmless. So that the same claim can be
 * accepted again, a Service that has used two values gives out ones that end in "/2", and takes no
 * other number. */
#ifndef HEALTH_DECIDE_CONSENT_H
#define HEALTH_DECIDE_CONSENT_H

#include "health/decide/decide.h"

/* The value that accepts the present claim of this candidate. In scratch. */
const char *consent_for(const struct candidate *claimant, const struct memory *memory);

/* Whether the value, which may be NULL, can still be used. */
bool consent_is_unused(const char *value, const struct memory *memory);

/* Whether the value names this address, and whether it also names what the address last said. */
bool consent_names_address(const char *value, const struct candidate *one);
bool consent_names_claim(const char *value, const struct candidate *one);

void consent_use_up(const char *value, struct memory *memory);

#endif
