#include "health/state/listed.h"

#include "health/state/backends.h"
#include "health/state/hosts.h"

/* One pass over a Service's list. */
struct pass {
    struct checked_service *service;
    struct ports shared;
    size_t item, count, limit;
    bool overflows;
};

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
static struct backend *backend_for(struct checked_service *service, const struct ip *addr,
                                   uint16_t own, int32_t first_port)
{
    const uint64_t id = listed_id(addr, own);
    struct backend *backend = backend_find(service, id);

    if (backend)
        return backend;
    backend = backend_find(service, listed_id(addr, own ? 0 : (uint16_t)first_port));
    if (!backend || !backend->marked || backend->ports->count == 0 ||
        backend->ports->items[0].number != (own ? own : first_port))
        return backend_add(service, id, addr);
    HASH_DEL(service->backends, backend);
    backend->id = id;
    HASH_ADD(hh, service->backends, id, sizeof id, backend);
    return backend;
}

/* A primary's IPv4 and IPv6 addresses are one claimant: those of a name that has one of each, and
 * those that the list gives the same hostname. */
static uint64_t server_of(const struct checked_service *service,
                          const struct listed_target *listing)
{
    const struct answer *answer = listing->host ? &listing->host->answer : NULL;

    if (service->check.role != ROLE_PRIMARY)
        return 0;
    if (!answer)
        return listing->target.hostname ? hash_text(0, listing->target.hostname) : 0;
    if (answer->count != 2 || answer->addresses[0].family == answer->addresses[1].family)
        return 0;
    return hash_text(listing->target.port, listing->host->name);
}

/* A server has one address in each family, and they stand together in the list. */
static void join_server(struct backend *backend, uint64_t server)
{
    const struct backend *twin = NULL;

    for (const struct backend *other = backend->service->backends; other && server;
         other = other->hh.next) {
        if (other == backend || other->marked || other->candidate.server != server)
            continue;
        twin = other;
        if (other->addr.family == backend->addr.family ||
            other->candidate.backup != backend->candidate.backup)
            server = 0;
    }
    backend->candidate.server = server;
    if (server && twin)
        backend->rank = twin->rank;
}

/* An address that is in the list already is skipped. */
static void add_address(struct pass *pass, const struct listed_target *listing,
                        const struct ip *addr)
{
    struct checked_service *service = pass->service;
    const int32_t first_port = pass->shared.count ? pass->shared.items[0].number : 0;
    const uint16_t own = listing->target.port == first_port ? 0 : listing->target.port;
    struct backend *backend = backend_for(service, addr, own, first_port);

    if (backend->ports && !backend->marked)
        return;
    if (!text_equal(backend->name, listing->target.name))
        backend_restart(backend); /* the name goes into Host and SNI */
    text_replace(&backend->name, listing->target.name);
    text_replace(&backend->hostname, listing->target.hostname);
    backend->port = listing->target.port;
    backend->rank =
        backend_rank(listing->backup ? RANK_BACKUPS : RANK_TARGETS, pass->item, pass->count++);
    backend->candidate.backup = listing->backup;
    join_server(backend, server_of(service, listing));
    service->has_own_ports |= own != 0;
    backend_set_ports(backend, ports_for(pass->shared, own));
}

static void add_addresses(struct pass *pass, const struct listed_target *listing)
{
    const struct answer *answer = listing->host ? &listing->host->answer : NULL;
    const struct scratch_mark mark = scratch_mark();

    for (size_t i = 0; i < (answer ? answer->count : 1) && !pass->overflows; i++) {
        pass->overflows = pass->count == pass->limit;
        if (!pass->overflows)
            add_address(pass, listing, answer ? &answer->addresses[i] : &listing->target.addr);
        scratch_release(mark);
    }
}

/* The records come in the order of their priorities, and all but those of the best are backups. */
static void add_records(struct pass *pass, const struct listed_target *listing)
{
    const struct srv_records records = host_records(listing->host);

    for (size_t i = 0; i < records.count; i++) {
        struct host *host = host_find(pass->service, records.items[i].name);
        const bool backup =
            listing->backup || records.items[i].priority > records.items[0].priority;

        pass->service->has_backups |= backup;
        pass->overflows |= !host;
        if (host)
            add_addresses(
                pass, &(struct listed_target){
                          { .name = host->name, .port = records.items[i].port }, host, backup });
    }
}

void listed_set(struct checked_service *service)
{
    struct pass pass = { service, ports_read(json_tree(span_of(service->ports))) };
    const size_t weight = pass.shared.count ? pass.shared.count : 1,
                 room = service_room(service) / weight;
    const struct scratch_mark mark = scratch_mark();

    pass.limit = room < MAX_TARGETS ? room : MAX_TARGETS;
    backends_mark(service, false);
    service->has_own_ports = service->has_backups = false;
    for (; pass.item < service->target_count; pass.item++, scratch_release(mark)) {
        const struct listed_target *listing = &service->targets[pass.item];

        service->has_backups |= listing->backup;
        if (name_is_srv(listing->target.name))
            add_records(&pass, listing);
        else if (!listing->is_service)
            add_addresses(&pass, listing);
    }
    backends_sweep(service);
    service_take_room(service, pass.count * weight);
    service->overflows = pass.overflows;
    service->address_limit = pass.limit;
    service->unsorted = service->status_stale = true;
    service->targets_changed = false;
}
