/* The rules of a Lease, as client-go keeps them. Nobody trusts the times in the record: a holder's
 * term runs from when the record was last seen to change, on our own clock. Does no I/O.
 *
 * On top of those, two annotations let a leader in trouble give way, though only if it helps:
 *
 *     leader                                   standby
 *     renews, with "leader-troubles"  ------>  would do better: sets "successor" to its own name
 *     stops writing, and makes the    <------
 *     successor the holder            ------>  renews, and leads
 *
 * A third shortens the wait for a dead leader. A leader that checks targets promises in "renewal"
 * how soon it will renew. Once that time has passed, a standby that holds a failover may take the
 * Lease, unless the failover may stem from its own lack of answers. The leader is then in doubt,
 * and makes only such writes as cannot follow a newer one that it has not seen. As soon as it sees
 * a newer one, it stands by. */
#ifndef APPLY_LEASE_ELECTION_H
#define APPLY_LEASE_ELECTION_H

#include "apply/lease/fitness.h"

/* Starts as { 0 } with the first four set. */
struct election {
    const char *namespace, *name, *identity;
    int64_t duration_ms;

    char *lease;  /* as last seen, or NULL if there is none */
    char *holder; /* NULL until a Lease has been seen; "" if it is free */
    int64_t expires_ms;
    int64_t promise_ms;      /* what our next claim promises, or 0; set by the owner */
    int64_t changed_ms;      /* when the record was last seen to change */
    int64_t settles_ms;      /* until when no tenant's answers move the Lease again */
    int64_t ousted_until_ms; /* we have lost the Lease while alive, and take none early till then */
    struct restraint restraint;
    char *offered_for;       /* the namespace for whose sake we last volunteered, or NULL */
    char *claimed_early_for; /* the namespace for which our last move was an early claim, or NULL */
    bool led_last; /* nobody has led since we did, so no write has been made that we do not know */
};

enum move { MOVE_NONE, MOVE_CLAIM, MOVE_RESIGN, MOVE_VOLUNTEER, MOVE_HAND_OVER };

/* Reads the server's Lease, which is checked JSON: the result of our move, or with MOVE_NONE, of a
 * read. Reports whether its record changed. */
bool election_see(struct election *election, enum move move, struct span lease, int64_t now_ms);

/* The Lease was deleted. Its holder may not know yet, so the term still runs. */
void election_see_none(struct election *election);

bool election_names_us(const struct election *election);
bool election_is_open(const struct election *election, int64_t now_ms);

/* What the holder says is wrong with it, and who has offered to follow it. In scratch, or NULL. */
const cJSON *election_troubles(const struct election *election);
const char *election_successor(const struct election *election);

/* When another holder will have broken its promise to renew. INT64_MAX if it has made none. */
int64_t election_overdue_ms(const struct election *election);

/* The write that the Lease, as last seen, calls for. A claim takes the Lease, or renews it. */
enum move election_move(struct election *election, const struct fitness *fitness, int64_t now_ms);

/* The Lease to write for that move, in scratch. */
const char *election_draft(const struct election *election, enum move move,
                           const struct fitness *fitness, int64_t now_ms, int64_t wall_ms);

void election_free(struct election *election);

#endif
