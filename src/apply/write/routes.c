#include "apply/write/routes.h"

#include "base/hash.h"
#include "client/discovery.h"

struct api_route {
    UT_hash_handle hh;
    char *key, *resource;
    bool namespaced;
};

static struct api_route *routes;

static struct api_route *find(const struct identity *id)
{
    const char *key = table_key(id->api_version, id->kind_name);
    struct api_route *route;

    HASH_FIND_STR(routes, key, route);
    return route;
}

bool routes_add_path(struct buf *path, const struct identity *id, bool collection)
{
    const struct api_route *route = id->kind == KIND_OTHER ? find(id) : NULL;
    const char *scope = id->namespace;

    if (id->kind == KIND_OTHER && !route)
        return false;
    if (route && (!route->namespaced || !*scope))
        scope = route->namespaced ? "default" : NULL;
    path_add_collection(path, id->api_version, route ? route->resource : kinds[id->kind].resource,
                        scope);
    if (!collection) {
        buf_add_char(path, '/');
        buf_add_url(path, id->name);
    }
    return true;
}

bool routes_learn(const struct identity *id, struct span resource_list)
{
    struct discovered found;
    struct api_route *route;

    if (find(id))
        return true;
    if (!discovery_find(json_parse(resource_list, NULL), id->kind_name, &found))
        return false;
    route = xcalloc(1, sizeof *route);
    route->key = xstrdup(table_key(id->api_version, id->kind_name));
    route->resource = xstrdup(found.resource);
    route->namespaced = found.namespaced;
    TABLE_ADD(routes, route->key, route);
    return true;
}
