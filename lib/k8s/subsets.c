#include "k8s/subsets.h"

#include <math.h>

#include "base/hash.h"

struct addresses addresses_with_room(size_t room)
{
    return (struct addresses){ scratch_array(room, sizeof(struct endpoint *)), 0 };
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

struct offers subsets_offers(struct subsets subsets)
{
    struct offers offers = { 0 };

    for (size_t i = 0; i < subsets.count; i++)
        offers.count += subsets.items[i].ready.count + subsets.items[i].not_ready.count;
    offers.items = scratch_array(offers.count, sizeof *offers.items);
    for (size_t i = 0, count = 0; i < subsets.count; i++) {
        const struct subset *subset = &subsets.items[i];
        const struct ports ports = { subset->ports, subset->port_count };

        for (size_t k = 0; k < subset->ready.count; k++)
            offers.items[count++] = (struct offer){ *subset->ready.items[k], ports };
        for (size_t k = 0; k < subset->not_ready.count; k++)
            offers.items[count++] = (struct offer){ *subset->not_ready.items[k], ports };
    }
    return offers;
}

struct offers offers_read(const cJSON *object)
{
    const cJSON *endpoints = json_array(object, "endpoints"), *json;
    const struct ports ports = ports_read(json_array(object, "ports"));
    struct offers offers = {
        scratch_array((size_t)cJSON_GetArraySize(endpoints), sizeof *offers.items), 0
    };

    if (!endpoints)
        return subsets_offers(subsets_read(json_array(object, "subsets")));
    cJSON_ArrayForEach(json, endpoints)
        offers.items[offers.count++] = (struct offer){ endpoint_read(json), ports };
    return offers;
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
