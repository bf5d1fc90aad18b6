#include "k8s/kinds.h"

#include <strings.h>

#include "base/mem.h"

const struct kind_info kinds[KIND_COUNT] = {
    [KIND_POD] = { "v1", "Pod", "pods", "po", true },
    [KIND_NODE] = { "v1", "Node", "nodes", "no", false },
    [KIND_SERVICE] = { "v1", "Service", "services", "svc", true },
    [KIND_ENDPOINTS] = { "v1", "Endpoints", "endpoints", "ep", true },
    [KIND_SLICE] = { "discovery.k8s.io/v1", "EndpointSlice", "endpointslices", NULL, true },
    [KIND_INGRESS] = { "networking.k8s.io/v1", "Ingress", "ingresses", "ing", true },
    [KIND_DEPLOYMENT] = { "apps/v1", "Deployment", "deployments", "deploy", true },
    [KIND_DAEMON_SET] = { "apps/v1", "DaemonSet", "daemonsets", "ds", true },
    [KIND_STATEFUL_SET] = { "apps/v1", "StatefulSet", "statefulsets", "sts", true },
    [KIND_REPLICA_SET] = { "apps/v1", "ReplicaSet", "replicasets", "rs", true },
    [KIND_REPLICATION_CONTROLLER] = { "v1", "ReplicationController", "replicationcontrollers", "rc",
                                      true },
    [KIND_LEASE] = { "coordination.k8s.io/v1", "Lease", "leases", NULL, true },
};

enum kind kind_of(const char *api_version, const char *name)
{
    for (enum kind kind = KIND_OTHER + 1; kind < KIND_COUNT; kind++)
        if (text_equal(kinds[kind].name, name) && text_equal(kinds[kind].api_version, api_version))
            return kind;
    return KIND_OTHER;
}

static bool is_in_group(const struct kind_info *info, const char *group)
{
    const size_t len = strlen(group);

    return strncmp(info->api_version, group, len) == 0 && info->api_version[len] == '/';
}

enum kind kind_by_resource(const char *word)
{
    const char *dot = strchr(word, '.');
    const char *name = dot ? scratch_copy(word, (size_t)(dot - word)) : word;

    for (enum kind kind = KIND_OTHER + 1; kind < KIND_COUNT; kind++) {
        const struct kind_info *info = &kinds[kind];

        if (dot && !is_in_group(info, dot + 1))
            continue;
        if (strcasecmp(name, info->resource) == 0 || strcasecmp(name, info->name) == 0 ||
            text_equal(name, info->short_name))
            return kind;
    }
    return KIND_OTHER;
}

void path_add_api(struct buf *path, const char *api_version)
{
    const char *slash = strchr(api_version, '/');

    buf_add(path, slash ? "/apis/" : "/api/");
    if (slash) {
        buf_add_url(path, scratch_copy(api_version, (size_t)(slash - api_version)));
        buf_add_char(path, '/');
    }
    buf_add_url(path, slash ? slash + 1 : api_version);
}

void path_add_collection(struct buf *path, const char *api_version, const char *resource,
                         const char *namespace)
{
    path_add_api(path, api_version);
    if (namespace && *namespace) {
        buf_add(path, "/namespaces/");
        buf_add_url(path, namespace);
    }
    buf_add_char(path, '/');
    buf_add_url(path, resource);
}
