/* Whether a route of Gateway API attaches to a listener, and may refer to another namespace. It is
 * worked out from the objects. A controller's conditions settle only what could not be seen. */
#ifndef WHY_PATH_ATTACHMENT_H
#define WHY_PATH_ATTACHMENT_H

#include "why/path/matching.h"

#define GATEWAY_GROUP "gateway.networking.k8s.io"

/* HTTPRoute and GRPCRoute. Ends with API_OTHER. */
extern const enum api_kind gateway_route_kinds[];

/* One of a route's parentRefs. */
struct parent {
    const struct parsed *route;
    const cJSON *reference;
    enum api_kind kind; /* API_OTHER for a kind that the model lacks */
    const char *namespace, *name;
};

enum { MISSED_LISTENER = 1, MISSED_HOSTNAME, MISSED_KIND, MISSED_NAMESPACE, MISSED_ACCEPTANCE };

struct attachment {
    enum fit fit;
    enum cause_type flaw;
    const char *why; /* "is not attached to ..."; NULL if it fits */
    int progress;    /* higher for a listener that came nearer to taking the route */
};

struct parent parent_of_route(const struct parsed *route, const cJSON *reference);
bool parent_is(const struct parent *parent, const struct item *gateway);
bool parents_name_one_object(const struct parent *a, const struct parent *b);
const char *parent_title(const struct parent *parent); /* "Gateway shop/public" */

/* Whether it is a Service or the like, to which only a mesh attaches routes. */
bool parent_is_in_mesh(const struct parent *parent);

/* Why a parentRef leads to no Gateway. */
struct missing_parent {
    const char *why; /* "does not exist"; NULL if the parent exists, or may exist */
    bool is_certain;
};

/* The parent is missing if the cluster lacks it, or if its kind or group is misspelt. Manifests
 * often leave the Gateway out, so there it is missing only if they have one of nearly that name. */
struct missing_parent parent_missing(struct walk *walk, const struct parent *parent);

/* The condition that the parent's controller has set on the route, or NULL. */
const cJSON *parent_condition(const struct parent *parent, const char *type);

/* The condition of this type that any parent's controller has set, or NULL. */
const cJSON *route_condition(const struct parsed *route, const char *type);

/* The listener is NULL if the model lacks the parent, or does not follow its kind. */
struct attachment attachment_to(struct walk *walk, const struct parent *parent,
                                const cJSON *listener);

/* The better of two, of which the first may be { 0 }. */
struct attachment attachment_better(struct attachment a, struct attachment b);

/* The hostnames that the route and the listener have in common, as texts; "" stands for any. The
 * listener may be NULL. */
cJSON *common_hostnames(const struct parsed *route, const cJSON *listener);

/* The best host_rank() among the common hostnames. */
int route_host_rank(const struct parsed *route, const cJSON *listener, const char *host);

/* Whether the object may refer to a Service or a Secret: always in its own namespace, and elsewhere
 * with a ReferenceGrant. The condition is the object's ResolvedRefs, or NULL. */
enum fit reference_is_granted(struct walk *walk, const struct item *from, struct query to,
                              const cJSON *condition);

#endif
