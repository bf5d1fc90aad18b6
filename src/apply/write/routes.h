/* The API path of any object, from the table of kinds or from discovery. */
#ifndef APPLY_WRITE_ROUTES_H
#define APPLY_WRITE_ROUTES_H

#include "k8s/object.h"

/* Adds the path of the object, or of its collection. Returns false if the object's kind must first
 * be discovered. */
bool routes_add_path(struct buf *path, const struct identity *id, bool collection);

/* Finds the object's kind in the APIResourceList of its apiVersion, and remembers it. Returns false
 * if the list lacks the kind. */
bool routes_learn(const struct identity *id, struct span resource_list);

#endif
