/* What the hops for Ingresses, Gateways, their routes and webhooks share. Texts are in scratch. */
#ifndef WHY_PATH_ROUTING_H
#define WHY_PATH_ROUTING_H

#include "why/path/walk.h"
#include "why/path/wording.h"

/* An object with its JSON, which is then parsed only once. All is NULL for a NULL item. */
struct parsed {
    const struct item *item;
    const cJSON *json, *spec;
};

struct parsed parsed_of(const struct item *item);

const char *full_title(const struct item *item); /* "HTTPRoute shop/cart" */

/* The text of a member, or the API's default if it is absent. */
const char *text_or(const cJSON *object, const char *key, const char *fallback);

bool text_begins_with(const char *text, const char *prefix);

/* Looks for the objects of a kind in all namespaces, or failing that in the question's. False if
 * some may exist that the model lacks. If a file has none of the kind, none is taken to exist. */
bool walk_sees_everywhere(struct walk *walk, enum api_kind kind);

/* Whether the object is known not to exist. It is for a class, a Gateway or a certificate. Those
 * usually come with the cluster, so manifests that lack one prove nothing. */
bool cluster_lacks(struct walk *walk, enum api_kind kind, const char *namespace, const char *name);

/* The condition of this type in a status, unless it is about an earlier generation. Or NULL. */
const cJSON *current_condition(const struct parsed *object, const cJSON *status, const char *type);
bool condition_is_false(const cJSON *condition);

/* "its controller says Accepted=False (NoMatchingParent): MESSAGE". */
const char *condition_quoted(const cJSON *condition);

/* Blames the cause, and ends some of the present step's requests with it. */
void walk_fails(struct walk *walk, struct cause cause);

#endif
