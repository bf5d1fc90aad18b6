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

/* Of the Service that stands for targets on the command line. */
#define NO_NAMESPACE "-"

/* Keeps the addresses of host names through a restart. */
#define ANNOTATION_RESOLVED OUR_PREFIX "resolved"

/* Keeps a PostgreSQL cluster's highest timeline through a restart. */
#define ANNOTATION_PRIMARY OUR_PREFIX "primary"

/* The drained addresses that are healthy. It keeps their health through a restart, and causes the
 * write by which ep-disconnect learns that one has gone down. */
#define ANNOTATION_DRAINED OUR_PREFIX "drained"

enum origin_kind { ORIGIN_POD, ORIGIN_NODE, ORIGIN_SERVICE };

/* What Kubernetes says of a backend that is a pod, a Node or another Service's endpoint. */
struct origin {
    enum origin_kind kind;
    char *uid;
    char *endpoint; /* JSON, as it would be with no check */
    char *from;     /* the key of the other Service, or NULL */
    bool is_pod;    /* a borrowed endpoint may be one too */
    bool ready, serving, terminating;
};

/* A PostgreSQL cluster, and a timeline of it. Both are 0 if unknown. */
struct timeline {
    uint64_t cluster_id;
    uint32_t number;
};

/* What a backend says of itself under role primary. Times count the Service's claims. */
struct claim {
    struct result latest;     /* with no texts */
    struct timeline timeline; /* as it last said */
    uint64_t since, last;     /* when it began to claim the role, and when it last did */
    enum reason objection;    /* why the latest claim is not believed, or REASON_OK */
    bool pending;             /* the latest claim has yet to count towards its health */
    bool
        is_stranger; /* it was seen beside a primary of the remembered cluster, and is of another */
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
    uint64_t rank;         /* its place in the list */
    char *name;            /* of its host, its pod or its Node; or NULL */
    char *hostname;        /* that the list gives it, or NULL */
    struct origin *origin; /* NULL for a listed target */
    struct port_set *ports;

    struct request_slot request;
    struct candidate candidate;
    enum reason refusal;        /* REASON_OK if it is allowed */
    struct result cause;        /* the latest result that agrees with its health; owns its note */
    struct height_round *round; /* NULL unless its check reads heights */

    struct claim *claim; /* NULL until it has a result under role primary */
    char *vote;          /* of a Sentinel: the master that it names, or NULL */
    char *fault_note;    /* or NULL */
    enum reason fault;   /* our own trouble with its latest probe, or REASON_OK */
    enum reason failing; /* the first failure of a run that is still below fall, or REASON_OK */

    struct status emitted, announced; /* in the last VERDICT, and in the last Event */
    enum reason emitted_cause, emitted_failing;
    uint32_t emitted_timeline;
    int64_t left_ms; /* while it is not ready: when it last was, or 0 */
    bool drained;
    bool served;      /* it is ready, or was when it began to terminate */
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
    char *records;        /* of an SRV name, in their place: a JSON object, or NULL */
    char *error;          /* NULL if the last lookup went well */
    unsigned denials;     /* "no such name", in a row */
    bool known;           /* answered, or remembered from before a restart */
    bool answered, marked;
    uint64_t emitted; /* the hash of the last DNS record */
    char name[];
};

/* One item of targets or backups. Its name is that of its host, and it owns its hostname. Of
 * another Service it keeps only the place in the list. */
struct listed_target {
    struct target target;
    struct host *host;
    bool backup, is_service;
};

/* What the Services of one namespace may list between them. */
struct tenant {
    UT_hash_handle hh;
    size_t target_ports; /* addresses times ports */
    char name[];
};

enum hints { HINTS_NONE, HINTS_ZONE, HINTS_NODE };

enum { MAX_OWN_PROBLEMS = 16 };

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
    char *drain;          /* as from list_words, or NULL */
    enum hints hints;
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
    bool overflows; /* it lists more addresses than this: */
    size_t address_limit;
    size_t target_ports; /* its part of its tenant's */
    bool lacks_allow;    /* a backend was refused because --allow is missing */

    /* The Sentinels are checked like the targets of a Service, but one that is never published. */
    struct checked_service *sentinels, *voted_on;
    bool follows_pods;        /* the Sentinels are the pods of the Service voted on */
    struct timeline timeline; /* the highest seen */
    bool cluster_is_new;      /* since the last Event about that */
    uint64_t claims;

    bool opted_in;
    char *given_problems;    /* JSON, from the last CHECK record */
    struct event_text halt;  /* constants: why it is left although it was wanted */
    int64_t slowed_until_ms; /* the prober has lately said that it asks for more than its share */
    bool status_stale;

    struct published_object *published;
    bool saw_write; /* of a slice, since it was last decided */
    bool adopting;  /* new backends start from what is published */
    bool held;      /* its objects wait for first results, so that one write will do */
    int64_t held_until_ms, changed_ms;
    struct deadline reminder;

    /* What has been emitted. */
    struct slice_set *slice_set;
    uint64_t status_hash, announced[MAX_OWN_PROBLEMS]; /* 0 for none */
    bool notes_answers, notes_drained, legacy_stale;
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

enum prober_state { PROBER_UP, PROBER_RESTARTING, PROBER_DOWN };

/* All checked Services. The owner sets the first group of members, and starts the rest as 0. */
struct services {
    struct result_source *source;
    struct emitter emitter;
    struct allow allow;
    enum first_write first_write;
    unsigned lacked_kinds; /* the KIND_BITs that the input says it does not cover */
    bool has_slices_gap;   /* in the watch of slices */
    int64_t gap_began_ms, gap_ended_ms;
    enum prober_state prober_state;
    int64_t now_ms;  /* on a monotonic clock */
    int64_t wall_ms; /* for the times in records; 0 if unknown */

    struct rules rules;
    struct reconciler *reconciler;
    struct checked_service *by_key;
    struct tenant *tenants;
    struct work_queue queue;
    struct deadlines reminders;
    struct published_object *published;
    size_t held_count;
    size_t started_count; /* of probes, in this flush */
    uint64_t outcomes[REASON_COUNT];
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

/* Has the next flush look at its problems again. */
void service_review_status(struct checked_service *service);

/* The prober says that the Service, or its namespace, asks for more than its share. */
void service_slow_down(struct checked_service *service);

/* How many addresses times ports it may have now, and how many it takes. */
size_t service_room(const struct checked_service *service);
void service_take_room(struct checked_service *service, size_t target_ports);

#endif
