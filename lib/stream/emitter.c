#include "stream/emitter.h"

#include "base/hash.h"
#include "json/scan.h"

struct authorship {
    UT_hash_handle hh;
    const char *author;
    char key[];
};

static struct authorship *find(const struct emitter *emitter, const char *key)
{
    struct authorship *entry;

    HASH_FIND_STR(emitter->authors, key, entry);
    return entry;
}

static void forget(struct emitter *emitter, struct authorship *entry)
{
    if (entry)
        HASH_DEL(emitter->authors, entry);
    free(entry);
}

void emitter_free(struct emitter *emitter)
{
    while (emitter->authors)
        forget(emitter, emitter->authors);
    buf_free(&emitter->held);
}

/* Slices are left out: each job names its own. */
void emitter_track(struct emitter *emitter, const struct record *record, const char *author)
{
    struct authorship *entry;
    struct identity id;
    struct error err;
    const char *key;

    if (!emitter->tracks_authors || !record_is_want(record) ||
        !object_identify(record->object, &id, &err) || id.kind == KIND_SLICE)
        return;
    key = object_key(&id);
    forget(emitter, find(emitter, key));
    if (record->type == RECORD_REMOVE || record->type == RECORD_RELEASE)
        return;
    entry = xmalloc(sizeof *entry + strlen(key) + 1);
    entry->author = author;
    stpcpy(entry->key, key);
    TABLE_ADD(emitter->authors, entry->key, entry);
}

struct buf *emit_begin(struct emitter *emitter, enum record_type type)
{
    emitter->record_start = emitter->out->len;
    emitter->record_type = type;
    record_open(emitter->out, type);
    return emitter->out;
}

void emit_end(struct emitter *emitter)
{
    const struct buf *out = emitter->out;

    record_close(emitter->out);
    if (emitter->tracks_authors) {
        const struct span line = { out->p + emitter->record_start,
                                   out->len - emitter->record_start };

        emitter_track(
            emitter,
            &(struct record){ .type = emitter->record_type, .object = span_member(line, "object") },
            emitter->author);
    }
    emitter->uncommitted = true;
    if (emitter->spill)
        emitter->spill();
}

void emit_remove(struct emitter *emitter, const struct identity *id)
{
    if (!emitter->may_remove)
        return;
    object_put_reference(emit_begin(emitter, RECORD_REMOVE), "object", id);
    emit_end(emitter);
}

void emit_release(struct emitter *emitter, const struct identity *id)
{
    struct authorship *entry = find(emitter, object_key(id));
    struct emitter aside = { .out = &emitter->held }, *to = emitter->holds ? &aside : emitter;

    if (entry && !text_equal(entry->author, emitter->author))
        return;
    forget(emitter, entry);
    object_put_reference(emit_begin(to, RECORD_RELEASE), "object", id);
    emit_end(to);
}

void emitter_hold_releases(struct emitter *emitter, bool holds)
{
    emitter->holds = holds;
    if (holds || emitter->held.len == 0)
        return;
    buf_add_span(emitter->out, buf_span(&emitter->held));
    buf_free(&emitter->held);
    emitter->uncommitted = true;
}

void emit_event(struct emitter *emitter, const struct identity *id, const struct event_text *notice)
{
    struct buf *out = emit_begin(emitter, RECORD_EVENT);

    json_put_string(out, "severity", notice->warning ? "Warning" : "Normal");
    json_put_string(out, "reason", notice->reason);
    json_put_string(out, "message", notice->message);
    object_put_reference(out, "object", id);
    emit_end(emitter);
}

void emit_commit(struct emitter *emitter, struct span time)
{
    json_put_raw(emit_begin(emitter, RECORD_COMMIT), "time", time);
    emit_end(emitter);
    emitter->uncommitted = false;
}
