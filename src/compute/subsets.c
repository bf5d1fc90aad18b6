#include "subsets.h"

#include <math.h>

#include "table.h"

/* One port, and who offers it. */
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

static int text_order(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int address_order(const struct offer *a, const struct offer *b)
{
    const int order = strcmp(a->endpoint.address, b->endpoint.address);

    return order ? order : text_order(a->endpoint.target.uid, b->endpoint.target.uid);
}

static int by_address(const void *left, const void *right)
{
    const struct offer *a = *(const struct offer *const *)left;
    const struct offer *b = *(const struct offer *const *)right;
    const int order = address_order(a, b);

    return order ? order : (a > b) - (a < b);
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

static uint64_t port_hash(const struct port *port)
{
    return ports_hash((struct ports){ port, port ? 1 : 0 });
}

static struct offered *offered_for(struct offered **table, const struct port *port)
{
    const uint64_t hash = port_hash(port);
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

/* Adds the offer's ports to the list of those that its address names. */
static struct offered *name_ports(struct offered **table, const struct offer *offer,
                                  struct offered *named)
{
    for (size_t i = 0; i == 0 || i < offer->ports.count; i++) {
        struct offered *offered =
            offered_for(table, offer->ports.count ? &offer->ports.items[i] : NULL);

        if (!offered->named) {
            offered->named = offered->ready = true;
            LL_PREPEND2(named, offered, next_named);
        }
        offered->ready = offered->ready && endpoint_is_ready(&offer->endpoint);
    }
    return named;
}

/* Counts each address into its ports, and lists it in the subsets that these already have. */
static void take_offers(struct offered **table, const struct offer **sorted, size_t count)
{
    for (size_t first = 0, i = 0; first < count; first = i) {
        struct offered *named = NULL, *offered;

        for (; i < count && address_order(sorted[first], sorted[i]) == 0; i++)
            named = name_ports(table, sorted[i], named);
        for (offered = named; offered; offered = offered->next_named) {
            struct subset *subset = offered->subset;

            offered->named = false;
            offered->counts[offered->ready]++;
            offered->signature = hash_number(offered->signature, 2 * first + offered->ready);
            if (subset) {
                struct addresses *list = offered->ready ? &subset->ready : &subset->not_ready;

                list->items[list->count++] = &sorted[first]->endpoint;
            }
        }
    }
}

static struct addresses addresses_with_room(size_t room)
{
    return (struct addresses){ scratch_array(room, sizeof(struct endpoint *)), 0 };
}

/* Starts a subset with this port and the later ones like it, which it marks as named. */
static void gather(struct subset *subset, struct offered *first)
{
    size_t count = 0;

    for (struct offered *other = first; other; other = other->hh.next)
        count += other->signature == first->signature;
    *subset = (struct subset){ addresses_with_room(first->counts[true]),
                               addresses_with_room(first->counts[false]),
                               scratch_array(count, sizeof(struct port)), 0 };
    first->subset = subset;
    for (struct offered *other = first; other; other = other->hh.next) {
        if (other->signature != first->signature)
            continue;
        other->named = true;
        if (other->port)
            subset->ports[subset->port_count++] = *other->port;
    }
}

struct subsets subsets_pack(const struct offer *offers, size_t count)
{
    const struct offer **sorted = scratch_array(count, sizeof(struct offer *));
    struct offered *table = NULL;
    struct subsets subsets = { 0 };

    for (size_t i = 0; i < count; i++)
        sorted[i] = &offers[i];
    qsort(sorted, count, sizeof(struct offer *), by_address);
    take_offers(&table, sorted, count);
    HASH_SORT(table, by_port);
    subsets.items = scratch_array(HASH_COUNT(table), sizeof *subsets.items);
    for (struct offered *offered = table; offered; offered = offered->hh.next) {
        if (!offered->named)
            gather(&subsets.items[subsets.count++], offered);
        offered->named = false;
    }
    take_offers(&table, sorted, count);
    HASH_CLEAR(hh, table);
    return subsets;
}

struct subsets subsets_repack(struct subsets subsets)
{
    struct offer *offers;
    size_t count = 0;

    for (size_t i = 0; i < subsets.count; i++)
        count += subsets.items[i].ready.count + subsets.items[i].not_ready.count;
    offers = scratch_array(count, sizeof *offers);
    count = 0;
    for (size_t i = 0; i < subsets.count; i++) {
        const struct subset *subset = &subsets.items[i];
        const struct ports ports = { subset->ports, subset->port_count };

        for (size_t k = 0; k < subset->ready.count; k++)
            offers[count++] = (struct offer){ *subset->ready.items[k], ports };
        for (size_t k = 0; k < subset->not_ready.count; k++)
            offers[count++] = (struct offer){ *subset->not_ready.items[k], ports };
    }
    return subsets_pack(offers, count);
}

static struct addresses read_addresses(const cJSON *array, bool ready)
{
    struct addresses list = addresses_with_room((size_t)cJSON_GetArraySize(array));
    const cJSON *json;

    cJSON_ArrayForEach(json, array) {
        struct endpoint *endpoint = scratch_alloc(sizeof *endpoint);

        *endpoint = (struct endpoint){ .address = json_text(json, "ip"),
                                       .hostname = json_filled(json, "hostname"),
                                       .node = json_filled(json, "nodeName"),
                                       .target = target_ref_read(json_get(json, "targetRef")),
                                       .ready = tristate_of(ready) };
        list.items[list.count++] = endpoint;
    }
    return list;
}

static struct port *copy_ports(struct ports ports)
{
    struct port *copy = scratch_array(ports.count, sizeof *copy);

    for (size_t i = 0; i < ports.count; i++)
        copy[i] = ports.items[i];
    return copy;
}

struct subsets subsets_read(const cJSON *array)
{
    struct subset *items = scratch_array((size_t)cJSON_GetArraySize(array), sizeof *items);
    const cJSON *json;
    size_t count = 0;

    cJSON_ArrayForEach(json, array) {
        const struct ports ports = ports_read(json_array(json, "ports"));

        items[count++] =
            (struct subset){ read_addresses(json_array(json, "addresses"), true),
                             read_addresses(json_array(json, "notReadyAddresses"), false),
                             copy_ports(ports), ports.count };
    }
    return (struct subsets){ items, count };
}

static uint64_t subset_ports_hash(const struct subset *subset)
{
    return ports_hash((struct ports){ subset->ports, subset->port_count });
}

struct subsets subsets_ordered_like(struct subsets subsets, struct subsets model)
{
    struct subset *items = scratch_array(subsets.count, sizeof *items);
    uint64_t *hashes = scratch_array(subsets.count, sizeof *hashes);
    bool *taken = scratch_array(subsets.count, sizeof *taken);
    size_t count = 0;

    for (size_t i = 0; i < subsets.count; i++)
        hashes[i] = subset_ports_hash(&subsets.items[i]);
    for (size_t m = 0; m < model.count; m++) {
        const uint64_t hash = subset_ports_hash(&model.items[m]);

        for (size_t i = 0; i < subsets.count; i++) {
            if (taken[i] || hashes[i] != hash)
                continue;
            taken[i] = true;
            items[count] = subsets.items[i];
            items[count++].ports = model.items[m].ports;
        }
    }
    for (size_t i = 0; i < subsets.count; i++)
        if (!taken[i])
            items[count++] = subsets.items[i];
    return (struct subsets){ items, count };
}

bool subsets_truncate(struct subsets subsets)
{
    size_t ready = 0, not_ready = 0, budget, left;

    for (size_t i = 0; i < subsets.count; i++) {
        ready += subsets.items[i].ready.count;
        not_ready += subsets.items[i].not_ready.count;
    }
    if (ready + not_ready <= SUBSETS_CAPACITY)
        return false;
    left = budget = ready > SUBSETS_CAPACITY ? SUBSETS_CAPACITY : SUBSETS_CAPACITY - ready;
    for (struct subset *subset = subsets.items; subset < subsets.items + subsets.count; subset++) {
        struct addresses *list = ready > SUBSETS_CAPACITY ? &subset->ready : &subset->not_ready;
        const double total = (double)(ready > SUBSETS_CAPACITY ? ready : not_ready);
        const size_t share = (size_t)ceil((double)list->count / total * (double)budget);

        list->count = share < left ? share : left;
        left -= list->count;
        if (ready > SUBSETS_CAPACITY)
            subset->not_ready.count = 0;
    }
    return true;
}

static void put_addresses(struct buf *b, const char *key, struct addresses list)
{
    if (list.count == 0)
        return;
    json_open(b, key, '[');
    for (size_t i = 0; i < list.count; i++) {
        json_open(b, NULL, '{');
        json_put_string(b, "ip", list.items[i]->address);
        json_put_string(b, "hostname", list.items[i]->hostname);
        json_put_string(b, "nodeName", list.items[i]->node);
        target_ref_put(b, &list.items[i]->target);
        json_close(b, '}');
    }
    json_close(b, ']');
}

const char *subsets_text(struct subsets subsets)
{
    struct buf b = { 0 };

    json_open(&b, NULL, '[');
    for (struct subset *subset = subsets.items; subset < subsets.items + subsets.count; subset++) {
        /* The server refuses the whole object for a subset that truncation left empty. */
        if (subset->ready.count + subset->not_ready.count == 0)
            continue;
        json_open(&b, NULL, '{');
        put_addresses(&b, "addresses", subset->ready);
        put_addresses(&b, "notReadyAddresses", subset->not_ready);
        if (subset->port_count > 0) {
            json_add_key(&b, "ports");
            ports_add(&b, (struct ports){ subset->ports, subset->port_count });
        }
        json_close(&b, '}');
    }
    json_close(&b, ']');
    return buf_to_scratch(&b);
}

bool is_leader_record(const cJSON *metadata)
{
    return json_get(json_get(metadata, "annotations"), "control-plane.alpha.kubernetes.io/leader");
}
