/* Decides which of two pods that register under one Service owns its slices and Endpoints. Both
 * pods reach the same answer from the cluster's state, so they never undo each other's writes. */
#ifndef COMPUTE_JOBS_SELF_REGISTER_CLAIM_H
#define COMPUTE_JOBS_SELF_REGISTER_CLAIM_H

#include "cluster/pod.h"

#define ANNOTATION_CREATED_BY "created-by"
#define ANNOTATION_REPLACES "endpoint-controller/replaces"

/* The annotations by which a pod marks an object as its own. Starts as { 0 }, and owns its
 * texts. */
struct pod_claim {
    char *pod;      /* NULL if the object names nobody */
    char *replaces; /* the pods that it took over from, latest first, with commas; may be NULL */
};

struct claimant {
    struct pod_claim claim;
    const struct pods *pods;
    const char *namespace;
    bool displaced; /* this pod has owned a slice or given way before, and owns none now */
};

/* Annotations may be NULL. */
void claim_read(struct pod_claim *claim, const cJSON *annotations);
void claim_clear(struct pod_claim *claim);

/* Whether the claim is another pod's, to which we must give way. */
bool claim_outranks(const struct pod_claim *theirs, const struct claimant *us);

/* Notes in our claim that it replaces theirs, and whatever theirs replaced. */
void claim_succeed(struct pod_claim *ours, const struct pod_claim *theirs);

#endif
