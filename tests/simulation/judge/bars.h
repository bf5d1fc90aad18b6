/* Which servers a replica must bar, and which it may.
 *
 * A bar is a must only if the results that were delivered prove it. It ceases to be one as soon as
 * the world does something that could lift it, whether or not endpipe has seen that. Between the
 * must and the may, the judge accepts either decision. */
#ifndef SIMULATION_JUDGE_BARS_H
#define SIMULATION_JUDGE_BARS_H

#include "evidence.h"

struct bar {
    bool holds;
    enum invariant invariant;
    /* The replica has not seen the cause itself, or the Service has been off since. */
    bool is_remembered;
};

/* The bar on the server's latest claim, as this replica must know it. */
struct bar bar_on(const struct replica *replica, int server);

/* Whether some replica could have reason to bar the server. */
bool may_be_barred(int server);

/* Whether the replica has itself watched the server claim for long beside the primary. */
bool is_watched_rival(const struct replica *replica, int server);

/* The server that was served last, or NOBODY. The second is NOBODY if the replica need not know. */
int last_primary(void);
int last_primary_known_to(const struct replica *replica);

/* Forgets everything, as at the start, and as endpipe may after 30 days. */
void bars_forget(void);

void bars_restart(const struct replica *replica);
void bars_take_reply(const struct replica *replica, const struct reply *reply);
void bars_lose_slices(void);

/* Under two-primaries: none or newest, a claim that stands is a reason to withdraw the other
 * servers, unless it has a worse fault than being a rival's. */
void bars_weigh_claims(const struct replica *replica);

/* A slice now has this server ready. The pass may have the address 0, and the writer be NULL. */
void bars_note_served(int server, const struct reply *pass, const struct replica *writer);

/* Call these at the start and at the end of each tick. The leader is NULL unless it is settled. */
void bars_follow_world(void);
void bars_spread(const struct replica *settled_leader);

/* The owner has set accept-primary for one of these servers. That holds until the next calm. */
void bars_note_accepted(uint64_t claimants);
bool owner_has_spoken(void);

/* Notes that writes which make these servers ready have been sent, and that no slice is left to
 * tell whether they landed. */
void bars_note_unrecorded_writes(uint64_t readied);

/* Both replicas have had time to see the world as it is. */
void bars_note_calm(void);

#endif
