#include "k8s/selector.h"

#include <errno.h>

#include "base/mem.h"

struct requirement *selector_add(struct selector *selector, const char *key, enum selector_op op)
{
    selector->items = xreallocarray(selector->items, selector->count + 1, sizeof *selector->items);
    selector->items[selector->count] = (struct requirement){ .key = xstrdup(key), .op = op };
    return &selector->items[selector->count++];
}

void requirement_add_value(struct requirement *requirement, const char *value)
{
    requirement->values =
        xreallocarray(requirement->values, requirement->value_count + 1, sizeof(char *));
    requirement->values[requirement->value_count++] = xstrdup(value);
}

void selector_add_map(struct selector *selector, const cJSON *map)
{
    const cJSON *pair;

    if (!cJSON_IsObject(map))
        return;
    cJSON_ArrayForEach(pair, map)
        requirement_add_value(selector_add(selector, pair->string, SELECT_IN),
                              cJSON_IsString(pair) ? pair->valuestring : "");
}

struct selector selector_copy(const struct selector *selector)
{
    struct selector copy = { 0 };

    for (size_t i = 0; i < selector->count; i++) {
        const struct requirement *from = &selector->items[i];
        struct requirement *to = selector_add(&copy, from->key, from->op);

        for (size_t k = 0; k < from->value_count; k++)
            requirement_add_value(to, from->values[k]);
    }
    return copy;
}

void selector_free(struct selector *selector)
{
    for (size_t i = 0; i < selector->count; i++) {
        for (size_t k = 0; k < selector->items[i].value_count; k++)
            free(selector->items[i].values[k]);
        free(selector->items[i].values);
        free(selector->items[i].key);
    }
    free(selector->items);
    *selector = (struct selector){ 0 };
}

static bool lists(const struct requirement *requirement, const char *value)
{
    for (size_t i = 0; value && i < requirement->value_count; i++)
        if (strcmp(requirement->values[i], value) == 0)
            return true;
    return false;
}

static bool read_number(const char *text, long long *number)
{
    char *end;

    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno == 0 && end != text && *end == '\0';
}

bool requirement_holds(const struct requirement *requirement, const char *value)
{
    long long have, bound;

    switch (requirement->op) {
    case SELECT_IN:
        return lists(requirement, value);
    case SELECT_NOT_IN:
        return !lists(requirement, value);
    case SELECT_EXISTS:
        return value != NULL;
    case SELECT_ABSENT:
        return value == NULL;
    default:
        return value && requirement->value_count == 1 && read_number(value, &have) &&
               read_number(requirement->values[0], &bound) &&
               (requirement->op == SELECT_ABOVE ? have > bound : have < bound);
    }
}
