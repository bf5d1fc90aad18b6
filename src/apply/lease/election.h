/* The rules of leader election by a Lease, as in client-go. No replica trusts the times written in
 * the Lease: a holder's term runs, on our own clock, from when we last saw the Lease change. Does
 * no I/O.
 *
 * Two annotations let a leader that is in trouble hand the Lease to a standby that would do better:
 *
 *     leader                                   standby
 *     renews, with "leader-troubles"  ------>  would do better: sets "successor" to its own name
 *     stops writing, and makes the    <------
 *     successor the holder            ------>  renews, and leads
 *
 * A third annotation, "renewal", shortens the wait for a dead leader. In it, a leader that checks
 * targets promises how soon it will renew. Once that time has passed, a standby that has decided on
 * a failover may take the Lease, unless its own lack of probe answers may have caused that
 * failover. A leader that has broken its promise is "in doubt": it makes only writes that cannot
 * overwrite a newer one (see step_is_fenced), and stands by as soon as it sees a newer write. */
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
    int64_t promise_ms;      /* set by the owner: how soon our next claim promises to renew, or 0 */
    int64_t changed_ms;      /* when the Lease's spec was last seen to change */
    int64_t settles_ms;      /* after a handover, no namespace may cause another until then */
    int64_t ousted_until_ms; /* after losing the Lease, we do not take it early until then */
    struct restraint restraint;
    char *offered_for;       /* the namespace whose targets made us volunteer last, or NULL */
    char *claimed_early_for; /* the namespace that justified our last early claim, or NULL */
    bool led_last;           /* no other replica has led since we did, so we know of every write */
};

enum move { MOVE_NONE, MOVE_CLAIM, MOVE_RESIGN, MOVE_VOLUNTEER, MOVE_HAND_OVER };

/* Reads the Lease that the server returned for this move, or for a read if the move is MOVE_NONE.
 * The text must be checked JSON. Returns whether the Lease's spec has changed. */
bool election_see(struct election *election, enum move move, struct span lease, int64_t now_ms);

/* The Lease was deleted. Its holder may not know yet, so the term still runs. */
void election_see_none(struct election *election);

bool election_names_us(const struct election *election);
bool election_is_open(const struct election *election, int64_t now_ms);

/* The troubles that the holder has published, and the standby that has volunteered to succeed it.
 * Each is in scratch, or NULL. */
const cJSON *election_troubles(const struct election *election);
const char *election_successor(const struct election *election);

/* When another replica that holds the Lease must renew it to keep its promise. INT64_MAX if there
 * is no such promise. */
int64_t election_overdue_ms(const struct election *election);

/* The write that the Lease, as last seen, calls for. A claim takes the Lease, or renews it. */
enum move election_move(struct election *election, const struct fitness *fitness, int64_t now_ms);

/* The Lease to write for that move, in scratch. */
const char *election_draft(const struct election *election, enum move move,
                           const struct fitness *fitness, int64_t now_ms, int64_t wall_ms);

void election_free(struct election *election);

#endif
