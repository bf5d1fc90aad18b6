/* From the results of probes to readiness: rise and fall, then the rules that compare endpoints. */
#ifndef HEALTH_STATE_POLICY_H
#define HEALTH_STATE_POLICY_H

#include "check/reason.h"
#include "check/spec.h"

struct health {
    bool known;      /* it has a verdict, from a probe or from what was published */
    bool up;         /* that verdict */
    bool probed;     /* since the start, or since its check changed */
    bool passing;    /* the latest result */
    uint8_t streak;  /* results in a row that contradict the verdict */
    uint8_t penalty; /* grows with each failure that follows a pass, and shrinks with each probe */
};

struct health health_after(struct health health, bool passed, const struct check *check);

/* After a failure that need not be repeated. */
struct health health_after_denial(struct health health, const struct check *check);

/* It then falls as quickly as ever, but must pass for longer before it rises. */
bool health_is_flapping(struct health health);

struct candidate {
    struct health health;
    bool eligible; /* allowed, not drained, and ready as far as Kubernetes goes */
    bool excused;  /* nobody waits for its first result: it came late, or cannot be probed */
    bool backup;
    bool incumbent;  /* it is ready now */
    uint64_t server; /* neighbours that share this, unless it is 0, count once for max-ready */

    /* The decision. The rule is REASON_OK unless a policy overrode the health. */
    bool ready;
    enum reason rule;
};

/* In list order. */
struct candidates {
    struct candidate **items;
    size_t count;
    bool incomplete; /* a name of the first round has yet to be resolved */
};

void policy_decide(const struct check *check, struct candidates candidates);

/* The height that lag is measured from. Sorts the heights, of which there is at least one. */
int64_t policy_reference(const struct check *check, int64_t *heights, size_t count);

bool policy_lags(const struct check *check, int64_t height, int64_t reference);

#endif
