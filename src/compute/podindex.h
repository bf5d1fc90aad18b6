/* What pod.c, which reads pods, needs from podindex.c, which finds them. */
#ifndef PODINDEX_H
#define PODINDEX_H

#include "pod.h"

/* Fills the pod's links, for which it has room: its namespace, its node, and each label. Also
 * points its namespace and node at shared copies of the texts. */
void pod_link(struct pods *pods, struct pod *pod, const cJSON *labels);
void pod_unlink(struct pods *pods, struct pod *pod);

enum { POD_FIXED_LINKS = 2 };

/* Either pod may be NULL. */
void pod_tell_subscribers(const struct pod *before, const struct pod *after);

#endif
