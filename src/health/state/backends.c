#include "health/state/backends.h"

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
    if (!backend->origin || backend->origin->kind == ORIGIN_NODE)
        return backend->service->check.probes_targets;
    return backend->origin->kind == ORIGIN_POD && backend->service->check.probes_pods;
}

const char *backend_place(const struct backend *backend)
{
    return target_format(&(struct target){ NULL, backend->addr, backend->port });
}

bool backend_is_named_in(const struct backend *backend, const char *words)
{
    const char *from = backend->origin ? backend->origin->from : NULL;
    const uint16_t port = backend->ports->count > 0 ? (uint16_t)backend->ports->items[0].number : 0;
    const struct target item = { backend->origin ? NULL : backend->name, backend->addr,
                                 backend->port, backend->hostname };

    return list_has_word(words, ip_format(&backend->addr).text) ||
           list_has_word(words, backend->name) || list_has_word(words, backend->hostname) ||
           list_has_word(words, target_format(&item)) ||
           list_has_word(words, target_format(&(struct target){ NULL, backend->addr, port })) ||
           (from && (list_has_word(words, target_format(&(struct target){ .service = from })) ||
                     list_has_word(words, target_format(&(struct target){
                                              .service = strchr(from, '/') + 1 }))));
}

void backend_set_cause(struct backend *backend, const struct result *result)
{
    char *note = (char *)backend->cause.note;

    text_replace(&note, result->note);
    backend->cause = *result;
    backend->cause.note = note;
    backend->cause.master = NULL;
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
    free(backend->claim);
    backend->claim = NULL;
    text_replace(&backend->vote, NULL);
    text_replace(&backend->fault_note, NULL);
    backend->fault = backend->failing = REASON_OK;
    backend->service->status_stale = true;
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
    *health =
        (struct health){ .known = health->known,
                         .up = health->up && (backend->candidate.incumbent ||
                                              (backend->origin && backend->origin->terminating)) };
    backend_set_cause(backend, &(struct result){ .reason = REASON_UNPROBED });
    backend->settled = false;
    backend->needs_start = true;
    backend_touch(backend);
}

struct backend *backend_find(const struct checked_service *service, uint64_t id)
{
    struct backend *backend;

    HASH_FIND(hh, service->backends, &id, sizeof id, backend);
    return backend;
}

struct backend *backend_add(struct checked_service *service, uint64_t id, const struct ip *addr)
{
    struct backend *backend = xcalloc(1, sizeof *backend);

    backend->id = id;
    backend->service = service;
    backend->addr = *addr;
    HASH_ADD(hh, service->backends, id, sizeof id, backend);
    service->unsorted = true;
    return backend;
}

void backend_remove(struct backend *backend)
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
    if (backend->origin) {
        free(backend->origin->uid);
        free(backend->origin->endpoint);
        free(backend->origin->from);
        free(backend->origin);
    }
    port_set_release(&backend->service->port_sets, backend->ports);
    free((char *)backend->cause.note);
    free(backend->name);
    free(backend->hostname);
    free(backend);
}

void backends_remove_all(struct checked_service *service)
{
    while (service->backends)
        backend_remove(service->backends);
    service_take_room(service, 0);
}

void backends_mark(struct checked_service *service, bool with_origin)
{
    for (struct backend *backend = service->backends; backend; backend = backend->hh.next)
        backend->marked = (backend->origin != NULL) == with_origin;
}

void backends_sweep(struct checked_service *service)
{
    struct backend *backend, *next;

    HASH_ITER(hh, service->backends, backend, next) {
        if (backend->marked)
            backend_remove(backend);
    }
}

void backend_set_ports(struct backend *backend, struct ports ports)
{
    struct port_set *set = port_set_hold(&backend->service->port_sets, ports);

    if (set != backend->ports)
        backend_restart(backend);
    port_set_release(&backend->service->port_sets, backend->ports);
    backend->ports = set;
    backend->marked = false;
    backend_touch(backend);
}

static int in_list_order(const struct backend *a, const struct backend *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return text_equal(a->name, b->name) ? memcmp(&a->addr, &b->addr, sizeof a->addr)
                                        : strcmp(a->name, b->name);
}

void backends_sort(struct checked_service *service)
{
    if (service->unsorted)
        HASH_SRT(hh, service->backends, in_list_order);
    service->unsorted = false;
}
