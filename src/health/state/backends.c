#include "health/state/backends.h"

enum { POD_RANK = MAX_TARGETS, FIRST_BACKUP_RANK };

void backend_touch(struct backend *backend)
{
    struct backend_list *dirty = &backend->service->dirty;

    service_enqueue(backend->service);
    if (backend->dirty)
        return;
    if (dirty->count == dirty->room) {
        dirty->room = dirty->room ? dirty->room * 2 : 8;
        dirty->items = xreallocarray(dirty->items, dirty->room, sizeof(struct backend *));
    }
    dirty->items[dirty->count++] = backend;
    backend->dirty = true;
}

bool backend_is_probed(const struct backend *backend)
{
    return backend->pod ? backend->service->check.probes_pods
                        : backend->service->check.probes_targets;
}

void backend_set_cause(struct backend *backend, const struct result *result)
{
    char *note = (char *)backend->cause.note;

    text_replace(&note, result->note);
    backend->cause = *result;
    backend->cause.note = note;
}

static void stop_probing(struct backend *backend)
{
    struct result_source *source = backend->service->all->source;

    if (backend->request.id)
        source->cancel(source, &backend->request);
    if (backend->round)
        free((char *)backend->round->latest.result.note);
    free(backend->round);
    backend->round = NULL;
}

void backend_renew_request(struct backend *backend)
{
    struct result_source *source = backend->service->all->source;

    if (!backend->request.id)
        return;
    source->cancel(source, &backend->request);
    source->probe(source, backend);
}

void backend_restart(struct backend *backend)
{
    struct health *health = &backend->candidate.health;

    stop_probing(backend);
    *health = (struct health){ .known = health->known,
                               .up = health->up && (backend->candidate.incumbent ||
                                                    (backend->pod && backend->pod->terminating)) };
    backend_set_cause(backend, &(struct result){ .reason = REASON_UNPROBED });
    backend->settled = false;
    backend->needs_start = true;
    backend_touch(backend);
}

static struct backend *find(const struct checked_service *service, uint64_t id)
{
    struct backend *backend;

    HASH_FIND(hh, service->backends, &id, sizeof id, backend);
    return backend;
}

static struct backend *add(struct checked_service *service, uint64_t id, const struct ip *addr)
{
    struct backend *backend = xcalloc(1, sizeof *backend);

    backend->id = id;
    backend->service = service;
    backend->addr = *addr;
    HASH_ADD(hh, service->backends, id, sizeof id, backend);
    service->unsorted = true;
    return backend;
}

static void remove_backend(struct backend *backend)
{
    stop_probing(backend);
    HASH_DEL(backend->service->backends, backend);
    if (backend->service->known_healthy == backend)
        backend->service->known_healthy = NULL;
    backend->gone = true;
    backend_touch(backend);
}

void backend_free(struct backend *backend)
{
    if (backend->pod) {
        free(backend->pod->uid);
        free(backend->pod->endpoint);
        free(backend->pod);
    }
    port_set_release(&backend->service->port_sets, backend->ports);
    free((char *)backend->cause.note);
    free(backend->name);
    free(backend);
}

void backends_remove_all(struct checked_service *service)
{
    while (service->backends)
        remove_backend(service->backends);
}

static void mark(struct checked_service *service, bool pods)
{
    for (struct backend *backend = service->backends; backend; backend = backend->hh.next)
        backend->marked = (backend->pod != NULL) == pods;
}

static void sweep(struct checked_service *service)
{
    struct backend *backend, *next;

    HASH_ITER(hh, service->backends, backend, next) {
        if (backend->marked)
            remove_backend(backend);
    }
}

static void set_ports(struct backend *backend, struct ports ports)
{
    struct port_set *set = port_set_hold(&backend->service->port_sets, ports);

    if (set != backend->ports)
        backend_restart(backend);
    port_set_release(&backend->service->port_sets, backend->ports);
    backend->ports = set;
    backend->marked = false;
    backend_touch(backend);
}

static void update_pod_endpoint(struct checked_service *service, uint64_t id, const cJSON *pod,
                                const cJSON *json)
{
    const struct endpoint endpoint = endpoint_read(json);
    const char *uid = endpoint.target.uid ? endpoint.target.uid : "";
    struct backend *backend = find(service, id);
    struct buf text = { 0 };
    struct ip addr;

    if (!ip_parse(endpoint.address, &addr))
        return;
    if (backend && (!backend->pod || memcmp(&backend->addr, &addr, sizeof addr) != 0 ||
                    strcmp(backend->pod->uid, uid) != 0)) {
        remove_backend(backend);
        backend = NULL;
    }
    if (!backend) {
        backend = add(service, id, &addr);
        backend->rank = POD_RANK;
        backend->name = xstrdup(json_text(pod, "name"));
        backend->candidate.pod = hash_text(1, backend->name);
        backend->pod = xcalloc(1, sizeof *backend->pod);
        backend->pod->uid = xstrdup(uid);
    }
    endpoint_add(&text, &endpoint);
    text_replace(&backend->pod->endpoint, text.p);
    buf_free(&text);
    backend->pod->ready = endpoint_is_ready(&endpoint);
    backend->pod->serving = endpoint.serving != TRI_FALSE;
    backend->pod->terminating = endpoint.terminating == TRI_TRUE;
    set_ports(backend, ports_read(json_array(pod, "ports")));
}

void backends_update_pod(struct checked_service *service, const cJSON *pod)
{
    const cJSON *by_family[FAMILY_COUNT] = { 0 }, *json;

    cJSON_ArrayForEach(json, json_array(pod, "endpoints"))
        by_family[strchr(endpoint_read(json).address, ':') ? FAMILY_IPV6 : FAMILY_IPV4] = json;
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        const uint64_t id = hash_text(hash_text(family, "pod"), json_text(pod, "name"));
        struct backend *backend = find(service, id);

        if (by_family[family])
            update_pod_endpoint(service, id, pod, by_family[family]);
        else if (backend)
            remove_backend(backend);
    }
}

void backends_set_pods(struct checked_service *service, const cJSON *pods)
{
    const cJSON *pod;

    mark(service, true);
    cJSON_ArrayForEach(pod, pods)
        backends_update_pod(service, pod);
    sweep(service);
}

static uint64_t listed_id(const struct ip *addr, uint16_t port)
{
    return hash_number(hash_bytes(0, addr, sizeof *addr), port);
}

/* A target's own port takes the place of the Service's first. */
static struct ports ports_for(struct ports shared, uint16_t own)
{
    struct port *items;

    if (!own)
        return shared;
    items = scratch_array(shared.count + 1, sizeof *items);
    items[0] = (struct port){ .name = "", .protocol = "TCP" };
    memcpy(items, shared.items, shared.count * sizeof *items);
    items[0].number = own;
    return (struct ports){ items, shared.count ? shared.count : 1 };
}

/* An edit of targetPort can make "ADDRESS:PORT" the same server as "ADDRESS", or no longer so. */
static struct backend *find_listed(struct checked_service *service, const struct ip *addr,
                                   uint16_t own, int32_t first_port)
{
    const uint64_t id = listed_id(addr, own);
    struct backend *backend = find(service, id);

    if (backend)
        return backend;
    backend = find(service, listed_id(addr, own ? 0 : (uint16_t)first_port));
    if (!backend || !backend->marked || backend->ports->count == 0 ||
        backend->ports->items[0].number != (own ? own : first_port))
        return add(service, id, addr);
    HASH_DEL(service->backends, backend);

    backend->id = id;
    HASH_ADD(hh, service->backends, id, sizeof id, backend);
    return backend;
}

/* False if the address is in the list already. */
static bool update_listed(struct checked_service *service, const struct listed_target *listing,
                          const struct ip *addr, struct ports shared, uint32_t place)
{
    const struct scratch_mark scratch = scratch_mark();
    const int32_t first_port = shared.count ? shared.items[0].number : 0;
    const uint16_t own = listing->target.port == first_port ? 0 : listing->target.port;
    struct backend *backend = find_listed(service, addr, own, first_port);

    if (backend->ports && !backend->marked)
        return false;
    if (!text_equal(backend->name, listing->target.name))
        backend_restart(backend); /* the name goes into Host and SNI */
    text_replace(&backend->name, listing->target.name);
    backend->port = listing->target.port;
    backend->rank = listing->backup ? FIRST_BACKUP_RANK + place : place;
    backend->candidate.backup = listing->backup;
    service->has_own_ports |= own != 0;
    set_ports(backend, ports_for(shared, own));
    scratch_release(scratch);
    return true;
}

void backends_set_listed(struct checked_service *service)
{
    const struct ports shared = ports_read(json_tree(span_of(service->ports)));
    bool overflows = false;
    uint32_t place = 0;

    mark(service, false);
    service->has_own_ports = false;
    for (size_t n = 0; n < service->target_count; n++) {
        const struct listed_target *listing = &service->targets[n];
        const struct answer *answer = listing->host ? &listing->host->answer : NULL;

        for (size_t i = 0; i < (answer ? answer->count : 1); i++) {
            overflows |= place == MAX_TARGETS;
            if (!overflows)
                place += update_listed(service, listing,
                                       answer ? &answer->addresses[i] : &listing->target.addr,
                                       shared, place);
        }
    }
    sweep(service);
    service->overflows = overflows;
    service->unsorted = true;
    service->targets_changed = false;
}

static int in_list_order(const struct backend *a, const struct backend *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return text_equal(a->name, b->name) ? a->addr.family - b->addr.family
                                        : strcmp(a->name, b->name);
}

void backends_sort(struct checked_service *service)
{
    if (service->unsorted)
        HASH_SRT(hh, service->backends, in_list_order);
    service->unsorted = false;
}
