#include "probe/profiles/secrets.h"

#include "base/mem.h"

static bool has_consent(const struct profile *profile, const struct profile_use *use)
{
    return profile->sends_unverified && texts_have(&profile->checks, use->check->type->name) &&
           texts_have(&profile->ports, scratch_printf("%u", use->port));
}

static bool allows_every_address(const struct allow *addresses)
{
    for (size_t i = 0; i < addresses->count; i++)
        if (addresses->ranges[i].bits == 0)
            return true;
    return addresses->any;
}

/* A public authority certifies anyone's own name or address, and the tenant chooses which one the
 * certificate is checked against. So a valid certificate identifies the operator's server only if
 * the profile lists that name or address, or if it lists no hosts and has its own ca-file. */
static bool certificate_would_identify(const struct profile *profile, const struct profile_use *use)
{
    const char *host = profile_use_host(use);

    if (profile->hosts.count > 0)
        return texts_have(&profile->hosts, host ? host : ip_format(&use->addr).text);
    return profile->authorities || (!host && !allows_every_address(&profile->addresses));
}

enum clearance secrets_clearance(const struct profile *profile, const struct profile_use *use)
{
    if (has_consent(profile, use))
        return CLEARANCE_CONSENTED;
    if (profile_tls(profile, use->check) == TLS_VERIFY && certificate_would_identify(profile, use))
        return CLEARANCE_ONCE_VERIFIED;
    return CLEARANCE_NONE;
}

/* A script's password looks like any other text, so all that a script sends counts as secret. */
bool secrets_open_the_exchange(const struct profile *profile, const struct check_type *type)
{
    for (size_t i = 0; type->runs_script && i < profile->step_count; i++)
        if (!profile->steps[i].expects)
            return true;
    return type->sends_headers && profile_has_secret_header(profile);
}
