/* Groups addresses into subsets by port: subsets_pack and subsets_repack of subsets.h. */
#include "base/hash.h"
#include "k8s/subsets.h"

/* One port, and the addresses that offer it. */
struct offered {
    UT_hash_handle hh;
    uint64_t hash;
    const struct port *port; /* NULL stands for "no ports" */
    uint64_t signature;      /* the same for ports with the same addresses and readiness */
    size_t counts[2];        /* of addresses, by readiness */
    struct subset *subset;   /* set on one port of each subset */

    /* While one address is being taken in: */
    bool named, ready;
    struct offered *next_named;
};

/* An offer, with its ports looked up. */
struct indexed_offer {
    const struct offer *offer;
    struct offered **ports;
    size_t port_count;
};

/* The ports that share a signature. */
struct subset_ports {
    UT_hash_handle hh;
    struct offered *first;
    size_t count;
};

static int address_order(const struct offer *a, const struct offer *b)
{
    const char *a_uid = a->endpoint.target.uid, *b_uid = b->endpoint.target.uid;
    const int order = strcmp(a->endpoint.address, b->endpoint.address);

    return order ? order : strcmp(a_uid ? a_uid : "", b_uid ? b_uid : "");
}

static int by_address(const void *left, const void *right)
{
    const struct indexed_offer *a = left, *b = right;
    const int order = address_order(a->offer, b->offer);

    return order ? order : (a->offer > b->offer) - (a->offer < b->offer);
}

static int by_port(const struct offered *a, const struct offered *b)
{
    int order;

    if (!a->port || !b->port)
        return !b->port - !a->port;
    if ((order = strcmp(a->port->name, b->port->name)) != 0)
        return order;
    if (a->port->number != b->port->number)
        return a->port->number < b->port->number ? -1 : 1;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static struct offered *offered_for(struct offered **table, const struct port *port)
{
    const uint64_t hash = ports_hash((struct ports){ port, port ? 1 : 0 });
    struct offered *offered;

    HASH_FIND(hh, *table, &hash, sizeof hash, offered);
    if (!offered) {
        offered = scratch_array(1, sizeof *offered);
        offered->hash = hash;
        offered->port = port;
        HASH_ADD(hh, *table, hash, sizeof hash, offered);
    }
    return offered;
}

/* Sorted by address. A run of offers with one array of ports looks it up once. */
static struct indexed_offer *list_offers(struct offered **table, const struct offer *offers,
                                         size_t count)
{
    struct indexed_offer *indexed = scratch_array(count, sizeof *indexed);

    for (size_t i = 0; i < count; i++) {
        const struct ports ports = offers[i].ports;
        struct indexed_offer *indexed_offer = &indexed[i];

        *indexed_offer = (struct indexed_offer){ &offers[i], NULL, ports.count ? ports.count : 1 };
        if (i > 0 && ports.items == offers[i - 1].ports.items &&
            ports.count == offers[i - 1].ports.count) {
            indexed_offer->ports = indexed[i - 1].ports;
            continue;
        }
        indexed_offer->ports = scratch_array(indexed_offer->port_count, sizeof(struct offered *));
        for (size_t k = 0; k < indexed_offer->port_count; k++)
            indexed_offer->ports[k] = offered_for(table, ports.count ? &ports.items[k] : NULL);
    }
    qsort(indexed, count, sizeof *indexed, by_address);
    return indexed;
}

/* Adds the offer's ports to "named", the list of the ports of its address. */
static struct offered *name_ports(const struct indexed_offer *indexed_offer, struct offered *named)
{
    for (size_t i = 0; i < indexed_offer->port_count; i++) {
        struct offered *offered = indexed_offer->ports[i];

        if (!offered->named) {
            offered->named = offered->ready = true;
            LL_PREPEND2(named, offered, next_named);
        }
        offered->ready = offered->ready && endpoint_is_ready(&indexed_offer->offer->endpoint);
    }
    return named;
}

/* Counts each address under its ports. On the second call, when the subsets exist, it also lists
 * the address in them. */
static void count_addresses(const struct indexed_offer *sorted, size_t count)
{
    for (size_t first = 0, i = 0; first < count; first = i) {
        const uint64_t marks[2] = { hash_number(0, 2 * first), hash_number(0, 2 * first + 1) };
        struct offered *named = NULL;

        for (; i < count && address_order(sorted[first].offer, sorted[i].offer) == 0; i++)
            named = name_ports(&sorted[i], named);
        for (struct offered *offered = named; offered; offered = offered->next_named) {
            struct subset *subset = offered->subset;

            offered->named = false;
            offered->counts[offered->ready]++;
            offered->signature += marks[offered->ready];
            if (subset) {
                struct addresses *list = offered->ready ? &subset->ready : &subset->not_ready;

                list->items[list->count++] = &sorted[first].offer->endpoint;
            }
        }
    }
}

static struct subset_ports *subset_ports_of(struct subset_ports **table, struct offered *offered)
{
    struct subset_ports *group;

    HASH_FIND(hh, *table, &offered->signature, sizeof offered->signature, group);
    if (!group) {
        group = scratch_array(1, sizeof *group);
        group->first = offered;
        HASH_ADD_KEYPTR(hh, *table, &offered->signature, sizeof offered->signature, group);
    }
    return group;
}

/* Makes a subset, with its ports and with room for its addresses, for each signature. */
static struct subsets gather(struct offered *ports)
{
    struct subset_ports *table = NULL;
    struct subsets subsets = { 0 };

    for (struct offered *offered = ports; offered; offered = offered->hh.next)
        subset_ports_of(&table, offered)->count++;
    subsets.items = scratch_array(HASH_COUNT(table), sizeof *subsets.items);
    for (struct offered *offered = ports; offered; offered = offered->hh.next) {
        const struct subset_ports *group = subset_ports_of(&table, offered);
        struct subset *subset = group->first->subset;

        if (!subset) {
            subset = offered->subset = &subsets.items[subsets.count++];
            *subset = (struct subset){ addresses_with_room(offered->counts[true]),
                                       addresses_with_room(offered->counts[false]),
                                       scratch_array(group->count, sizeof(struct port)), 0 };
        }
        if (offered->port)
            subset->ports[subset->port_count++] = *offered->port;
    }
    HASH_CLEAR(hh, table);
    return subsets;
}

struct subsets subsets_pack(const struct offer *offers, size_t count)
{
    struct offered *table = NULL;
    const struct indexed_offer *indexed = list_offers(&table, offers, count);
    struct subsets subsets;

    count_addresses(indexed, count);
    HASH_SORT(table, by_port);
    subsets = gather(table);
    count_addresses(indexed, count);
    HASH_CLEAR(hh, table);
    return subsets;
}

struct subsets subsets_repack(struct subsets subsets)
{
    const struct offers offers = subsets_offers(subsets);

    return subsets_pack(offers.items, offers.count);
}
