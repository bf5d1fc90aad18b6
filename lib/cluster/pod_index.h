/* What pod.c, which reads pods, needs from pod_index.c, which finds them. */
#ifndef CLUSTER_POD_INDEX_H
#define CLUSTER_POD_INDEX_H

#include "cluster/pod.h"

/* Indexes the pod by its namespace, its node and each label. The pod must have room for those
 * links. Also points its namespace and node at shared copies of the texts. */
void pod_link(struct pods *pods, struct pod *pod, const cJSON *map);
void pod_unlink(struct pods *pods, struct pod *pod);

enum { POD_FIXED_LINKS = 2 };

/* Either pod may be NULL. */
void pod_notify_subscribers(const struct pods *pods, const struct pod *before,
                            const struct pod *after);

#endif
