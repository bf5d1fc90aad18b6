/* Warns when a large share of all endpoints goes, or fails its checks, at once. It only warns: a
 * real outage looks just the same, and must be published. */
#ifndef LOSSES_H
#define LOSSES_H

#include "item.h"
#include "opts.h"

enum { LOSS_WINDOW_S = 30 };

/* How far a count has fallen from its recent peak. Only real gains and losses move it, and not what
 * is merely taken over or let go. */
struct fall {
    int64_t height, checked_height;
    struct {
        int64_t second, height;
    } peaks[LOSS_WINDOW_S];
    int64_t quiet_until_ms;
};

/* Starts as { 0 }. */
struct losses {
    size_t ready; /* endpoints that are wanted ready */
    struct fall readiness, health;
    uint64_t warnings;
};

extern const struct opt losses_options[];

void losses_count_want(struct losses *losses, struct item *item);

/* Call between changes, with the number of endpoints that pass their checks and its last change. */
void losses_check(struct losses *losses, size_t healthy, int healthy_change, int64_t now_ms);

#endif
