/* What one watch covers, and the paths that ask for it. */
#ifndef RESOURCE_H
#define RESOURCE_H

#include "discovery.h"
#include "kinds.h"

/* Owns its texts. */
struct resource {
    char *api_version, *name;
    char *kind_name; /* NULL until discovery has said */
    enum kind kind;
    char *namespace, *selector, *field_selector; /* NULL if not limited */
};

/* Limits from the command line, each of which may be NULL. */
struct scope {
    const char *namespaces; /* separated by commas */
    const char *selector, *field_selector;
};

struct resources {
    struct resource *items;
    size_t count;
};

/* Reads NAME or [GROUP/]VERSION/NAME, and ?KEY=VALUE&... if it follows. Adds one resource for each
 * namespace. */
bool resources_add(struct resources *list, const char *argument, struct scope scope,
                   struct error *err);

void resource_discovered(struct resource *resource, const struct discovered *found);

/* Adds the collection's path, "?" and the selectors. More parameters can follow directly. */
void resource_add_path(const struct resource *resource, struct buf *path);

/* Adds the members that describe the resource in a record. */
void resource_put(const struct resource *resource, struct buf *out);

/* "pods" or "pods in shop", in scratch. */
const char *resource_title(const struct resource *resource);

#endif
