#include "resource.h"

#include "mem.h"

static char *copy_filled(const char *text)
{
    return text && *text ? xstrdup(text) : NULL;
}

static bool read_limits(char *query, struct scope *scope, struct error *err)
{
    for (char *pair; (pair = strsep(&query, "&"));) {
        const char *key = strsep(&pair, "=");

        if (pair && strcmp(key, "namespace") == 0)
            scope->namespaces = pair;
        else if (pair && strcmp(key, "selector") == 0)
            scope->selector = pair;
        else if (pair && strcmp(key, "field-selector") == 0)
            scope->field_selector = pair;
        else
            return error_set(err, "after ? comes namespace=, selector= or field-selector=");
    }
    return true;
}

static bool read_name(char *text, struct resource *resource, struct error *err)
{
    char *slash = strrchr(text, '/');

    resource->kind = kind_by_resource(slash ? slash + 1 : text);
    if (slash) {
        *slash = '\0';
        resource->api_version = text;
        resource->name = slash + 1;
        if (!text_equal(kinds[resource->kind].api_version, text))
            resource->kind = KIND_OTHER;
    }
    if (resource->kind != KIND_OTHER || (slash && *text && slash[1]))
        return true;
    return error_set(err,
                     "not a known resource; name it as GROUP/VERSION/RESOURCE, or v1/RESOURCE");
}

static bool has_twin(const struct resources *list, const struct resource *new)
{
    for (const struct resource *old = list->items; old && old < list->items + list->count; old++)
        if (text_equal(old->api_version, new->api_version) && text_equal(old->name, new->name) &&
            text_equal(old->namespace, new->namespace) &&
            text_equal(old->selector, new->selector) &&
            text_equal(old->field_selector, new->field_selector))
            return true;
    return false;
}

static void add(struct resources *list, const struct resource *named, const char *namespace,
                struct scope scope)
{
    const struct kind_info *known = named->kind == KIND_OTHER ? NULL : &kinds[named->kind];
    struct resource resource = {
        .api_version = xstrdup(known ? known->api_version : named->api_version),
        .name = xstrdup(known ? known->resource : named->name),
        .kind_name = xstrdup(known ? known->name : NULL),
        .kind = named->kind,
        .namespace = known && !known->namespaced ? NULL : copy_filled(namespace),
        .selector = copy_filled(scope.selector),
        .field_selector = copy_filled(scope.field_selector),
    };

    if (has_twin(list, &resource)) {
        char *const texts[] = { resource.api_version, resource.name,     resource.kind_name,
                                resource.namespace,   resource.selector, resource.field_selector };

        for (size_t i = 0; i < COUNT_OF(texts); i++)
            free(texts[i]);
        return;
    }
    list->items = xreallocarray(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = resource;
}

static bool is_namespace(const char *text)
{
    return *text && strlen(text) <= 63 &&
           !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

bool resources_add(struct resources *list, const char *argument, struct scope scope,
                   struct error *err)
{
    char *query = scratch_printf("%s", argument), *name = strsep(&query, "?"), *namespaces;
    struct resource named = { 0 };

    if (!read_name(name, &named, err) || !read_limits(query, &scope, err))
        return error_wrap(err, "%s", argument);
    if (!scope.namespaces || !*scope.namespaces) {
        add(list, &named, NULL, scope);
        return true;
    }
    namespaces = scratch_printf("%s", scope.namespaces);
    for (const char *namespace; (namespace = strsep(&namespaces, ","));) {
        if (!is_namespace(namespace))
            return error_set(err, "\"%s\" cannot be the name of a namespace", namespace);
        add(list, &named, namespace, scope);
    }
    return true;
}

void resource_discovered(struct resource *resource, const struct discovered *found)
{
    text_replace(&resource->name, found->resource);
    text_replace(&resource->kind_name, found->kind);
    if (!found->namespaced)
        text_replace(&resource->namespace, NULL);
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
