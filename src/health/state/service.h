/* The state of ep-health. A checked Service has backends: one for each address and port that its
 * targets, host names and pods lead to. Nothing under state/ reads a clock or opens a socket. */
#ifndef HEALTH_STATE_SERVICE_H
#define HEALTH_STATE_SERVICE_H

#include "base/deadlines.h"
#include "base/workqueue.h"
#include "check/allow.h"
#include "check/messages.h"
#include "check/target.h"
#include "health/results/source.h"
#include "health/state/policy.h"
#include "health/state/port_set.h"
#include "k8s/labels.h"
#include "slices/reconciler.h"

/* Keeps the addresses of host names through a restart. */
#define ANNOTATION_RESOLVED OUR_PREFIX "resolved"

struct pod_facts {
    char *uid;
    char *endpoint; /* JSON, as it would be with no check */
    bool ready, serving, terminating;
};

enum state { STATE_NONE, STATE_READY, STATE_NOT_READY, STATE_REFUSED, STATE_GONE };

/* What a VERDICT says of a backend. */
struct status {
    enum state state;
    enum reason reason;
    bool healthy;
};

/* A result with a height is judged only when the other backends have theirs. */
struct height_round {
    struct probe_report latest; /* owns its note */
    bool pending;
};

struct backend {
    UT_hash_handle hh;
    uint64_t id;       /* a hash of its address and port, or of its pod */
    uint64_t slice_id; /* the id under which the slices last got it, or 0 */
    struct checked_service *service;
    struct ip addr;
    uint16_t port;         /* its own, or 0 */
    uint32_t rank;         /* its place in the list */
    char *name;            /* of its host or its pod, or NULL */
    struct pod_facts *pod; /* NULL for a listed target */
    struct port_set *ports;

    struct request_slot request;
    struct candidate candidate;
    enum reason refusal;        /* REASON_OK if it is allowed */
    struct result cause;        /* the latest result that agrees with its health; owns its note */
    struct height_round *round; /* NULL unless its check reads heights */

    struct status emitted, announced; /* in the last VERDICT, and in the last Event */
    enum reason emitted_cause;
    bool settled;     /* a result has agreed with its health */
    bool needs_start; /* its probes have yet to be asked for */
    bool dirty, marked, gone;
};

struct backend_list {
    struct backend **items;
    size_t count, room;
};

/* A host name among a Service's targets. */
struct host {
    UT_hash_handle hh;
    struct checked_service *service;
    struct request_slot request;
    unsigned families;    /* the FAMILY_BITs that are asked for */
    struct answer answer; /* the addresses in use */
    char *error;          /* NULL if the last lookup went well */
    unsigned denials;     /* "no such name", in a row */
    bool known;           /* answered, or remembered from before a restart */
    bool answered, marked;
    uint64_t emitted; /* the hash of the last DNS record */
    char name[];
};

/* One item of targets or backups. Its name is that of its host. */
struct listed_target {
    struct target target;
    struct host *host;
    bool backup;
};

enum service_mode {
    SERVICE_LEFT, /* its objects stay as they are */
    SERVICE_WANTED,
    SERVICE_REMOVED, /* its objects are deleted */
};

struct checked_service {
    UT_hash_handle hh;
    struct services *all;
    struct work work; /* in the queue for the next flush */
    enum service_mode mode;

    /* From the last CHECK record that wanted it. */
    char *uid, *labels, *ports;
    char *probe_settings; /* JSON, for the prober */
    unsigned families;
    bool terminating, wants_legacy, has_backups, has_own_ports;
    struct check check;
    struct listed_target *targets;
    size_t target_count;

    struct backend *backends;
    struct backend_list dirty;     /* those that changed since the last flush, the gone included */
    struct backend *known_healthy; /* ready and passing at the last flush, or NULL */
    struct port_set *port_sets;
    struct host *hosts;
    bool targets_changed;  /* or the addresses of their names */
    bool template_changed; /* something that all of its objects share */
    bool unsorted;
    bool overflows, overflow_announced; /* it has more addresses than the limit */
    bool lacks_allow;                   /* a backend was refused because --allow is missing */

    struct published_object *published;
    bool adopting; /* new backends start from what is published */
    bool held;     /* its objects wait for first results, so that one write will do */
    int64_t held_until_ms, changed_ms;
    struct deadline reminder;

    /* What has been emitted. */
    struct slice_set *slice_set;
    bool notes_answers, legacy_stale;
    enum { LEGACY_NONE, LEGACY_APPLIED, LEGACY_REMOVED } legacy;
    uint64_t legacy_hash;
    bool legacy_is_taken; /* by another pipeline, as the last Event about it said */

    char *namespace;
    const char *name;
    char key[];
};

/* When a new or edited Service is first written. */
enum first_write {
    WRITE_SOON,         /* when its first results are in, or after a moment */
    WRITE_WHEN_SETTLED, /* when every verdict is final: there will be only one write */
    WRITE_AS_RECORDED,  /* when the source says so */
};

/* From the first CHECK record. The cosmos preset sets the last three. */
struct rules {
    char *manager;
    int64_t default_max_lag;
    bool endpoints_only; /* no slices, and Endpoints that list only what is ready and keep their
                            labels */
    bool lenient_cosmos; /* a cosmos check fails only by a closed port, or by lag */
};

/* All checked Services. The owner sets the first group of members, and starts the rest as 0. */
struct services {
    struct result_source *source;
    struct emitter emitter;
    struct allow allow;
    enum first_write first_write;
    bool lacks_pods; /* the input says that it does not cover them */
    int64_t now_ms;  /* on a monotonic clock */
    int64_t wall_ms; /* for the times in records; 0 if unknown */

    struct rules rules;
    struct reconciler *reconciler;
    struct checked_service *by_key;
    struct work_queue queue;
    struct deadlines reminders;
    struct published_object *published;
    size_t held_count;
    size_t started_count; /* of probes, in this flush */
    uint64_t outcomes[OUTCOME_COUNT];
};

/* NULL if there is none. */
struct checked_service *service_find(const struct services *all, const char *namespace,
                                     const char *name);

/* Makes one if there is none. */
struct checked_service *service_for(struct services *all, const char *namespace, const char *name);
void service_free(struct checked_service *service); /* once it has no backends or hosts */

/* Has the next flush look at it, or the first flush after that time. */
void service_enqueue(struct checked_service *service);
void service_remind(struct checked_service *service, int64_t at_ms);

#endif
