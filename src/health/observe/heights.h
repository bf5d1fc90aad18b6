/* The heights of blockchain nodes, which are probed in rounds and judged against each other. */
#ifndef HEALTH_OBSERVE_HEIGHTS_H
#define HEALTH_OBSERVE_HEIGHTS_H

#include "check/spec.h"
#include "prober_api/messages.h"

/* One node's part in the rounds. Starts as { 0 }, which is awaited, and ends with height_free. */
struct height {
    struct probe_report latest; /* owns its note */
    bool has_result;
    bool pending; /* the latest result has yet to be judged */
};

struct heights {
    struct height **items;
    size_t count;
};

/* A result without a height is not pending, unless the check is lenient. */
void height_set(struct height *height, const struct probe_report *report,
                const struct check *check);

/* A probe has been asked for out of turn, so the other nodes must wait for it. */
void height_expect(struct height *height);
void height_free(struct height *height); /* takes NULL */

/* Whether some result is pending, and no node of its round is still to answer. */
bool heights_are_complete(struct heights all);

/* Sets the reference of every result. Each that is pending can then be taken: as a failure, if it
 * lags. */
void heights_judge(struct heights all, const struct check *check);
struct result height_take(struct height *height, const struct check *check);

/* The height that lag is measured from. Sorts the numbers, of which there is at least one. */
int64_t heights_reference(const struct check *check, int64_t *numbers, size_t count);

bool height_lags(const struct check *check, int64_t height, int64_t reference);

#endif
