#include "health/sources/listed.h"

/* One walk through a list. */
struct list_walk {
    struct backends *backends;
    const struct group_spec *spec;
    const struct names *names;
    const struct published_scope *only_published; /* NULL to take every address */
    struct hashset taken;                         /* the backends so far */
    size_t item, position;
    struct listed_outcome outcome;
};

/* A target's own port takes the place of the Service's first. */
static struct ports ports_for(const struct group_spec *spec, uint16_t own)
{
    const struct ports shared = port_set_ports(spec->ports);
    struct port *items;

    if (!own || own == first_port(shared))
        return shared;
    items = scratch_array(shared.count + 1, sizeof *items);
    items[0] = (struct port){ .name = "", .protocol = "TCP" };
    memcpy(items, shared.items, shared.count * sizeof *items);
    items[0].number = own;
    return (struct ports){ items, shared.count ? shared.count : 1 };
}

/* An IPv4 and an IPv6 address are one server if a name has exactly those two, or if exactly those
 * two items have the same hostname. */
static uint64_t server_of(const struct group_spec *spec, const struct list_item *item,
                          const struct answer *answer)
{
    size_t counts[FAMILY_COUNT] = { 0 };

    if (!spec->pairs_families)
        return 0;
    for (size_t i = 0; answer && i < answer->count; i++)
        counts[answer->addresses[i].family]++;
    for (size_t i = 0; !answer && item->hostname && i < spec->item_count; i++)
        if (!spec->items[i].name && text_equal(spec->items[i].hostname, item->hostname))
            counts[spec->items[i].addr.family]++;
    if (counts[FAMILY_IPV4] != 1 || counts[FAMILY_IPV6] != 1)
        return 0;
    return answer ? hash_text(item->port, item->name) : hash_text(0, item->hostname);
}

static bool is_taken(const struct list_walk *walk, const struct backend *backend)
{
    const struct backend *other;

    for (size_t at = 0; backend && (other = hashset_find(&walk->taken, backend->id, &at));)
        if (other == backend)
            return true;
    return false;
}

static void add_address(struct list_walk *walk, struct listing *draft, const struct ip *addr,
                        struct ports ports)
{
    const uint64_t id = backend_id(addr, first_port(ports));
    const bool is_new = !is_taken(walk, backend_find(walk->backends, addr, first_port(ports)));

    draft->key = hash_text(hash_text(hash_number(id, draft->backup), draft->name), draft->hostname);
    draft->rank =
        listing_rank(draft->backup ? RANK_BACKUPS : RANK_TARGETS, walk->item, walk->position++);
    if (walk->only_published && !published_state(*walk->only_published, addr, NULL, ports).listed)
        return;
    if (is_new && walk->taken.count >= walk->spec->address_limit) {
        walk->outcome.overflows = true;
        return;
    }
    backends_put(walk->backends, draft, addr, ports, NULL);
    if (is_new)
        hashset_add(&walk->taken, id, backend_find(walk->backends, addr, first_port(ports)));
}

static void add_addresses(struct list_walk *walk, const struct list_item *item)
{
    const struct host *host = item->name ? host_find(walk->names, item->name) : NULL;
    const struct answer *answer = host ? &host->answer : NULL;
    const uint16_t own_port = walk->spec->has_one_port ? 0 : item->port;
    const struct ports ports = ports_for(walk->spec, own_port);
    struct listing draft = { .source = SOURCE_LISTED,
                             .server = server_of(walk->spec, item, answer),
                             .name = item->name,
                             .hostname = item->hostname,
                             .own_port = own_port,
                             .backup = item->backup };

    walk->outcome.has_backups |= item->backup;
    walk->outcome.overflows |= item->name && !host;
    if (!item->name)
        add_address(walk, &draft, &item->addr, ports);
    for (size_t i = 0; answer && i < answer->count; i++)
        add_address(walk, &draft, &answer->addresses[i], ports);
}

/* The records come in the order of their priorities, and all but those of the best are backups. */
static void add_records(struct list_walk *walk, const struct list_item *item)
{
    const struct srv_records records = host_records(host_find(walk->names, item->name));

    for (size_t i = 0; i < records.count; i++)
        add_addresses(
            walk, &(struct list_item){ .name = (char *)records.items[i].name,
                                       .port = records.items[i].port,
                                       .backup = item->backup || records.items[i].priority >
                                                                     records.items[0].priority });
}

static void walk_list(struct list_walk *walk)
{
    const struct scratch_mark mark = scratch_mark();

    for (walk->item = 0; walk->item < walk->spec->item_count; walk->item++, scratch_release(mark)) {
        const struct list_item *item = &walk->spec->items[walk->item];

        walk->position = 0;
        walk->outcome.has_backups |= item->backup;
        if (name_is_srv(item->name))
            add_records(walk, item);
        else if (!item->is_service)
            add_addresses(walk, item);
    }
}

static bool may_overflow(const struct group_spec *spec, const struct names *names)
{
    size_t count = spec->item_count;

    for (const struct host *host = names->hosts; host; host = host->hh.next)
        count += host->answer.count + (host->records ? MAX_ADDRESSES_A_NAME : 0);
    return count > spec->address_limit;
}

struct listed_outcome listed_set(struct backends *backends, const struct group_spec *spec,
                                 const struct names *names, struct published_scope published)
{
    struct list_walk walk = { backends, spec, names, &published };

    backends_mark(backends, SOURCE_BIT(SOURCE_LISTED));
    if (published.list && may_overflow(spec, names))
        walk_list(&walk);
    walk.only_published = NULL;
    walk_list(&walk);
    hashset_clear(&walk.taken);
    backends_sweep(backends, SOURCE_BIT(SOURCE_LISTED));
    return walk.outcome;
}
