#include "watch/resource.h"

#include <ctype.h>

#include "base/mem.h"
#include "k8s/labels.h"
#include "k8s/validate.h"
#include "watch/demand.h"

static char *copy_filled(const char *text)
{
    return text && *text ? xstrdup(text) : NULL;
}

static const char *both(const char *selector, const char *other)
{
    if (!selector || !*selector)
        return other;
    return *other ? scratch_printf("%s,%s", selector, other) : selector;
}

static bool read_limits(char *query, struct watch_scope *scope, struct error *err)
{
    for (char *pair; (pair = strsep(&query, "&"));) {
        const char *key = strsep(&pair, "=");

        if (pair && strcmp(key, "namespace") == 0)
            scope->namespaces = pair;
        else if (pair && strcmp(key, "selector") == 0)
            scope->selector = both(scope->selector, pair);
        else if (pair && strcmp(key, "field-selector") == 0)
            scope->field_selector = both(scope->field_selector, pair);
        else if (!pair && strcmp(key, "on-demand") == 0)
            scope->need = NEED_ON_DEMAND;
        else if (!pair && strcmp(key, "optional") == 0)
            scope->may_be_absent = true;
        else
            return error_set(err, "after ? comes namespace=, selector= or field-selector=, "
                                  "or on-demand or optional");
    }
    return true;
}

/* The texts in "named" point into "text". */
static bool read_name(char *text, struct resource *named, struct error *err)
{
    char *slash = strrchr(text, '/');
    const char *version;

    *named = (struct resource){ .name = slash ? slash + 1 : text };
    named->kind = kind_by_resource(named->name);
    if (!*named->name)
        return error_set(err, "the name of a resource is missing");
    if (!slash)
        return true;
    *slash = '\0';
    named->api_version = text;
    if (!text_equal(kinds[named->kind].api_version, text))
        named->kind = KIND_OTHER;
    version = strchr(text, '/') ? strchr(text, '/') + 1 : text;
    if (version[0] == 'v' && isdigit((unsigned char)version[1]) && !strchr(version, '/'))
        return true;
    return error_set(err,
                     "write NAME, NAME.GROUP or GROUP/VERSION/NAME; for one object, add "
                     "--field-selector metadata.name=%s",
                     named->name);
}

static void add(struct resources *list, const struct resource *named, const char *namespace,
                struct watch_scope scope)
{
    const struct kind_info *known = named->kind == KIND_OTHER ? NULL : &kinds[named->kind];

    list->items = xreallocarray(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (struct resource){
        .api_version = xstrdup(known ? known->api_version : named->api_version),
        .name = xstrdup(known ? known->resource : named->name),
        .kind_name = xstrdup(known ? known->name : NULL),
        .kind = named->kind,
        .namespace = known && !known->namespaced ? NULL : copy_filled(namespace),
        .selector = copy_filled(scope.selector),
        .field_selector = copy_filled(scope.field_selector),
        .need = scope.need,
        .may_be_absent = scope.may_be_absent,
    };
}

static bool add_in_each_namespace(struct resources *list, const struct resource *named,
                                  struct watch_scope scope, struct error *err)
{
    const size_t count_before = list->count;
    char *rest;

    if (!scope.namespaces || !*scope.namespaces) {
        add(list, named, NULL, scope);
        return true;
    }
    rest = scratch_printf("%s", scope.namespaces);
    for (const char *namespace; (namespace = strsep(&rest, ", \t\r\n"));) {
        if (*namespace && !dns_label_valid(namespace))
            return error_set(err, "\"%s\" cannot be the name of a namespace", namespace);
        if (*namespace)
            add(list, named, namespace, scope);
    }
    return list->count > count_before ||
           error_set(err, "\"%s\" names no namespace", scope.namespaces);
}

/* These Leases are in endpipe's own namespace, whichever others are watched. */
static void add_memory(struct resources *list, struct watch_scope scope)
{
    scope.selector = both(scope.selector, LABEL_REMEMBERS);
    scope.need = NEED_IF_ABLE;
    add(list, &(struct resource){ .kind = KIND_LEASE }, NULL, scope);
}

bool resources_add(struct resources *list, const char *argument, struct watch_scope scope,
                   struct error *err)
{
    char *query = scratch_printf("%s", argument), *names = strsep(&query, "?");

    if (!read_limits(query, &scope, err))
        return error_wrap(err, "%s", argument);
    for (char *name; (name = strsep(&names, ","));) {
        struct resource named;

        if (strcmp(name, "memory") == 0) {
            if (query)
                return error_set(err, "%s: memory takes nothing after ?; see --memory-namespace",
                                 argument);
            add_memory(list, scope);
            continue;
        }
        if (!read_name(name, &named, err))
            return error_wrap(err, "%s", argument);
        if (scope.need == NEED_ON_DEMAND && !demand_exists_for(named.kind))
            return error_set(err, "%s: only pods and nodes can be watched on demand", argument);
        if (!add_in_each_namespace(list, &named, scope, err))
            return false;
    }
    return true;
}

void resources_place_memory(struct resources *list, const char *namespace)
{
    for (struct resource *item = list->items; item < list->items + list->count; item++)
        if (item->kind == KIND_LEASE && item->need == NEED_IF_ABLE)
            text_replace(&item->namespace, namespace);
}

void resource_discovered(struct resource *resource, const char *api_version,
                         const struct discovered *found)
{
    text_replace(&resource->api_version, api_version);
    text_replace(&resource->name, found->resource);
    text_replace(&resource->kind_name, found->kind);
    resource->kind = kind_of(resource->api_version, resource->kind_name);
    if (!found->namespaced)
        text_replace(&resource->namespace, NULL);
}

static bool covers(const struct resource *wide, const struct resource *narrow)
{
    return (wide->need == narrow->need ||
            (wide->need == NEED_ALWAYS && narrow->need == NEED_ON_DEMAND)) &&
           text_equal(wide->api_version, narrow->api_version) &&
           text_equal(wide->name, narrow->name) &&
           (!wide->namespace || text_equal(wide->namespace, narrow->namespace)) &&
           (!wide->selector || text_equal(wide->selector, narrow->selector)) &&
           (!wide->field_selector || text_equal(wide->field_selector, narrow->field_selector));
}

void resources_drop(struct resources *list, size_t at)
{
    struct resource *gone = &list->items[at];
    char *const texts[] = { gone->api_version, gone->name,     gone->kind_name,
                            gone->namespace,   gone->selector, gone->field_selector };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    memmove(gone, gone + 1, (--list->count - at) * sizeof *gone);
}

/* With both watches running, an object that left the narrower one would be printed as deleted,
 * although the wider one still has it. */
void resources_drop_repeats(struct resources *list)
{
    for (size_t narrow = list->count; narrow-- > 0;) {
        for (size_t wide = 0; wide < list->count; wide++) {
            if (wide != narrow && covers(&list->items[wide], &list->items[narrow])) {
                resources_drop(list, narrow);
                break;
            }
        }
    }
}

bool resources_have_demand(const struct resources *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].need == NEED_ON_DEMAND)
            return true;
    return false;
}

const struct resource *resources_find_on_demand(const struct resources *list, enum kind kind,
                                                const char *namespace)
{
    const struct resource *found = NULL;

    for (const struct resource *item = list->items; item < list->items + list->count; item++) {
        if (item->kind != kind || (item->namespace && !text_equal(item->namespace, namespace)))
            continue;
        if (item->need == NEED_ON_DEMAND)
            found = item;
        else if (!item->selector && !item->field_selector)
            return NULL;
    }
    return found;
}

static void add_parameter(struct buf *path, const char *key, const char *value)
{
    if (!value)
        return;
    buf_printf(path, "%s=", key);
    buf_add_url(path, value);
    buf_add_char(path, '&');
}

void resource_add_path(const struct resource *resource, struct buf *path)
{
    path_add_collection(path, resource->api_version, resource->name, resource->namespace);
    buf_add_char(path, '?');
    add_parameter(path, "labelSelector", resource->selector);
    add_parameter(path, "fieldSelector", resource->field_selector);
}

void resource_put(const struct resource *resource, struct buf *out)
{
    json_put_string(out, "apiVersion", resource->api_version);
    json_put_string(out, "kind", resource->kind_name);
    json_put_string(out, "resource", resource->name);
    json_put_string(out, "namespace", resource->namespace);
    json_put_string(out, "selector", resource->selector);
    json_put_string(out, "fieldSelector", resource->field_selector);
}

const char *resource_title(const struct resource *resource)
{
    if (!resource->namespace)
        return resource->name;
    return scratch_printf("%s in %s", resource->name, resource->namespace);
}
