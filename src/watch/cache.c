#include "watch/cache.h"

#include "base/hash.h"
#include "watch/protobuf.h"
#include "json/filter.h"

struct emitted {
    uint64_t hash;    /* of the object as printed */
    unsigned listing; /* the number of the last listing that had the object */
    char key[];       /* "namespace/name", then the uid */
};

/* An object ready to print. */
struct trimmed_object {
    struct span object;
    bool whole;
    struct identity id;
};

static const char *uid_of(const struct emitted *emitted)
{
    return emitted->key + strlen(emitted->key) + 1;
}

static struct emitted *find(const struct cache *cache, const struct identity *id)
{
    const char *key = table_key(id->namespace, id->name);
    const uint64_t hash = hash_text(0, key);
    struct emitted *emitted;

    for (size_t at = 0; (emitted = hashset_find(&cache->emitted, hash, &at));)
        if (strcmp(emitted->key, key) == 0)
            break;
    return emitted;
}

static void forget(struct cache *cache, struct emitted *emitted)
{
    hashset_remove(&cache->emitted, hash_text(0, emitted->key), emitted);
    free(emitted);
}

static void print(const struct cache *cache, enum record_type type,
                  const struct trimmed_object *seen)
{
    if (cache->will_print)
        cache->will_print(&seen->id, type == RECORD_DELETED ? (struct span){ 0 } : seen->object);
    record_open_now(cache->out, type);
    if (!seen->whole)
        json_put_bool(cache->out, "trimmed", true);
    json_put_raw(cache->out, "object", seen->object);
    record_close(cache->out);
}

/* Prints DELETED for an object that went while the watch was down. Only its identity is known. */
static void print_missed_deletion(struct cache *cache, struct emitted *emitted)
{
    const char *name = strchr(emitted->key, '/') + 1;
    const struct identity id = {
        .kind = cache->resource->kind,
        .api_version = cache->resource->api_version,
        .kind_name = cache->resource->kind_name,
        .namespace = scratch_copy(emitted->key, (size_t)(name - emitted->key) - 1),
        .name = name,
        .uid = uid_of(emitted),
    };
    struct buf *out = cache->out;

    if (cache->will_print)
        cache->will_print(&id, (struct span){ 0 });
    record_open_now(out, RECORD_DELETED);
    json_put_bool(out, "trimmed", true);
    object_put_reference(out, "object", &id);
    record_close(out);
    forget(cache, emitted);
}

/* Prints ADDED or MODIFIED. "emitted" is the result of find for this object. */
static void print_present(struct cache *cache, const struct trimmed_object *seen,
                          struct emitted *emitted)
{
    if (emitted && strcmp(uid_of(emitted), seen->id.uid) != 0) {
        print_missed_deletion(cache, emitted);
        emitted = NULL;
    }
    print(cache, emitted ? RECORD_MODIFIED : RECORD_ADDED, seen);
    if (!emitted) {
        const char *key = table_key(seen->id.namespace, seen->id.name);

        emitted = xmalloc(sizeof *emitted + strlen(key) + strlen(seen->id.uid) + 2);
        stpcpy(stpcpy(emitted->key, key) + 1, seen->id.uid);
        hashset_add(&cache->emitted, hash_text(0, key), emitted);
    }
    emitted->hash = hash_bytes(0, seen->object.p, seen->object.len);
    emitted->listing = cache->listing;
}

static const struct field *fields_to_keep(const struct cache *cache)
{
    const struct resource *resource = cache->resource;

    if (cache->raw)
        return fields_raw;
    if (text_equal(resource->api_version, "v1") && text_equal(resource->name, "secrets"))
        return fields_of_secret();
    return fields_in_detail(resource->kind, resource->kind_name, cache->detail);
}

static bool trim_object(struct cache *cache, struct scan *s, struct trimmed_object *seen,
                        struct error *err)
{
    const struct resource *resource = cache->resource;
    const struct filter trim = { resource->api_version, resource->kind_name,
                                 fields_to_keep(cache) };

    buf_cut(&cache->object, 0);
    seen->whole = filter_object(s, &trim, &cache->object);
    seen->object = buf_span(&cache->object);
    if (s->problem)
        return error_set(err, "%s", s->problem);
    return object_identify(seen->object, &seen->id, err);
}

bool cache_takes_protobuf(const struct cache *cache)
{
    return cache->resource->kind == KIND_POD && !cache->raw && cache->detail == DETAIL_PLAIN;
}

static bool is_overtaken(const struct cache *cache, const char *key)
{
    const char *found;

    for (size_t at = 0; (found = hashset_find(&cache->overtaken, hash_text(0, key), &at));)
        if (strcmp(found, key) == 0)
            return true;
    return false;
}

void cache_drop_listing(struct cache *cache)
{
    char *key;

    for (size_t at = 0; (key = hashset_next(&cache->overtaken, &at));)
        free(key);
    hashset_clear(&cache->overtaken);
    buf_free(&cache->held);
    cache->holds_back = false;
}

void cache_begin_listing(struct cache *cache, bool holds_back)
{
    cache_drop_listing(cache);
    cache->listing++;
    cache->taken = 0;
    cache->holds_back = holds_back;
}

static void take_listed(struct cache *cache, const struct trimmed_object *seen)
{
    struct emitted *emitted = find(cache, &seen->id);

    cache->taken++;
    if (emitted && emitted->hash == hash_bytes(0, seen->object.p, seen->object.len)) {
        emitted->listing = cache->listing;
    } else if (cache->holds_back) {
        buf_add_char(&cache->held, seen->whole ? 'w' : 't');
        buf_append(&cache->held, seen->object.p, seen->object.len + 1);
    } else {
        print_present(cache, seen, emitted);
    }
}

bool cache_add_listed(struct cache *cache, struct scan *s, struct error *err)
{
    struct trimmed_object seen;

    if (!trim_object(cache, s, &seen, err))
        return false;
    take_listed(cache, &seen);
    return true;
}

bool cache_add_listed_pod(struct cache *cache, struct span message, struct error *err)
{
    struct trimmed_object seen = { .whole = false };

    buf_cut(&cache->object, 0);
    if (!protobuf_to_json(message, MESSAGE_POD, &cache->object))
        return error_set(err, "a message is corrupt");
    seen.object = buf_span(&cache->object);
    if (!object_identify(seen.object, &seen.id, err))
        return false;
    take_listed(cache, &seen);
    return true;
}

static int by_key(const void *left, const void *right)
{
    return strcmp((*(struct emitted *const *)left)->key, (*(struct emitted *const *)right)->key);
}

static void print_unlisted(struct cache *cache)
{
    struct emitted **gone = xcalloc(cache->emitted.count, sizeof(struct emitted *)), *emitted;
    size_t count = 0;

    for (size_t at = 0; (emitted = hashset_next(&cache->emitted, &at));)
        if (emitted->listing != cache->listing)
            gone[count++] = emitted;
    qsort(gone, count, sizeof(struct emitted *), by_key);
    for (size_t i = 0; i < count; i++)
        print_missed_deletion(cache, gone[i]);
    free(gone);
}

/* Reads the held object at the offset, and moves past it. */
static struct trimmed_object next_held(const struct cache *cache, size_t *at)
{
    struct trimmed_object seen = { span_of(cache->held.p + *at + 1),
                                   cache->held.p[*at] == 'w',
                                   { 0 } };
    struct error err;

    object_identify(seen.object, &seen.id, &err);
    *at += seen.object.len + 2;
    return seen;
}

void cache_end_listing(struct cache *cache)
{
    const struct scratch_mark mark = scratch_mark();

    for (size_t at = 0; at < cache->held.len; scratch_release(mark)) {
        const struct trimmed_object seen = next_held(cache, &at);

        print_present(cache, &seen, find(cache, &seen.id));
    }
    cache_drop_listing(cache);
    print_unlisted(cache);
}

bool cache_listing_is_overtaken(const struct cache *cache)
{
    return cache->overtaken.count > 0;
}

bool cache_listing_agrees(const struct cache *cache)
{
    const struct scratch_mark mark = scratch_mark();
    const struct emitted *emitted;
    bool agrees = true;

    for (size_t at = 0; agrees && at < cache->held.len; scratch_release(mark)) {
        const struct trimmed_object seen = next_held(cache, &at);

        agrees = is_overtaken(cache, table_key(seen.id.namespace, seen.id.name));
    }
    for (size_t at = 0; agrees && (emitted = hashset_next(&cache->emitted, &at));)
        agrees = emitted->listing == cache->listing;
    return agrees;
}

static enum watch_step take_error(const cJSON *status, struct error *err)
{
    const int code = (int)json_int(status, "code", 0);

    error_set(err, "error %d: %s", code, json_text(status, "message"));
    return code == 410 || code == 504 ? WATCH_EXPIRED : WATCH_FAILED;
}

static bool take_change(struct cache *cache, struct span line, bool deleted, struct error *err)
{
    struct scan s = scan_on(line);
    struct trimmed_object seen = { 0 };
    struct emitted *emitted;
    struct span member;
    const char *key;

    scan_enter(&s, '{');
    while (scan_member(&s, &member)) {
        if (!span_is(member, "object"))
            scan_value(&s);
        else if (!trim_object(cache, &s, &seen, err))
            return false;
    }
    if (!scan_finish(&s) || !seen.object.p)
        return error_set(err, "%s", s.problem ? s.problem : "it has no object");
    text_replace(&cache->resource_version, seen.id.resource_version);
    key = table_key(seen.id.namespace, seen.id.name);
    if (cache->holds_back && !is_overtaken(cache, key))
        hashset_add(&cache->overtaken, hash_text(0, key), xstrdup(key));
    emitted = find(cache, &seen.id);
    if (!deleted) {
        print_present(cache, &seen, emitted);
        return true;
    }
    print(cache, RECORD_DELETED, &seen);
    if (emitted)
        forget(cache, emitted);
    return true;
}

enum watch_step cache_apply_event(struct cache *cache, struct span line, struct error *err)
{
    const struct span type = span_unquote(span_member(line, "type"));
    const bool deleted = span_is(type, "DELETED");
    const char *bookmark;

    if (deleted || span_is(type, "ADDED") || span_is(type, "MODIFIED")) {
        if (take_change(cache, line, deleted, err))
            return WATCH_GOES_ON;
        error_wrap(err, "a watch event is malformed");
        return WATCH_EXPIRED; /* a resumed watch would send the same event again */
    }
    if (span_is(type, "ERROR"))
        return take_error(json_tree(span_member(line, "object")), err);
    bookmark = json_filled(json_at(json_parse(line, NULL), "object.metadata"), "resourceVersion");
    if (!span_is(type, "BOOKMARK") || !bookmark) {
        error_set(err, "the watch sent something that is not an event");
        return WATCH_EXPIRED;
    }
    text_replace(&cache->resource_version, bookmark);
    return WATCH_GOES_ON;
}

void cache_free(struct cache *cache)
{
    struct emitted *emitted;

    for (size_t at = 0; (emitted = hashset_next(&cache->emitted, &at));)
        free(emitted);
    hashset_clear(&cache->emitted);
    free(cache->resource_version);
    cache_drop_listing(cache);
    buf_free(&cache->object);
}
