#include "compute/jobs/targets/roster.h"

/* The entries that have the same ports and families, and so share slices. */
struct roster_group {
    UT_hash_handle hh;
    uint64_t key;
    size_t users;
    struct cost cost;
};

struct roster_entry {
    UT_hash_handle hh;
    uint64_t key, hash;
    struct cost cost;
    struct roster_group *group;
    size_t endpoints;
};

/* An element, priced. */
struct quote {
    uint64_t hash, group_key;
    struct cost cost, group_cost;
};

static struct roster_entry *find(const struct roster *roster, uint64_t key)
{
    struct roster_entry *entry;

    HASH_FIND(hh, roster->entries, &key, sizeof key, entry);
    return entry;
}

static struct quote quote_for(const struct roster *roster, const struct element *element)
{
    struct endpoints_size size = { .count = element->endpoint_count,
                                   .ports = element->source == SOURCE_NODES
                                                ? roster->service_ports
                                                : port_size_of(element->ports) };
    struct quote quote = { .group_key = ports_hash(element->ports) };
    struct buf text = { 0 };

    for (size_t i = 0; i < size.count; i++) {
        endpoint_add(&text, &element->endpoints[i]);
        quote.group_key = hash_number(quote.group_key, !strchr(element->endpoints[i].address, ':'));
        quote.group_cost = cost_sum(quote.group_cost, cost_of_slice(&roster->tariff, size.ports));
    }
    size.bytes = text.len;
    buf_cut(&text, 0);
    element_put(&text, element);
    quote.hash = hash_bytes(0, text.p, text.len);
    quote.cost = cost_of_endpoints(&roster->tariff, size);
    quote.cost.record += text.len - size.bytes + strlen(",{}");
    buf_free(&text);
    return quote;
}

static void drop(struct roster *roster, struct roster_entry *entry)
{
    struct roster_group *group = entry->group;

    if (--group->users == 0) {
        account_refund(roster->account, group->cost);
        HASH_DEL(roster->groups, group);
        free(group);
    }
    account_refund(roster->account, entry->cost);
    roster->endpoints -= entry->endpoints;
    HASH_DEL(roster->entries, entry);
    free(entry);
}

struct enrolment roster_put(struct roster *roster, uint64_t key, const struct element *element,
                            enum spending spending)
{
    const struct quote quote = quote_for(roster, element);
    struct enrolment result = { .cost = quote.cost, .is_news = true };
    struct roster_entry *entry = find(roster, key);
    struct roster_group *group;

    if (entry && entry->hash == quote.hash)
        return (struct enrolment){ .cost = quote.cost };
    if (entry)
        drop(roster, entry);
    HASH_FIND(hh, roster->groups, &quote.group_key, sizeof quote.group_key, group);
    if (!group)
        result.cost = cost_sum(result.cost, quote.group_cost);
    result.refusal = account_spend(roster->account, result.cost, spending);
    if (result.refusal != REFUSED_NOTHING)
        return result;
    if (!group) {
        group = xmalloc(sizeof *group);
        *group = (struct roster_group){ .key = quote.group_key, .cost = quote.group_cost };
        HASH_ADD(hh, roster->groups, key, sizeof group->key, group);
    }
    group->users++;
    entry = xmalloc(sizeof *entry);
    *entry = (struct roster_entry){ .key = key,
                                    .hash = quote.hash,
                                    .cost = quote.cost,
                                    .group = group,
                                    .endpoints = element->endpoint_count };
    HASH_ADD(hh, roster->entries, key, sizeof key, entry);
    roster->endpoints += entry->endpoints;
    return result;
}

bool roster_has(const struct roster *roster, uint64_t key)
{
    return find(roster, key) != NULL;
}

bool roster_remove(struct roster *roster, uint64_t key)
{
    struct roster_entry *entry = find(roster, key);

    if (!entry)
        return false;
    drop(roster, entry);
    return true;
}

void roster_clear(struct roster *roster)
{
    while (roster->entries)
        drop(roster, roster->entries);
}
