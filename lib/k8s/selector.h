/* Label selectors: requirements that must all hold. */
#ifndef K8S_SELECTOR_H
#define K8S_SELECTOR_H

#include "json/json.h"

enum selector_op {
    SELECT_IN,
    SELECT_NOT_IN,
    SELECT_EXISTS,
    SELECT_ABSENT,
    SELECT_ABOVE,
    SELECT_BELOW
};

/* key=value is SELECT_IN with one value. */
struct requirement {
    char *key;
    enum selector_op op;
    char **values;
    size_t value_count;
};

/* Starts as { 0 }, and owns its texts. */
struct selector {
    struct requirement *items;
    size_t count;
};

/* The requirement stays valid until the next one is added. */
struct requirement *selector_add(struct selector *selector, const char *key, enum selector_op op);
void requirement_add_value(struct requirement *requirement, const char *value);

/* Adds key=value for each member of a JSON object, which may be NULL. */
void selector_add_map(struct selector *selector, const cJSON *map);

/* Reads the syntax of kubectl -l. On failure there is nothing to free. */
bool selector_parse(const char *text, struct selector *selector, struct error *err);

struct selector selector_copy(const struct selector *selector);
void selector_free(struct selector *selector);

/* Whether it holds for a label with this value, which is NULL if there is no such label. */
bool requirement_holds(const struct requirement *requirement, const char *value);

#endif
