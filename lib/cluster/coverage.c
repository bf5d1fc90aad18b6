#include "cluster/coverage.h"

#include "base/hash.h"

struct coverage_entry {
    UT_hash_handle hh;
    char *refusal; /* NULL unless forbidden */
    char key[];
};

/* The namespace "" stands for all. */
static const char *key_of(enum kind kind, const char *namespace)
{
    return scratch_printf("%d/%s", (int)kind, kinds[kind].namespaced && namespace ? namespace : "");
}

static const char *key_of_resource(const cJSON *resource)
{
    return key_of(kind_of(json_string(resource, "apiVersion"), json_string(resource, "kind")),
                  json_string(resource, "namespace"));
}

static struct coverage_entry *find(struct coverage_entry *table, const char *key)
{
    struct coverage_entry *entry;

    HASH_FIND_STR(table, key, entry);
    return entry;
}

static struct coverage_entry *find_or_add(struct coverage_entry **table, const char *key)
{
    struct coverage_entry *entry = find(*table, key);

    if (!entry) {
        entry = xcalloc(1, sizeof *entry + strlen(key) + 1);
        stpcpy(entry->key, key);
        TABLE_ADD(*table, entry->key, entry);
    }
    return entry;
}

static void drop(struct coverage_entry **table, struct coverage_entry *entry)
{
    HASH_DEL(*table, entry);
    free(entry->refusal);
    free(entry);
}

void coverage_start(struct coverage_map *map, const cJSON *resources)
{
    const cJSON *resource;

    coverage_free(map);
    map->has_resources = resources != NULL;
    cJSON_ArrayForEach(resource, resources)
        find_or_add(&map->watched, key_of_resource(resource));
}

bool coverage_update(struct coverage_map *map, const cJSON *members, bool resumed)
{
    const char *key = key_of_resource(members);
    const bool forbidden = json_tristate(members, "forbidden") == TRI_TRUE;
    struct coverage_entry *gap = find(map->gaps, key);

    if (resumed && gap) {
        drop(&map->gaps, gap);
        return true;
    }
    if (resumed || (!forbidden && json_tristate(members, "pending") != TRI_TRUE))
        return false;
    return text_replace(&find_or_add(&map->gaps, key)->refusal,
                        forbidden ? json_text(members, "reason") : NULL) ||
           !gap;
}

struct coverage coverage_of(const struct coverage_map *map, enum kind kind, const char *namespace)
{
    const char *key = key_of(kind, namespace);
    const struct coverage_entry *gap = find(map->gaps, key);

    if (gap)
        return (struct coverage){ gap->refusal ? COVERAGE_FORBIDDEN : COVERAGE_PENDING,
                                  gap->refusal };
    if (map->has_resources && !find(map->watched, key) && !find(map->watched, key_of(kind, NULL)))
        return (struct coverage){ COVERAGE_UNWATCHED };
    return (struct coverage){ COVERAGE_KNOWN };
}

void coverage_free(struct coverage_map *map)
{
    while (map->watched)
        drop(&map->watched, map->watched);
    while (map->gaps)
        drop(&map->gaps, map->gaps);
}
