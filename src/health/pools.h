/* All the checked Services: CHECK records go in, and APPLY, REMOVE and VERDICT records come out. */
#ifndef POOLS_H
#define POOLS_H

#include "allow.h"
#include "sink.h"
#include "table.h"

/* The owner sets the first group of members, and starts the rest as 0. */
struct pools {
    struct sink sink;
    struct allow allow;
    bool allow_given;
    bool once;         /* each pool is written once, when all of its verdicts are in */
    bool single_round; /* no member is probed twice */
    bool replay;       /* results come from pools_recall, not from the network */
    bool lacks_pods;   /* the input says that it does not cover them */
    char *time;        /* in a replay: that of the latest record that had one */

    char *manager;
    bool archway;
    int64_t block_miss;
    struct packing *packing;
    struct pool *by_key, *queue;
    struct live *lives;
    struct memory *memories;
    size_t held;
    uint64_t outcomes[OUTCOME_COUNT];
};

/* Takes a CHECK record. False if it is not one that ep-compute could have written. */
bool pools_take(struct pools *all, const struct record *record, struct error *err);

/* Takes a recorded VERDICT or DNS. */
void pools_recall(struct pools *all, const struct record *record);

/* Writes whatever has changed. Call only while the view is whole, and between changes. */
void pools_settle(struct pools *all);

/* Turns once on. After the next pools_settle, held counts the pools that are not done. */
void pools_wind_up(struct pools *all);

/* Stops and forgets everything, but for the sink and allow. It may write to the sink. */
void pools_free(struct pools *all);

/* Starts the probes that were waiting for others to end. Call after each turn of the loop. */
void rounds_admit(void);

/* For now, or in a replay for the latest time seen. In scratch, or NULL. */
const char *pools_time(const struct pools *all);

#endif
