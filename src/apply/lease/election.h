/* The rules of a Lease, as client-go keeps them. Nobody trusts the times in the record: a holder's
 * term runs from when the record was last seen to change, on our own clock. Does no I/O. */
#ifndef APPLY_LEASE_ELECTION_H
#define APPLY_LEASE_ELECTION_H

#include "json/json.h"

/* Starts as { 0 } with the first four set. */
struct election {
    const char *namespace, *name, *identity;
    int64_t duration_ms;

    char *lease;  /* as last seen, or NULL if there is none */
    char *holder; /* NULL until a Lease has been seen; "" if it is free */
    int64_t expires_ms;
};

/* Reads the server's Lease, which is checked JSON. Reports whether its record changed. */
bool election_see(struct election *election, struct span lease, int64_t now_ms);

/* The Lease was deleted. Its holder may not know yet, so the term still runs. */
void election_see_none(struct election *election);

bool election_names_us(const struct election *election);
bool election_is_open(const struct election *election, int64_t now_ms);

/* The Lease to write in order to take or renew it, or to give it up. In scratch. */
const char *election_claim(const struct election *election, int64_t wall_ms);
const char *election_resignation(const struct election *election, int64_t wall_ms);

#endif
