#include "view.h"

#include "table.h"
#include "trim.h"

struct told {
    uint64_t hash;    /* of the object as printed */
    unsigned listing; /* the last one that had it */
    char key[];       /* "namespace/name", then the uid */
};

/* An object ready to print. */
struct sighting {
    struct span object;
    bool whole;
    struct identity id;
};

static const char *uid_of(const struct told *told)
{
    return told->key + strlen(told->key) + 1;
}

static struct told *find(const struct view *view, const struct identity *id)
{
    const char *key = table_key(id->namespace, id->name);
    const uint64_t hash = hash_text(0, key);
    struct told *told;

    for (size_t at = 0; (told = index_find(&view->told, hash, &at));)
        if (strcmp(told->key, key) == 0)
            break;
    return told;
}

static void forget(struct view *view, struct told *told)
{
    index_remove(&view->told, hash_text(0, told->key), told);
    free(told);
}

static void print(const struct view *view, enum record_type type, const struct sighting *seen)
{
    record_open_now(view->out, type);
    if (!seen->whole)
        json_put_bool(view->out, "trimmed", true);
    json_put_raw(view->out, "object", seen->object);
    record_close(view->out);
}

/* Of an object that went while nobody watched, only the identity is left. */
static void tell_missed_deletion(struct view *view, struct told *told)
{
    const char *name = strchr(told->key, '/') + 1;
    struct buf *out = view->out;

    record_open_now(out, RECORD_DELETED);
    json_put_bool(out, "trimmed", true);
    object_put_reference(out, "object",
                         &(struct identity){
                             .api_version = view->resource->api_version,
                             .kind_name = view->resource->kind_name,
                             .namespace = scratch_copy(told->key, (size_t)(name - told->key) - 1),
                             .name = name,
                             .uid = uid_of(told),
                         });
    record_close(out);
    forget(view, told);
}

/* Told is what find gives for it. */
static void tell_present(struct view *view, const struct sighting *seen, struct told *told)
{
    if (told && strcmp(uid_of(told), seen->id.uid) != 0) {
        tell_missed_deletion(view, told);
        told = NULL;
    }
    print(view, told ? RECORD_MODIFIED : RECORD_ADDED, seen);
    if (!told) {
        const char *key = table_key(seen->id.namespace, seen->id.name);

        told = xmalloc(sizeof *told + strlen(key) + strlen(seen->id.uid) + 2);
        stpcpy(stpcpy(told->key, key) + 1, seen->id.uid);
        index_add(&view->told, hash_text(0, key), told);
    }
    told->hash = hash_bytes(0, seen->object.p, seen->object.len);
    told->listing = view->listing;
}

static bool sight(struct view *view, struct scan *s, struct sighting *seen, struct error *err)
{
    const struct resource *resource = view->resource;
    const struct trim trim = { resource->api_version, resource->kind_name,
                               view->raw ? fields_raw : fields_of(resource->kind) };

    buf_cut(&view->object, 0);
    seen->whole = trim_object(s, &trim, &view->object);
    seen->object = buf_span(&view->object);
    if (s->problem)
        return error_set(err, "%s", s->problem);
    return object_identify(seen->object, &seen->id, err);
}

void view_begin_listing(struct view *view, bool holds_back)
{
    view->listing++;
    view->taken = 0;
    view->holds_back = holds_back;
    buf_free(&view->held);
}

bool view_take_listed(struct view *view, struct scan *s, struct error *err)
{
    struct sighting seen;
    struct told *told;

    if (!sight(view, s, &seen, err))
        return false;
    view->taken++;
    told = find(view, &seen.id);
    if (told && told->hash == hash_bytes(0, seen.object.p, seen.object.len)) {
        told->listing = view->listing;
    } else if (view->holds_back) {
        buf_add_char(&view->held, seen.whole ? 'w' : 't');
        buf_append(&view->held, seen.object.p, seen.object.len + 1);
    } else {
        tell_present(view, &seen, told);
    }
    return true;
}

static int by_key(const void *left, const void *right)
{
    return strcmp((*(struct told *const *)left)->key, (*(struct told *const *)right)->key);
}

static void tell_unlisted(struct view *view)
{
    struct told **gone = xcalloc(view->told.count, sizeof(struct told *)), *told;
    size_t count = 0;

    for (size_t at = 0; (told = index_next(&view->told, &at));)
        if (told->listing != view->listing)
            gone[count++] = told;
    qsort(gone, count, sizeof(struct told *), by_key);
    for (size_t i = 0; i < count; i++)
        tell_missed_deletion(view, gone[i]);
    free(gone);
}

void view_end_listing(struct view *view)
{
    struct error err;

    for (size_t at = 0; at < view->held.len;) {
        const struct scratch_mark mark = scratch_mark();
        struct sighting seen = { span_of(view->held.p + at + 1), view->held.p[at] == 'w', { 0 } };

        object_identify(seen.object, &seen.id, &err);
        tell_present(view, &seen, find(view, &seen.id));
        at += seen.object.len + 2;
        scratch_release(mark);
    }
    buf_free(&view->held);
    tell_unlisted(view);
}

static enum watch_step take_error(const cJSON *status, struct error *err)
{
    const int code = (int)json_int(status, "code", 0);

    error_set(err, "error %d: %s", code, json_text(status, "message"));
    return code == 410 || code == 504 ? WATCH_EXPIRED : WATCH_FAILED;
}

static bool take_change(struct view *view, struct span line, bool deleted, struct error *err)
{
    struct scan s = scan_on(line);
    struct sighting seen = { 0 };
    struct told *told;
    struct span key;

    scan_enter(&s, '{');
    while (scan_member(&s, &key)) {
        if (!span_is(key, "object"))
            scan_value(&s);
        else if (!sight(view, &s, &seen, err))
            return false;
    }
    if (!scan_finish(&s) || !seen.object.p)
        return error_set(err, "%s", s.problem ? s.problem : "it has no object");
    text_replace(&view->resource_version, seen.id.resource_version);
    told = find(view, &seen.id);
    if (!deleted) {
        tell_present(view, &seen, told);
        return true;
    }
    print(view, RECORD_DELETED, &seen);
    if (told)
        forget(view, told);
    return true;
}

enum watch_step view_take_event(struct view *view, struct span line, struct error *err)
{
    const struct span type = span_unquote(span_member(line, "type"));
    const bool deleted = span_is(type, "DELETED");
    const char *bookmark;

    if (deleted || span_is(type, "ADDED") || span_is(type, "MODIFIED")) {
        if (take_change(view, line, deleted, err))
            return WATCH_GOES_ON;
        error_wrap(err, "a watch event is malformed");
        return WATCH_EXPIRED; /* resuming would meet it again */
    }
    if (span_is(type, "ERROR"))
        return take_error(json_tree(span_member(line, "object")), err);
    bookmark = json_filled(json_at(json_parse(line, NULL), "object.metadata"), "resourceVersion");
    if (!span_is(type, "BOOKMARK") || !bookmark) {
        error_set(err, "the watch sent something that is not an event");
        return WATCH_EXPIRED;
    }
    text_replace(&view->resource_version, bookmark);
    return WATCH_GOES_ON;
}

void view_free(struct view *view)
{
    struct told *told;

    for (size_t at = 0; (told = index_next(&view->told, &at));)
        free(told);
    index_clear(&view->told);
    free(view->resource_version);
    buf_free(&view->held);
    buf_free(&view->object);
}
