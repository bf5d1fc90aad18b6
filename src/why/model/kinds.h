/* The table of kinds.def. It is wider than that of lib/k8s, which has only what the jobs use. */
#ifndef WHY_MODEL_KINDS_H
#define WHY_MODEL_KINDS_H

#include <stdbool.h>

enum api_kind {
    API_OTHER, /* in the model, a custom resource that has a pod template */
#define API_KIND(name, ...) API_##name,
#include "why/kinds.def"
#undef API_KIND
    API_KINDS
};

struct api_kind_info {
    const char *api_version, *name, *resource; /* the resource is NULL if no server has the kind */
    const char *short_name;
    const char *other_group;    /* another API group in which a file may have the kind */
    const char *field_selector; /* which picks the only objects that matter */
    bool is_cluster_wide;
    bool is_workload;      /* it has a pod template: see template_of() */
    bool is_essential;     /* while its watch is down, the whole answer is unknown */
    bool is_optional;      /* an answer does not mention that a file lacks it */
    bool is_metadata_only; /* its data is neither asked for nor kept */
    bool is_scanned;       /* a scan asks about every object of it */
    bool shares_name;      /* an earlier kind has its name, so kind_name ends in the group */
    bool is_vendor_route;  /* it takes requests from outside, in a way that is not modelled */
};

/* Indexed by enum api_kind. The row of API_OTHER is empty. */
extern const struct api_kind_info api_kinds[API_KINDS];

enum api_kind api_kind_of(const char *api_version, const char *name);

/* Takes "deployments", "Deployment", "deploy" or "deployments.apps". */
enum api_kind api_kind_by_word(const char *word);

/* "Ingresses", in scratch. */
const char *api_kind_plural(enum api_kind kind);

#endif
