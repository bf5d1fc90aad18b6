/* The kinds that the jobs read or write. Any other kind is found through discovery. */
#ifndef K8S_KINDS_H
#define K8S_KINDS_H

#include <stdbool.h>

#include "base/buf.h"

enum kind {
    KIND_OTHER,
    KIND_POD,
    KIND_NODE,
    KIND_SERVICE,
    KIND_ENDPOINTS,
    KIND_SLICE,
    KIND_INGRESS,
    KIND_DEPLOYMENT,
    KIND_DAEMON_SET,
    KIND_STATEFUL_SET,
    KIND_REPLICA_SET,
    KIND_REPLICATION_CONTROLLER,
    KIND_LEASE,
    KIND_COUNT
};

/* Sets of kinds are masks of these bits. */
#define KIND_BIT(kind) (1U << (kind))

/* The kinds that no job writes: k8s-apply keeps no copy of them. */
#define KINDS_ONLY_READ (KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE))

struct kind_info {
    const char *api_version, *name, *resource, *short_name;
    bool namespaced;
};

/* Indexed by enum kind. The row of KIND_OTHER is empty. */
extern const struct kind_info kinds[KIND_COUNT];

enum kind kind_of(const char *api_version, const char *name);

/* Takes "pods", "pod", "Pod", "po" or "deployments.apps". */
enum kind kind_by_resource(const char *word);

/* Adds /api/v1 or /apis/GROUP/VERSION. */
void path_add_api(struct buf *path, const char *api_version);

/* Adds a collection's path. An empty or NULL namespace means the whole cluster. */
void path_add_collection(struct buf *path, const char *api_version, const char *resource,
                         const char *namespace);

#endif
