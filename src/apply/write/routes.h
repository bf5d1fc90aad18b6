/* The path of any object: from the table of kinds, or from what discovery has said. */
#ifndef APPLY_WRITE_ROUTES_H
#define APPLY_WRITE_ROUTES_H

#include "k8s/object.h"

/* Adds the path of the object, or of its collection. False if its kind has yet to be learnt. */
bool routes_add_path(struct buf *path, const struct identity *id, bool collection);

/* Learns the object's kind from the server's list for its apiVersion. False if it is not there. */
bool routes_learn(const struct identity *id, struct span resource_list);

#endif
