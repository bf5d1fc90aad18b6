#include "k8s/object.h"

#include <ctype.h>

#include "base/mem.h"
#include "json/scan.h"

static const char *text_of(struct span value)
{
    const char *text = json_decode(value);

    return text ? text : "";
}

static void read_metadata(struct scan *s, struct identity *id)
{
    struct span key;

    id->metadata.p = s->p;
    scan_enter(s, '{');
    while (scan_member(s, &key)) {
        const struct span value = scan_value(s);

        if (span_is(key, "name"))
            id->name = text_of(value);
        else if (span_is(key, "namespace"))
            id->namespace = text_of(value);
        else if (span_is(key, "uid"))
            id->uid = text_of(value);
        else if (span_is(key, "resourceVersion"))
            id->resource_version = text_of(value);
    }
    id->metadata.len = (size_t)(s->p - id->metadata.p);
}

/* The server's own rule for a name in a path. */
static bool is_segment(const char *text)
{
    return !strpbrk(text, "/%") && strcmp(text, ".") != 0 && strcmp(text, "..") != 0;
}

static bool is_api_version(const char *text)
{
    const char *slash = strchr(text, '/');

    if (!slash)
        return *text && is_segment(text);
    return isalnum((unsigned char)text[0]) && slash[1] && is_segment(slash + 1);
}

bool object_identify(struct span object, struct identity *id, struct error *err)
{
    struct scan s = scan_on(object);
    struct span key;

    *id = (struct identity){ KIND_OTHER, "", "", "", "", "", "", { 0 } };
    scan_enter(&s, '{');
    while (!(*id->api_version && *id->kind_name && id->metadata.p) && scan_member(&s, &key)) {
        if (span_is(key, "apiVersion"))
            id->api_version = text_of(scan_value(&s));
        else if (span_is(key, "kind"))
            id->kind_name = text_of(scan_value(&s));
        else if (span_is(key, "metadata") && scan_peek(&s) == '{')
            read_metadata(&s, id);
        else
            scan_value(&s);
    }
    id->kind = kind_of(id->api_version, id->kind_name);
    if (id->kind != KIND_OTHER && !kinds[id->kind].namespaced)
        id->namespace = "";
    else if (id->kind != KIND_OTHER && !*id->namespace)
        id->namespace = "default";
    if (!*id->kind_name || !is_segment(id->kind_name) || !is_api_version(id->api_version))
        return error_set(err, "the object has no valid apiVersion and kind");
    if (!*id->name)
        return error_set(err, "the %s has no metadata.name", id->kind_name);
    if (!is_segment(id->name) || !is_segment(id->namespace))
        return error_set(err, "%s: a name cannot be . or .., or hold / or %%", object_title(id));
    return true;
}

enum kind object_kind(struct span object)
{
    return kind_of(json_decode(span_member(object, "apiVersion")),
                   json_decode(span_member(object, "kind")));
}

char *object_key(const struct identity *id)
{
    const char *const parts[] = { id->api_version, id->kind_name, id->namespace, id->name };
    size_t size = 0;
    char *key, *p;

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        size += strlen(parts[i]) + 1;
    key = p = scratch_alloc(size);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        p = stpcpy(p, parts[i]);
        *p++ = '/';
    }
    p[-1] = '\0';
    return key;
}

const char *object_title(const struct identity *id)
{
    return scratch_printf("%s %s%s%s", id->kind_name, id->namespace, *id->namespace ? "/" : "",
                          id->name);
}

void object_put_reference(struct buf *b, const char *key, const struct identity *id)
{
    json_open(b, key, '{');
    json_put_string(b, "apiVersion", id->api_version);
    json_put_string(b, "kind", id->kind_name);
    json_open(b, "metadata", '{');
    json_put_string(b, "name", id->name);
    json_put_string(b, "namespace", *id->namespace ? id->namespace : NULL);
    json_put_string(b, "uid", id->uid && *id->uid ? id->uid : NULL);
    json_close(b, '}');
    json_close(b, '}');
}

struct identity object_named(enum kind kind, const char *namespace, const char *name,
                             const char *uid)
{
    return (struct identity){ .kind = kind,
                              .api_version = kinds[kind].api_version,
                              .kind_name = kinds[kind].name,
                              .namespace = namespace,
                              .name = name,
                              .uid = uid ? uid : "",
                              .resource_version = "" };
}

const cJSON *object_ready_condition(const cJSON *status)
{
    const cJSON *conditions = json_array(status, "conditions"), *condition;

    cJSON_ArrayForEach(condition, conditions)
        if (text_equal(json_string(condition, "type"), "Ready"))
            return condition;
    return NULL;
}

bool object_is_ready(const cJSON *object)
{
    return text_equal(json_string(object_ready_condition(json_get(object, "status")), "status"),
                      "True");
}

const cJSON *object_controller(const cJSON *metadata)
{
    const cJSON *owners = json_array(metadata, "ownerReferences"), *owner;

    cJSON_ArrayForEach(owner, owners)
        if (json_tristate(owner, "controller") == TRI_TRUE)
            return owner;
    return NULL;
}
