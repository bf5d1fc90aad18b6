/* Where a profile's secrets may go. They are the password itself, its MD5, the secret headers, and
 * whatever a script sends. A proof that does not reveal the password, such as SCRAM, is not a
 * secret. */
#ifndef PROBE_SECRETS_H
#define PROBE_SECRETS_H

#include "probe/profiles/profile_rules.h"

/* Whether one probe may send the secrets. */
enum clearance {
    CLEARANCE_NONE,
    CLEARANCE_ONCE_VERIFIED, /* when the TLS handshake has shown a good certificate */
    CLEARANCE_CONSENTED,     /* the profile's send-unverified covers this check and port */
};

/* The note of a probe that failed because a secret was withheld. */
#define SECRET_WITHHELD                                                                            \
    "a secret goes only to a verified server, unless the profile has send-unverified"

/* For a use that profile_refusal allows. */
enum clearance secrets_clearance(const struct profile *profile, const struct profile_use *use);

/* Whether this type of check sends a secret before the server asks for one. Such a probe cannot be
 * made without clearance. */
bool secrets_open_the_exchange(const struct profile *profile, const struct check_type *type);

#endif
