/* An object's JSON. The list of endpoints in a slice or an Endpoints object is stored separately,
 * so that the desired, the sent and the live version can share one copy of it. */
#ifndef APPLY_STATE_MANIFEST_H
#define APPLY_STATE_MANIFEST_H

#include "apply/state/endpoint_set.h"
#include "k8s/kinds.h"

/* Starts as { 0 }, which is no object. */
struct manifest {
    char *frame;                       /* the JSON, with its list left empty */
    struct endpoint_set *endpoint_set; /* the list, or NULL */
    size_t list_at;                    /* the offset of the empty list in the frame */
};

/* Earlier versions of the same object, whose lists need not be read again. Either may be NULL. */
struct earlier_versions {
    struct endpoint_set *closest, *other;
};

/* Copies a checked object, which may be absent. */
struct manifest manifest_of(struct span object, enum kind kind, struct earlier_versions like);
void manifest_clear(struct manifest *manifest);

bool manifest_equal(const struct manifest *a, const struct manifest *b);

/* Never NULL: empty if it has no list. */
const struct endpoint_set *manifest_endpoints(const struct manifest *manifest);

/* These three borrow from the manifest and from scratch. */
struct span manifest_text(const struct manifest *manifest);
struct members manifest_members(const struct manifest *manifest);
struct span manifest_metadata(const struct manifest *manifest);

#endif
