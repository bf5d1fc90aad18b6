#include "compute/jobs/targets/listed.h"

enum {
    USUAL_A_NAME = 8,
    USUAL_AN_SRV_NAME = 32,
    BARE_ENDPOINT_BYTES = 100, /* of an endpoint that has only an address and its conditions */
};

struct listed_tally {
    size_t items, addresses, names, srv_names, first_ports, hostname_bytes;
    uint8_t ports_seen[(UINT16_MAX + 1) / 8];
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void add_list(struct listed_tally *tally, const struct target_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct target *target = &list->items[i];
        uint8_t *seen = &tally->ports_seen[target->port / 8];
        const uint8_t bit = (uint8_t)(1U << target->port % 8);

        tally->items++;
        if (target->service)
            continue;
        tally->addresses += !target->name;
        tally->names += target->name && !name_is_srv(target->name);
        tally->srv_names += name_is_srv(target->name);
        tally->first_ports += !(*seen & bit);
        *seen |= bit;
        if (target->hostname && strlen(target->hostname) > tally->hostname_bytes)
            tally->hostname_bytes = strlen(target->hostname);
    }
}

static struct listed_items price(const struct listed_tally *tally, const struct tariff *tariff,
                                 struct port_size ports)
{
    const size_t srv_hosts = tally->srv_names * MAX_ADDRESSES_A_NAME;
    const size_t possible = tally->addresses + (tally->names + srv_hosts) * MAX_ADDRESSES_A_NAME;
    const struct endpoints_size one = { 1, BARE_ENDPOINT_BYTES + tally->hostname_bytes, ports };
    struct listed_items items = {
        .addresses = tally->addresses,
        .usual =
            tally->addresses + tally->names * USUAL_A_NAME + tally->srv_names * USUAL_AN_SRV_NAME,
        .possible = least(possible, MAX_TARGETS),
        .of_items = cost_of_items(tally->items, (tally->names + tally->srv_names) * tariff->probes),
        .of_address = cost_of_endpoints(tariff, one),
        .of_port = cost_sum(cost_of_slice(tariff, ports), cost_of_items(0, srv_hosts > 0)),
        .ports = tally->first_ports + srv_hosts,
    };

    items.most = least(items.possible, MAX_TARGET_PORTS / (ports.count ? ports.count : 1));
    return items;
}

struct listed_items listed_targets(const struct request *request, const struct tariff *tariff,
                                   struct port_size ports)
{
    struct listed_tally tally = { 0 };

    add_list(&tally, &request->targets);
    add_list(&tally, &request->backups);
    return price(&tally, tariff, ports);
}

struct cost listed_sentinels_cost(const struct request *request, const struct tariff *tariff)
{
    const struct tariff unpublished = { .endpoints_a_slice = tariff->endpoints_a_slice,
                                        .probes = 1 };
    struct listed_tally tally = { 0 };
    struct listed_items items;
    struct cost cost;

    add_list(&tally, &request->sentinels);
    items = price(&tally, &unpublished, (struct port_size){ .count = 1 });
    cost = items.of_items;
    for (size_t i = 0; i < items.most; i++)
        cost = cost_sum(cost, listed_next_cost(&items, i));
    return cost;
}

size_t listed_needs(const struct listed_items *items, size_t published)
{
    const size_t doubled = published > items->addresses ? 2 * published - items->addresses : 0;

    return least(items->most, doubled > items->usual ? doubled : items->usual);
}

struct cost listed_next_cost(const struct listed_items *items, size_t granted)
{
    return granted < items->ports ? cost_sum(items->of_address, items->of_port) : items->of_address;
}
