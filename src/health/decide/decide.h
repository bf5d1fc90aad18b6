/* Decides which of a Service's backends are ready. The decision is a pure function of the settings,
 * the observations and the memory: it reads no clock, and changes none of its inputs.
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
struct location {
    struct ip addr;
    uint16_t port;       /* that clients are sent to */
    uint16_t probe_port; /* that the check is run on */
    const char *host;    /* the host name under which it is listed, or NULL */
    const char *pod;     /* or NULL */
    const char *name;    /* by which it is remembered: pod/NAME, node/NAME or ADDRESS:PORT */
};

/* What decide is told about one backend, which is one address and port. */
struct observed_backend {
    const struct observation *seen;
    struct location location; /* set only under the role primary */
    uint64_t server; /* the addresses of one pod, Node or host share this, unless it is 0 */
    bool backup, drained;
    bool eligible; /* allowed, not drained, and ready as far as Kubernetes goes */
    bool terminating;
    bool serves_while_terminating;       /* as far as Kubernetes goes */
    enum connections source_connections; /* what its pod, Node or Service asks for */
    bool newcomer; /* it joined after the first round of probes, which does not wait for it */

    /* The decision in force for this backend. If that was adopted from another ep-health,
     * adopted_ms says when, and no probe that began earlier may change it. */
    bool was_ready, was_serving;
    enum connections connections;
    int64_t adopted_ms;
};

struct observations {
    const struct observed_backend *items; /* in the order of the Service's list */
    size_t count;
    /* A host name has yet to be resolved, or the Sentinels have yet to answer. */
    bool first_round_lacks_answers;
    bool new_names_pending; /* some host name has yet to be resolved, or is being resolved again */
    struct ballot ballot;   /* of the authority, if there is one */
    int64_t settings_ms;    /* when the present value of accept-primary was first seen */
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
    bool serving;  /* it is ready, or it terminates and kube-proxy may use it as a last resort */
    bool contends; /* it claims the role, and no other server has been promoted since that claim */
    enum reason rule : 8; /* REASON_OK, unless a policy has overridden its health */
    enum bar bar : 8;
    enum connections connections : 8;
};

/* In scratch. */
struct decision {
    struct choice *choices; /* one for each backend, in the same order */
    struct memory memory;   /* for the next decision */
    bool primary_passes;    /* the remembered primary passed its newest probe, ready or not */
};

struct decision decide(const struct check *settings, const struct observations *observations,
                       const struct memory *memory);

/* Whether each backend can be decided by itself while at least one is good, which means eligible,
 * healthy and passing. It is then enough to decide for one good backend and for those that have
 * changed. */
bool decides_separately(const struct check *settings, bool has_backups);

/* Whether the backend's newest probe began after the last decision that was adopted for it. */
static inline bool observed_is_current(const struct observed_backend *one)
{
    return one->seen->counted_ms >= one->adopted_ms;
}

/* Whether the backend has said no since that adoption, and has not passed since. */
static inline bool observed_said_no(const struct observed_backend *one)
{
    return one->seen->said_no && one->seen->denied_ms >= one->adopted_ms;
}

static inline bool observed_is_unprobed(const struct observed_backend *one)
{
    return one->eligible && one->seen->latest == REASON_UNPROBED;
}

#endif
