/* Which of two pods that register under one Service gets its objects. Both sides reach the same
 * answer from what they can see, so they never fight. */
#ifndef COMPUTE_JOBS_SELF_REGISTER_CLAIM_H
#define COMPUTE_JOBS_SELF_REGISTER_CLAIM_H

#include "cluster/pod.h"

#define ANNOTATION_CREATED_BY "created-by"
#define ANNOTATION_REPLACES "endpoint-controller/replaces"

/* A pod's name on an object. Starts as { 0 }, and owns its texts. */
struct claim {
    char *pod;      /* NULL if the object names nobody */
    char *replaces; /* the pods that it took over from, latest first, with commas; may be NULL */
};

struct claimant {
    struct claim claim;
    const struct pods *pods;
    const char *namespace;
    bool displaced; /* it has held a slice, or stood by, and holds none now */
};

/* Annotations may be NULL. */
void claim_read(struct claim *claim, const cJSON *annotations);
void claim_clear(struct claim *claim);

/* Whether the claim is another pod's, to which we must give way. */
bool claim_outranks(const struct claim *theirs, const struct claimant *us);

/* Notes in our claim that it replaces theirs, and whatever theirs replaced. */
void claim_succeed(struct claim *ours, const struct claim *theirs);

#endif
