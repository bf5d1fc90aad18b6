/* Warns when a large share of all endpoints is withdrawn, or fails its checks, at once. It blocks
 * no write, because a real outage looks the same and must be published. */
#ifndef APPLY_OBSERVE_MASS_REMOVAL_H
#define APPLY_OBSERVE_MASS_REMOVAL_H

#include "apply/state/object_state.h"
#include "base/opts.h"

enum { LOSS_WINDOW_S = 30 };

/* Measures how far a count of endpoints has fallen from its recent peak. Only real gains and losses
 * change the count. Endpoints that endpipe merely starts or stops managing do not. */
struct drop_tracker {
    int64_t height;         /* gains less losses so far */
    int64_t checked_height; /* the same, as of the last check */
    struct {
        int64_t second, height;
    } peaks[LOSS_WINDOW_S];
    int64_t quiet_until_ms;
};

/* Starts as { 0 }. */
struct mass_removal {
    size_t ready; /* endpoints that are wanted ready */
    struct drop_tracker readiness, health;
    uint64_t warnings;
};

extern const struct opt mass_removal_options[];

void mass_removal_count_want(struct mass_removal *mass_removal, struct object_state *item);

/* Call between changes, with the number of endpoints that pass their checks, and the
 * health_balance of the verdicts. */
void mass_removal_check(struct mass_removal *mass_removal, size_t healthy, int64_t health_balance,
                        int64_t now_ms);

#endif
