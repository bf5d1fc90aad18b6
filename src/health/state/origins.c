#include "health/state/origins.h"

#include "health/state/backends.h"

/* An element of "pods", "nodes" or "borrowed". */
struct member {
    enum origin_kind kind;
    const cJSON *json;
    struct ports ports;
    uint64_t rank;
    bool backup;
};

static void update(struct checked_service *service, uint64_t id, const struct member *member,
                   const cJSON *json)
{
    const struct endpoint endpoint = endpoint_read(json);
    const char *uid = endpoint.target.uid ? endpoint.target.uid : "";
    struct backend *backend = backend_find(service, id);
    struct buf text = { 0 };
    struct ip addr;

    if (!ip_parse(endpoint.address, &addr))
        return;
    if (backend && (!backend->origin || memcmp(&backend->addr, &addr, sizeof addr) != 0 ||
                    strcmp(backend->origin->uid, uid) != 0)) {
        backend_remove(backend);
        backend = NULL;
    }
    if (!backend) {
        backend = backend_add(service, id, &addr);
        backend->origin = xcalloc(1, sizeof *backend->origin);
        backend->origin->kind = member->kind;
        backend->origin->uid = xstrdup(uid);
        backend->origin->is_pod = text_equal(endpoint.target.kind, "Pod");
    }
    text_replace(&backend->name, json_text(member->json, "name"));
    text_replace(&backend->origin->from, json_string(member->json, "from"));
    backend->candidate.server =
        hash_text(hash_text(1 + member->kind, backend->origin->from), backend->name);
    backend->candidate.backup = member->backup;
    backend->rank = member->rank;
    endpoint_add(&text, &endpoint);
    text_replace(&backend->origin->endpoint, text.p);
    buf_free(&text);
    backend->origin->ready = endpoint_is_ready(&endpoint);
    backend->origin->serving =
        endpoint.serving == TRI_UNSET ? backend->origin->ready : endpoint.serving == TRI_TRUE;
    backend->origin->terminating = endpoint.terminating == TRI_TRUE;
    backend_set_ports(backend, member->ports);
}

/* A pod or a Node, with an address in each family. */
static void update_named(struct checked_service *service, const struct member *member)
{
    const cJSON *by_family[FAMILY_COUNT] = { 0 }, *json;

    cJSON_ArrayForEach(json, json_array(member->json, "endpoints"))
        by_family[strchr(endpoint_read(json).address, ':') ? FAMILY_IPV6 : FAMILY_IPV4] = json;
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        const uint64_t id =
            hash_text(hash_text(family, member->kind == ORIGIN_POD ? "pod" : "node"),
                      json_text(member->json, "name"));
        struct backend *backend = backend_find(service, id);

        if (by_family[family])
            update(service, id, member, by_family[family]);
        else if (backend)
            backend_remove(backend);
    }
}

void origins_update_pod(struct checked_service *service, const cJSON *pod)
{
    update_named(service, &(struct member){ ORIGIN_POD, pod, ports_read(json_array(pod, "ports")),
                                            backend_rank(RANK_PODS, 0, 0) });
}

/* Several slices or Services may offer the same endpoint. The first that calls it ready counts. */
static void update_borrowed(struct checked_service *service, const cJSON *json)
{
    const size_t item = (size_t)json_int(json, "item", 0);
    const bool backup = item < service->target_count && service->targets[item].backup;
    const struct member member = {
        ORIGIN_SERVICE, json, ports_read(json_array(json, "ports")),
        backend_rank(backup ? RANK_BACKUPS : RANK_TARGETS, item % MAX_TARGETS, 0), backup
    };
    const cJSON *endpoint = cJSON_GetArrayItem(json_array(json, "endpoints"), 0);
    const uint64_t id =
        hash_text(hash_text(ports_hash(member.ports), "borrowed"), endpoint_read(endpoint).address);
    const struct backend *earlier = backend_find(service, id);

    if (strchr(json_text(json, "from"), '/') &&
        (!earlier || earlier->marked || !earlier->origin || !earlier->origin->ready))
        update(service, id, &member, endpoint);
}

void origins_set(struct checked_service *service, const cJSON *want)
{
    const struct ports shared = ports_read(json_array(want, "ports"));
    const struct scratch_mark mark = scratch_mark();
    const cJSON *borrowed = service->voted_on ? NULL : json_array(want, "borrowed"), *json;

    backends_mark(service, true);
    cJSON_ArrayForEach(json, json_array(want, "pods")) {
        origins_update_pod(service, json);
        scratch_release(mark);
    }
    cJSON_ArrayForEach(json, json_array(want, "nodes")) {
        update_named(service,
                     &(struct member){ ORIGIN_NODE, json, shared, backend_rank(RANK_NODES, 0, 0) });
        scratch_release(mark);
    }
    cJSON_ArrayForEach(json, borrowed) {
        update_borrowed(service, json);
        scratch_release(mark);
    }
    backends_sweep(service);
    service->unsorted = true;
}
