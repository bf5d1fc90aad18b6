/* What one watch covers, from the command line to the paths that ask for it. */
#ifndef WATCH_RESOURCE_H
#define WATCH_RESOURCE_H

#include "client/discovery.h"
#include "k8s/kinds.h"

/* How much the later stages depend on a watch. */
enum need {
    NEED_ALWAYS,    /* they decide nothing without it */
    NEED_IF_ABLE,   /* they wait for its listing, but go on if that keeps failing */
    NEED_ON_DEMAND, /* it runs only where a Service needs it, and only that Service waits */
};

/* Owns its texts. Until discovery has found it, it has no kind_name, perhaps no api_version, and
 * its name is as it was typed. */
struct resource {
    char *api_version, *name, *kind_name;
    enum kind kind;
    char *namespace, *selector, *field_selector; /* NULL if not limited */
    enum need need;
    bool may_be_absent; /* dropped if the server has no such resource */
};

/* Limits from the command line, each of which may be NULL. */
struct watch_scope {
    const char *namespaces; /* separated by commas */
    const char *selector, *field_selector;
    enum need need;
    bool may_be_absent;
};

struct resources {
    struct resource *items;
    size_t count;
};

/* Reads names with commas between them, and ?KEY=VALUE&... if it follows. A name is NAME,
 * NAME.[VERSION.]GROUP, [GROUP/]VERSION/NAME or "memory". Adds one resource for each namespace. */
bool resources_add(struct resources *list, const char *argument, struct watch_scope scope,
                   struct error *err);

/* Gives the resource "memory" its namespace, if the list has it. */
void resources_place_memory(struct resources *list, const char *namespace);

void resource_discovered(struct resource *resource, const char *api_version,
                         const struct discovered *found);

void resources_drop(struct resources *list, size_t at);

/* Drops each resource whose objects another resource also covers. */
void resources_drop_repeats(struct resources *list);

/* Whether any is watched on demand. */
bool resources_have_demand(const struct resources *list);

/* What to watch when a Service needs the kind in the namespace. NULL if nothing is on demand there,
 * or if it is watched anyway. */
const struct resource *resources_find_on_demand(const struct resources *list, enum kind kind,
                                                const char *namespace);

/* Adds the collection's path, "?" and the selectors. More parameters can follow directly. */
void resource_add_path(const struct resource *resource, struct buf *path);

/* Adds the members that describe the resource in a record. */
void resource_put(const struct resource *resource, struct buf *out);

/* "pods" or "pods in shop", in scratch. */
const char *resource_title(const struct resource *resource);

#endif
