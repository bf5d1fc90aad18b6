/* Whether a probe may use a profile. A tenant chooses everything else about the probe, and must not
 * be able to send a credential elsewhere, or to read back what it unlocks. */
#ifndef PROBE_PROFILE_RULES_H
#define PROBE_PROFILE_RULES_H

#include "probe/probe.h"
#include "probe/profile.h"

/* NULL if it may; else why not, as a constant or in scratch. */
const char *profile_refusal(const struct profile *profile, const struct probe_plan *plan);

/* What check-tls becomes under a profile that may be used. */
enum check_tls profile_tls(const struct profile *profile, const struct check *check);

#endif
