/* One checked Service: its settings, its groups of backends, what is published for it, and what has
 * been printed about it. service.c reads its records, deciding.c calls decide, and flush.c chooses
 * when to decide and to print. */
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
    PACE_RECORDED, /* when the recorded run first decided it */
};

enum prober_state { PROBER_UP, PROBER_RESTARTING, PROBER_DOWN };

/* Observations that were made earlier, in place of a prober. To embed in its owner. */
struct recorded_source {
    /* Puts what is recorded about this Service into its targets and its ballot. Returns whether the
     * recorded run had begun to decide it. */
    bool (*recall)(struct recorded_source *source, const char *service_key, struct group *targets,
                   const struct group_surroundings *around, struct ballot *ballot);
};

/* The settings, clocks and output that all Services share. */
struct context {
    /* The code that creates the monitor sets these. */
    enum pace pace;
    struct recorded_source *recorded; /* NULL unless the pace is PACE_RECORDED */
    struct allow allow;
    struct emitter emitter;
    uint64_t last_series; /* starts at a number that no other ep-health has */
    int64_t now_ms;       /* on a monotonic clock, and above 0 */
    int64_t wall_ms;      /* 0 if it is not known */

    struct rules rules;
    struct view view;
    enum prober_state prober_state;
    struct prober_requests requests;
    struct reconciler *reconciler;
    size_t asked_count; /* how many probes this flush has asked for */
};

enum service_mode {
    SERVICE_UNMANAGED, /* its objects stay as they are */
    SERVICE_CHECKED,
    SERVICE_REMOVED, /* its objects are deleted */
};

/* The wait for the first results after a start or an edit, so that one write is enough. */
struct hold {
    bool is_starting;   /* it has yet to be decided with all of its names known */
    bool has_published; /* it has been decided since it began to be checked */
    bool is_held;
    int64_t began_ms, until_ms;
};

/* What has been printed about a Service, and what may have to be printed again. */
struct printed {
    struct slice_set *slices; /* NULL where no slices are written */
    char *answers;            /* the value of ANNOTATION_RESOLVED, or NULL */
    char *drained;            /* the value of ANNOTATION_DRAINED, or NULL */
    struct printed_verdicts verdicts;
    struct printed_endpoints endpoints;
    struct printed_want lease;
    struct printed_status status;
    struct refresh refresh;
    struct withdrawals withdrawals;
    bool template_is_stale, endpoints_are_stale, status_is_stale;
};

struct monitored_service {
    UT_hash_handle hh;
    struct work work; /* in the queue for the next flush */
    struct deadline reminder;
    bool is_counted_held; /* it is included in the monitor's held_count */
    enum service_mode mode;
    bool is_enabled;
    bool lacks_allow;        /* it is unmanaged because there is no --allow at all */
    char *given_problems;    /* JSON, from the last CHECK record */
    int64_t slowed_until_ms; /* until when ProbesSlowed is reported, or 0 */
    struct hold hold;
    struct haste haste;

    /* The inputs of decide. */
    struct service_spec *spec; /* from the last "want" record, or NULL */
    int64_t settings_ms;       /* as in struct observations */
    struct group targets;
    struct group *sentinels; /* or NULL */
    struct group *announced; /* or NULL; it only resolves the name of the Sentinels' master */
    struct memory_versions remembered;
    struct backend *known_good; /* a ready and passing backend, or NULL: see decides_separately */

    struct published published;
    uint64_t series; /* identifies its present run of decisions: see k8s/stamp.h */
    struct printed printed;

    char *namespace;
    const char *name;
    char key[]; /* NAMESPACE/NAME */
};

struct monitored_service *service_new(const char *key, struct context *context);
void service_free(struct monitored_service *service); /* once it has been flushed as not enabled */

/* Reads a CHECK record about the Service. False if ep-compute could not have written that
 * record. */
bool service_update(struct monitored_service *service, const cJSON *record, struct context *context,
                    struct error *err);

/* Reads a live object that has just been added to the Service's published objects. The object and
 * its JSON are NULL if it has been deleted. */
void service_see(struct monitored_service *service, const struct identity *id,
                 const struct published_object *object, const cJSON *json, struct context *context);

void service_stop_checking(struct monitored_service *service, enum service_mode mode,
                           struct context *context);

/* Starts a new series, because the Service's next decisions may not follow from those that it has
 * already asked to have written. */
void service_begin_series(struct monitored_service *service, struct context *context);

/* For a Service that is checked. */
static inline bool service_wants_primary(const struct monitored_service *service)
{
    return service->spec->targets.check.role == ROLE_PRIMARY;
}

struct outlet service_outlet(const struct monitored_service *service, struct context *context);
struct published_scope service_scope(const struct monitored_service *service);

#endif
