/* Whether a probe may use a profile. A tenant chooses everything else about the probe, and must not
 * be able to send a credential elsewhere, or to read back what it unlocks. */
#ifndef PROBE_PROFILE_RULES_H
#define PROBE_PROFILE_RULES_H

#include "base/ip.h"
#include "check/spec.h"
#include "probe/profiles/profile.h"

/* Who wants to use a profile, and where its contents would go. */
struct profile_use {
    const struct check *check;
    const char *tenant; /* "" for a run by hand */
    struct ip addr;
    const char *name; /* the host name that resolved to the address, or NULL */
    uint16_t port;    /* or 0 */
};

/* The host that goes into the Host header and the TLS handshake, in scratch; or NULL if that is the
 * address itself. */
const char *profile_use_host(const struct profile_use *use);

/* Returns NULL if the profile may be used so. Otherwise returns why not, as a constant or in
 * scratch. */
const char *profile_refusal(const struct profile *profile, const struct profile_use *use);

/* What check-tls becomes under a profile that may be used. */
enum check_tls profile_tls(const struct profile *profile, const struct check *check);

#endif
