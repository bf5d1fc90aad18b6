/* Which of a Service's addresses are ready. The decision is a pure function of the settings, the
 * observations and the memory: it reads no clock, and changes none of them.
 *
 * pool.c decides for most Services, and primary.c for those with the role primary. closing.c then
 * says whose open connections are wrong. */
#ifndef HEALTH_DECIDE_DECIDE_H
#define HEALTH_DECIDE_DECIDE_H

#include "base/ip.h"
#include "health/decide/memory.h"
#include "health/observe/observation.h"
#include "k8s/connections.h"

/* Where a server can be reached, and what it is called. */
struct place {
    struct ip addr;
    uint16_t port;       /* that clients are sent to */
    uint16_t probe_port; /* that the check is run on */
    const char *host;    /* the host name under which it is listed, or NULL */
    const char *pod;     /* or NULL */
    const char *name;    /* by which it is remembered: pod/NAME, node/NAME or ADDRESS:PORT */
};

/* One address and port. */
struct candidate {
    const struct observation *seen;
    struct place place; /* set only under the role primary */
    uint64_t server;    /* the addresses of one pod, Node or host share this, unless it is 0 */
    bool backup, drained;
    bool eligible; /* allowed, not drained, and ready as far as Kubernetes goes */
    bool terminating;
    bool winds_down; /* it terminates, and is still serving as far as Kubernetes goes */
    enum connections source_connections; /* as its pod, Node or other Service implies or says */
    bool newcomer; /* it joined after the first round of probes, which does not wait for it */

    /* How it stands now. If that was taken from a newer decision than this ep-health's own, then
     * adopted_ms says when, and no probe that began earlier may change it. */
    bool was_ready, was_serving;
    enum connections connections;
    int64_t adopted_ms;
};

struct observations {
    const struct candidate *items; /* in the order of the Service's list */
    size_t count;
    bool
        first_round_lacks_answers; /* a name has yet to be resolved, or the Sentinels to be heard */
    bool new_names_pending;        /* a later name has yet to be resolved, or resolved again */
    struct ballot ballot;          /* of the authority, if there is one */
    int64_t settings_ms;           /* when the present value of accept-primary was first seen */
};

/* Why a server's claim to be the primary is refused. */
enum bar {
    BAR_NONE,
    BAR_OTHER_CLUSTER,
    BAR_LOWER_TIMELINE,
    BAR_LOST_WRITES,
    BAR_FORMER_PRIMARY,
    BAR_HISTORY_UNREAD,
    BAR_RIVAL,
    BAR_NOT_NAMED,
};

struct choice {
    bool ready;
    bool serving;     /* it is ready, or it terminates and may be kube-proxy's last resort */
    bool contends;    /* it claims to be the primary, and is not just a moment out of date */
    enum reason rule; /* REASON_OK, unless a policy has overridden its health */
    enum bar bar;
    enum connections connections;
};

/* In scratch. */
struct decision {
    struct choice *choices; /* one for each candidate */
    struct memory memory;   /* the next one */
    bool primary_passes;    /* the remembered primary passed its newest probe, ready or not */
};

struct decision decide(const struct check *settings, const struct observations *observations,
                       const struct memory *memory);

/* Whether each address is decided by itself for as long as one is good: that is, eligible, healthy
 * and passing. It is then enough to decide for that one and those that have changed. */
bool decides_separately(const struct check *settings, bool has_backups);

/* Whether its newest probe is newer than the decision that it stands by. */
static inline bool candidate_is_current(const struct candidate *one)
{
    return one->seen->counted_ms >= one->adopted_ms;
}

/* Whether it has said no since that decision, and has not passed since. */
static inline bool candidate_said_no(const struct candidate *one)
{
    return one->seen->said_no && one->seen->denied_ms >= one->adopted_ms;
}

static inline bool candidate_is_unprobed(const struct candidate *one)
{
    return one->eligible && one->seen->latest == REASON_UNPROBED;
}

#endif
