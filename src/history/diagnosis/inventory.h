/* The latest version of every object in the input, and the indexes that a diagnosis looks in. */
#ifndef HISTORY_DIAGNOSIS_INVENTORY_H
#define HISTORY_DIAGNOSIS_INVENTORY_H

#include "check/annotations.h"
#include "check/directory.h"
#include "check/nodes.h"
#include "cluster/cluster.h"
#include "stream/record.h"
#include "stream/view.h"

struct item {
    UT_hash_handle hh;
    enum kind kind;
    const char *kind_name, *namespace, *name;
    char *text;   /* as the server has it; NULL if it is only wanted */
    char *wanted; /* by the pipeline, or NULL */
    char *status; /* of a Service: ep-health's last STATUS record, or NULL */
    bool write_failed;

    /* Set by inventory_index. */
    struct item *next;            /* in one of its namespace's lists, or in its Service's slices */
    struct item *slices;          /* of a Service */
    const struct pod *pod;        /* the pod, or a workload's pod template */
    const struct pod *own_labels; /* of a workload, in the form that selectors are tried on */
    bool is_ready, hosts_clients; /* of a Node */
    char key[];
};

struct namespace_items {
    UT_hash_handle hh;
    struct item *pods, *workloads;
    struct item *stray_slices; /* whose label names no Service */
    char name[];
};

enum input_kind {
    INPUT_RECORDING, /* or a saved stream */
    INPUT_DUMP,      /* or manifests */
    INPUT_LIVE,      /* a listing that was just made */
};

/* Starts as { 0 }. */
struct inventory {
    enum input_kind input;
    unsigned kinds;              /* the KIND_BITs that the input covers */
    char *start;                 /* the last START record, or NULL */
    const struct preset *preset; /* that the targets job ran with, or NULL */
    bool once;                   /* so no write is ever seen to come back */
    bool has_custom_resources;   /* whose operators may make pods */
    int64_t now_ms;              /* or, in a dump, when the newest pod was made */
    size_t search_limit;         /* objects to try for a near miss, which keeps a scan linear */

    struct item *items;
    struct namespace_items *namespaces;
    struct item *nodes;
    struct view view;
    struct cluster cluster;
    struct pods templates, workloads;
    struct directory *directory;
    struct seen_node *seen_nodes;
};

void inventory_update(struct inventory *inventory, const struct record *record);

/* Moves manifests that name no namespace into the one that they would be applied to. If that is
 * NULL, it is the one that all the others name, or else "default". */
void inventory_fill_namespaces(struct inventory *inventory, const char *namespace);

/* Call once, after the last update and before any look-up below. */
void inventory_index(struct inventory *inventory);
void inventory_free(struct inventory *inventory);

/* Each of these gives NULL if there is none. */
const struct item *inventory_find(const struct inventory *inventory, const char *kind_name,
                                  const char *namespace, const char *name);
const struct item *inventory_workload_of(const struct inventory *inventory,
                                         const struct pod *template);
const struct item *inventory_service_at(const struct inventory *inventory, const char *address);
const struct namespace_items *inventory_namespace(const struct inventory *inventory,
                                                  const char *name);

/* Whether an object of this kind that the input lacks is known not to exist. */
bool inventory_covers(const struct inventory *inventory, enum kind kind, const char *namespace);

/* Whether the pipeline watches this kind only where some Service asks for it. */
bool inventory_is_on_demand(const struct inventory *inventory, enum kind kind);

/* In scratch. */
const cJSON *item_json(const struct item *item);
const char *item_title(const struct item *item); /* "Deployment web" */

/* A workload's pod template. A bare Pod manifest is its own. */
const cJSON *template_of(const cJSON *workload);

/* The condition of this type in an object's status, or NULL. */
const cJSON *condition_of(const cJSON *object, const char *type);

#endif
