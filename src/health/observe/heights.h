/* The heights of blockchain nodes, which are probed in rounds and judged against each other. */
#ifndef HEALTH_OBSERVE_HEIGHTS_H
#define HEALTH_OBSERVE_HEIGHTS_H

#include "check/spec.h"
#include "prober_api/messages.h"

/* The state of one node's height. Starts as { 0 }, which makes a round wait for the node, and ends
 * with height_free. */
struct height {
    struct probe_report latest; /* owns its note */
    bool has_result;
    bool pending; /* the latest result has yet to be judged */
};

struct heights {
    struct height **items;
    size_t count;
};

/* Stores a probe's result. It becomes pending if it has a height, or if the check is lenient. */
void height_set(struct height *height, const struct probe_report *report,
                const struct check *check);

/* Notes that a probe was asked for outside the usual rounds, so that the other nodes wait for its
 * result. */
void height_expect(struct height *height);
void height_free(struct height *height); /* takes NULL */

/* Whether some result is pending, and every node of that round has answered. */
bool heights_are_complete(struct heights all);

/* heights_judge sets the reference height of every result. height_take then returns a pending
 * result, turned into a failure if its height lags. */
void heights_judge(struct heights all, const struct check *check);
struct result height_take(struct height *height, const struct check *check);

/* The height that lag is measured from. Sorts the numbers, of which there is at least one. */
int64_t heights_reference(const struct check *check, int64_t *numbers, size_t count);

bool height_lags(const struct check *check, int64_t height, int64_t reference);

#endif
