/* Recognises the prefix of our annotations, also when it is misspelt. */
#ifndef K8S_PREFIX_H
#define K8S_PREFIX_H

#include "base/buf.h"

/* What follows the prefix in a key that starts with it or with something like it, as do
 * "endpoint-controler/role", "endpoint-controller.role" and "endpoint-controller.io/role".
 * Absent for any other key. */
struct span name_after_our_prefix(struct span key);

bool has_our_prefix_nearly(struct span key);

#endif
