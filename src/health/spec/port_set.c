#include "health/spec/port_set.h"

static uint64_t ordered_hash(struct ports ports)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < ports.count; i++)
        hash = hash_number(hash, ports_hash((struct ports){ &ports.items[i], 1 }));
    return hash;
}

struct port_set *port_set_hold(struct port_set **table, struct ports ports)
{
    const uint64_t hash = ordered_hash(ports);
    struct port_set *set;

    HASH_FIND(hh, *table, &hash, sizeof hash, set);
    if (!set) {
        set = xcalloc(1, sizeof *set + ports.count * sizeof set->items[0]);
        set->hash = hash;
        set->count = ports.count;
        for (size_t i = 0; i < ports.count; i++)
            set->items[i] =
                (struct port){ xstrdup(ports.items[i].name), xstrdup(ports.items[i].protocol),
                               xstrdup(ports.items[i].app_protocol), ports.items[i].number };
        HASH_ADD(hh, *table, hash, sizeof hash, set);
    }
    set->users++;
    return set;
}

void port_set_release(struct port_set **table, struct port_set *set)
{
    if (!set || --set->users > 0)
        return;
    HASH_DEL(*table, set);
    for (size_t i = 0; i < set->count; i++) {
        free((char *)set->items[i].name);
        free((char *)set->items[i].protocol);
        free((char *)set->items[i].app_protocol);
    }
    free(set);
}
