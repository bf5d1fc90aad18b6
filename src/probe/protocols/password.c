/* The only ways in which a protocol gets the profile's password. */
#include "probe/protocols/protocol.h"

static bool uses_sentinel_login(const struct exchange *exchange)
{
    return exchange->check->sentinel_master && exchange->profile->sentinel_password;
}

const char *exchange_user(const struct exchange *exchange)
{
    if (!exchange->profile)
        return NULL;
    return uses_sentinel_login(exchange) ? exchange->profile->sentinel_user
                                         : exchange->profile->user;
}

const char *exchange_password_for_proof(const struct exchange *exchange)
{
    if (!exchange->profile)
        return NULL;
    return uses_sentinel_login(exchange) ? exchange->profile->sentinel_password
                                         : exchange->profile->password;
}

void exchange_foresee_revealing(struct exchange *exchange)
{
    if (exchange_password_for_proof(exchange) && exchange->clearance == CLEARANCE_NONE)
        exchange->needs_consent = true;
}

const char *exchange_reveal_password(struct exchange *exchange)
{
    const bool is_verified = exchange->clearance == CLEARANCE_ONCE_VERIFIED &&
                             exchange->is_encrypted && !exchange->distrusts_server;

    exchange_foresee_revealing(exchange);
    return is_verified || exchange->clearance == CLEARANCE_CONSENTED
               ? exchange_password_for_proof(exchange)
               : NULL;
}
