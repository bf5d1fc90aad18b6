/* The one store of objects at an instant, whether they come from files, a recording or the cluster.
 * Its indexes follow every change, so it can be asked after each one. No I/O, and no clock. */
#ifndef WHY_MODEL_MODEL_H
#define WHY_MODEL_MODEL_H

#include "cluster/cluster.h"
#include "stream/view.h"
#include "targets/annotations.h"
#include "why/model/kinds.h"

/* Where a file has an object. The file is NULL for other sources, and is borrowed. */
struct origin {
    const char *file;
    size_t line;
};

/* An item's place in one of the model's lists. */
struct item_link {
    struct item_link *prev, *next;
    struct item_list *list; /* NULL while it is in none */
    const struct item *item;
};

enum { LINK_KIND, LINK_NAMESPACE, LINK_PARENT, ITEM_LINKS };

/* One object. */
struct item {
    UT_hash_handle hh;
    enum api_kind kind;
    const char *kind_name, *namespace, *name; /* the namespace is "" if the kind has none */
    char *text; /* as the server has it; NULL for a slice that is only wanted */
    struct origin origin;
    bool is_deployed;                /* it comes from an API server, and not from a manifest */
    bool is_ready, hosts_clients;    /* of a Node */
    bool is_template;                /* it is a workload, or the manifest of a bare Pod */
    bool has_outdated_slices;        /* of a Service: --diff must predict its slices */
    const struct pod *pod;           /* the pod, or the pod template; or NULL */
    struct slice_state *publication; /* of a slice or an Endpoints object: see published.h */
    struct item_link links[ITEM_LINKS];
    char key[];
};

enum input_kind {
    INPUT_RECORDING, /* or a saved stream */
    INPUT_FILES,     /* a dump, or manifests */
    INPUT_CLUSTER,
};

/* While it is set, model_list() gives only these objects of the kind. */
struct narrowed_list {
    bool is_set;
    const struct item_link *first;
};

/* Starts as { 0 }, with the input set. */
struct model {
    enum input_kind input;
    int64_t now_ms; /* the instant; for files, the latest time that they mention; 0 if unknown */
    bool has_clock; /* a Node's heartbeat or an Event tells about when the files were made */

    struct item *items;
    struct item_list *lists;
    struct narrowed_list narrowed[API_KINDS]; /* see compare/route_index.h */
    struct cluster cluster;     /* the pods, Nodes and Services, as the jobs' rules take them */
    struct pods templates;      /* each workload's pod template */
    struct pods cron_templates; /* kept apart, since a CronJob is a client and never a server */
    struct pods own_labels;     /* each workload's own labels, for a selector to be tried on */
    struct check_state *checks; /* see checks.h */

    const struct model *before_change; /* set only in the state that --diff predicts */

    /* What the input shows: see visibility.h. */
    bool has_kind[API_KINDS];
    bool has_deployed;       /* some object comes from an API server */
    size_t custom_resources; /* in the files; their operators may make pods */
    struct view view;

    /* What the recorded pipeline said of itself. */
    const struct preset *preset; /* that the targets job ran with, or NULL */
    bool once;                   /* it ran with --once, so its writes are never seen again */
    bool shows_writes; /* k8s-apply made the recording, so each successful write is seen */
    unsigned runs;
};

/* Adds or replaces an object. The identity may differ from the text, as in a namespace that a
 * manifest leaves out. */
const struct item *model_put(struct model *model, const struct identity *id, struct span text,
                             struct origin origin);
void model_delete(struct model *model, const struct identity *id);

/* From now on, the Service's endpoints are worked out from its pods. */
void model_outdate_slices(struct model *model, const struct item *service);

/* Takes any record of a stream. */
void model_update(struct model *model, const struct record *record);

void model_free(struct model *model);

/* Whether now_ms is about when the state was taken. Otherwise it is only the time of the newest
 * object, which may be of any age. */
bool model_knows_time(const struct model *model);

/* As object_identify, but it knows which of the model's kinds have no namespace. */
bool model_identify(struct span object, struct identity *id, enum api_kind *kind);

/* Each of these gives NULL if there is none. The namespace of a cluster-wide kind is ignored. */
const struct item *model_find(const struct model *model, enum api_kind kind, const char *namespace,
                              const char *name);
const struct item *model_counterpart(const struct model *model, const struct item *of_another);
const struct item *model_owner(const struct model *model, const struct item *item);
const struct item *model_template_owner(const struct model *model, const struct pod *template);
const struct item *model_service_at(const struct model *model, const char *address);

/* The first link of a list, which is in the order of the input. A NULL namespace stands for all. */
const struct item_link *model_list(const struct model *model, enum api_kind kind,
                                   const char *namespace);

/* The objects of one kind that belong to another object: the slices of a Service, the Events about
 * anything, the autoscalers of a workload, and the workloads that a workload controls. */
const struct item_link *model_children(const struct model *model, enum api_kind kind,
                                       const char *parent_kind, const char *namespace,
                                       const char *parent_name);

/* The object as it was before the change of --diff. NULL if it is new, or there is no change. */
const struct item *model_version_before(const struct model *model, const struct item *item);

/* Whether the change of --diff removes the object, which is then known not to exist. */
bool model_has_lost(const struct model *model, enum api_kind kind, const char *namespace,
                    const char *name);

/* Whether the model has any object in this namespace, or the Namespace itself. */
bool model_has_namespace(const struct model *model, const char *namespace);

/* In scratch. */
const cJSON *item_json(const struct item *item);
const cJSON *item_metadata(const struct item *item);
const char *item_title(const struct item *item); /* "Deployment web" */
const char *item_annotation(const struct item *item, const char *key);

/* A workload's pod template. A Pod is its own. */
const cJSON *template_of(const cJSON *workload);

/* The condition of this type in an object's status, or NULL. */
const cJSON *condition_of(const cJSON *object, const char *type);
bool condition_is_true(const cJSON *condition);

/* The time in this member, or 0. */
int64_t time_of(const cJSON *object, const char *key);

/* The element that has this "name", or NULL. */
const cJSON *element_named(const cJSON *array, const char *name);

#endif
