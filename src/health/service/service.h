/* One checked Service: its settings, its groups of backends, what is published for it, and what has
 * been said about it. service.c takes its records, deciding.c calls decide, and flush.c says when.
 */
#ifndef HEALTH_SERVICE_SERVICE_H
#define HEALTH_SERVICE_SERVICE_H

#include "base/deadlines.h"
#include "health/decide/haste.h"
#include "health/emit/lease.h"
#include "health/emit/refresh.h"
#include "health/emit/status.h"
#include "health/emit/withdrawals.h"
#include "health/published/remembered.h"
#include "stream/view.h"

/* When a new or edited Service is decided. */
enum pace {
    PACE_LIVE,     /* when its first results are in, or after a moment */
    PACE_ONCE,     /* when every verdict is final, since there will be only one write */
    PACE_RECORDED, /* when the recorded run had begun to */
};

enum prober_state { PROBER_UP, PROBER_RESTARTING, PROBER_DOWN };

/* Observations that were made earlier, in place of a prober. To embed in its owner. */
struct recorded_source {
    /* Puts what is recorded about this Service into its targets and its ballot. Returns whether the
     * recorded run had begun to decide it. */
    bool (*recall)(struct recorded_source *source, const char *service_key, struct group *targets,
                   const struct group_surroundings *around, struct ballot *ballot);
};

/* What all Services are decided under, and what they write to. It holds no Service. */
struct context {
    /* The owner sets these. */
    enum pace pace;
    struct recorded_source *recorded; /* NULL unless the pace is PACE_RECORDED */
    struct allow allow;
    struct emitter emitter;
    uint64_t last_series; /* it starts at a number that no other replica has */
    int64_t now_ms;       /* on a monotonic clock, and above 0 */
    int64_t wall_ms;      /* 0 if it is not known */

    struct rules rules;
    struct view view;
    enum prober_state prober_state;
    struct requests requests;
    struct reconciler *reconciler;
    size_t asked_count; /* of probes, in this flush */
};

enum service_mode {
    SERVICE_UNMANAGED, /* its objects stay as they are */
    SERVICE_CHECKED,
    SERVICE_REMOVED, /* its objects are deleted */
};

/* The wait for first results, so that one write will do. */
struct hold {
    bool is_starting; /* it has not been decided since it began to be checked */
    bool is_held;
    int64_t began_ms, until_ms;
};

/* What has been said about a Service, and what may have to be said again. */
struct printed {
    struct slice_set *slices; /* NULL where no slices are written */
    char *answers;            /* the value of ANNOTATION_RESOLVED, or NULL */
    char *drained;            /* that of ANNOTATION_DRAINED, or NULL */
    struct printed_verdicts verdicts;
    struct printed_endpoints endpoints;
    struct printed_want lease;
    struct printed_status status;
    struct refresh refresh;
    struct withdrawals withdrawals;
    bool template_is_stale, endpoints_are_stale, status_is_stale;
};

struct checked_service {
    UT_hash_handle hh;
    struct work work; /* in the queue for the next flush */
    struct deadline reminder;
    bool is_counted_held; /* by the monitor */
    enum service_mode mode;
    bool is_enabled;
    bool lacks_allow;        /* it is unmanaged because there is no --allow at all */
    char *given_problems;    /* JSON, from the last CHECK record */
    int64_t slowed_until_ms; /* the prober has lately said that it asks for more than its share */
    struct hold hold;
    struct haste haste;

    /* What decide takes. */
    struct service_spec *spec; /* that was last wanted, or NULL */
    int64_t settings_ms;       /* as in struct observations */
    struct group targets;
    struct group *sentinels; /* or NULL */
    struct group *announced; /* likewise; it has only the host name that they give their master */
    struct remembered remembered;
    struct backend *witness; /* a good backend, if that lets the others be decided separately */

    struct published published;
    uint64_t series; /* of its present run of decisions: see k8s/stamp.h */
    struct printed printed;

    char *namespace;
    const char *name;
    char key[]; /* NAMESPACE/NAME */
};

struct checked_service *service_new(const char *key, struct context *context);
void service_free(struct checked_service *service); /* once it has been flushed as not enabled */

/* Takes a CHECK record about it. False if that is not one that ep-compute could have written. */
bool service_update(struct checked_service *service, const cJSON *record, struct context *context,
                    struct error *err);

/* Takes a live object that has just been added to its published ones, or NULL for one that has
 * gone. */
void service_see(struct checked_service *service, const struct identity *id,
                 const struct published_object *object, const cJSON *json, struct context *context);

void service_stop_checking(struct checked_service *service, enum service_mode mode,
                           struct context *context);

/* Writes over its present series of decisions are no longer sure to follow from them. */
void service_begin_series(struct checked_service *service, struct context *context);

/* For a Service that is checked. */
static inline bool service_wants_primary(const struct checked_service *service)
{
    return service->spec->targets.check.role == ROLE_PRIMARY;
}

struct outlet service_outlet(const struct checked_service *service, struct context *context);
struct published_scope service_scope(const struct checked_service *service);

#endif
