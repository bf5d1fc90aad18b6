/* Reads an object's kind, name and other identifying fields from its JSON, without building a
 * tree. */
#ifndef K8S_OBJECT_H
#define K8S_OBJECT_H

#include "k8s/kinds.h"
#include "json/json.h"

/* Texts are in scratch, and never NULL: what is absent is "". */
struct identity {
    enum kind kind;
    const char *api_version, *kind_name;
    const char *namespace, *name, *uid, *resource_version;
    struct span metadata;
};

/* Reads a checked object, no further than its metadata. Refuses one without a kind or a name, and
 * names that could pass for another object's key or path. A known namespaced kind with no namespace
 * is in "default". */
bool object_identify(struct span object, struct identity *id, struct error *err);

/* The kind alone, which k8s-watch prints first. */
enum kind object_kind(struct span object);

/* "apiVersion/Kind/namespace/name", in scratch. */
char *object_key(const struct identity *id);

/* "Kind namespace/name", in scratch, for messages. */
const char *object_title(const struct identity *id);

/* Writes a manifest that only names an object. The uid is left out if it is NULL or "". */
void object_put_reference(struct buf *b, const char *key, const struct identity *id);

/* The identity of an object of a known kind. Borrows the texts; uid may be NULL. */
struct identity object_named(enum kind kind, const char *namespace, const char *name,
                             const char *uid);

/* The Ready condition in the status of a Pod or a Node, or NULL. */
const cJSON *object_ready_condition(const cJSON *status);

/* Whether the object has a Ready condition that is true. */
bool object_is_ready(const cJSON *object);

/* The reference to the controller among metadata's owners, or NULL. */
const cJSON *object_controller(const cJSON *metadata);

#endif
