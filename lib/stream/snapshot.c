#include "stream/snapshot.h"

#include "json/scan.h"

struct line *line_new(struct span record)
{
    struct line *line = xmalloc(sizeof *line + record.len + 1);

    atomic_init(&line->users, 1);
    line->len = record.len + 1;
    memcpy(line->text, record.p, record.len);
    line->text[record.len] = '\n';
    return line;
}

struct line *line_hold(struct line *line)
{
    line->users++;
    return line;
}

void line_drop(struct line *line)
{
    if (line && --line->users == 0)
        free(line);
}

struct record line_record(const struct line *line)
{
    struct record record;
    struct error err;

    record_parse((struct span){ line->text, line->len - 1 }, &record, &err);
    return record;
}

static struct snapshot_entry *find(const struct snapshot *snapshot, enum entry_kind kind,
                                   const char *key)
{
    struct snapshot_entry *entry;

    HASH_FIND_STR(snapshot->entries[kind], key, entry);
    return entry;
}

static void drop_line(struct snapshot *snapshot, struct snapshot_entry *entry)
{
    snapshot->bytes -= entry->line ? entry->line->len : 0;
    line_drop(entry->line);
    entry->line = NULL;
}

void snapshot_remove(struct snapshot *snapshot, enum entry_kind kind, struct snapshot_entry *entry)
{
    if (!entry)
        return;
    HASH_DEL(snapshot->entries[kind], entry);
    drop_line(snapshot, entry);
    free(entry);
}

/* A record, and perhaps a line that already has its bytes. */
struct entry_source {
    const struct record *record;
    struct line *line;
};

static struct line *line_of(struct entry_source source)
{
    return source.line ? line_hold(source.line) : line_new(source.record->line);
}

static void keep(struct snapshot *snapshot, enum entry_kind kind, const char *key,
                 struct entry_source source)
{
    struct snapshot_entry *entry = find(snapshot, kind, key);

    if (entry) {
        drop_line(snapshot, entry);
    } else {
        entry = xcalloc(1, sizeof *entry + strlen(key) + 1);
        stpcpy(entry->key, key);
        TABLE_ADD(snapshot->entries[kind], entry->key, entry);
    }
    entry->type = source.record->type;
    entry->generation = snapshot->generation;
    if (kind == ENTRY_SEEN && snapshot->is_brief)
        return;
    entry->line = line_of(source);
    snapshot->bytes += entry->line->len;
}

static void drop_want(struct snapshot *snapshot, const char *key)
{
    snapshot_remove(snapshot, ENTRY_WANT, find(snapshot, ENTRY_WANT, key));
    snapshot_remove(snapshot, ENTRY_RESULT, find(snapshot, ENTRY_RESULT, key));
}

/* No REMOVE announces that an ephemeral object is withdrawn: only the write's result tells. */
static bool withdraws(const struct record *result, const struct snapshot_entry *want)
{
    return span_is(span_member(result->line, "action"), "\"delete\"") &&
           span_is(span_member(result->line, "outcome"), "\"ok\"") &&
           span_is(span_member(line_record(want->line).line, "ephemeral"), "true");
}

static void update_object_entry(struct snapshot *snapshot, const char *key,
                                struct entry_source source)
{
    const struct snapshot_entry *want = find(snapshot, ENTRY_WANT, key);

    switch (source.record->type) {
    case RECORD_DELETED:
        snapshot_remove(snapshot, ENTRY_SEEN, find(snapshot, ENTRY_SEEN, key));
        if (want && want->type != RECORD_APPLY)
            drop_want(snapshot, key);
        break;
    case RECORD_RESULT:
        if (want && withdraws(source.record, want))
            drop_want(snapshot, key);
        else if (want)
            keep(snapshot, ENTRY_RESULT, key, source);
        break;
    case RECORD_REMOVE:
    case RECORD_RELEASE:
        drop_want(snapshot, key);
        if (source.record->type == RECORD_REMOVE && find(snapshot, ENTRY_SEEN, key))
            keep(snapshot, ENTRY_WANT, key, source);
        break;
    default:
        keep(snapshot, record_is_seen(source.record) ? ENTRY_SEEN : ENTRY_WANT, key, source);
    }
}

/* For a record with no object. The entry's key is made of the members that say what the record is
 * about. */
static void update_status_entry(struct snapshot *snapshot, enum entry_kind kind,
                                struct entry_source source)
{
    static const char *const names[ENTRY_KINDS][6] = {
        [ENTRY_GAP] = { "apiVersion", "kind", "namespace", "selector", "fieldSelector" },
        [ENTRY_DNS] = { "namespace", "service", "name" },
        [ENTRY_VERDICT] = { "namespace", "service", "address", "port", "uid" },
        [ENTRY_STATUS] = { "namespace", "service" },
    };
    const struct members members = members_of(source.record->line);
    struct buf key = { 0 };

    for (const char *const *name = names[kind]; *name; name++) {
        buf_add_span(&key, members_find(members, span_of(*name)));
        buf_add_char(&key, ',');
    }
    if (source.record->type == RECORD_RESUMED ||
        span_is(members_find(members, span_of("state")), "\"gone\""))
        snapshot_remove(snapshot, kind, find(snapshot, kind, key.p));
    else
        keep(snapshot, kind, key.p, source);
    buf_free(&key);
}

static void replace(struct line **slot, struct entry_source source)
{
    line_drop(*slot);
    *slot = line_of(source);
}

void snapshot_update(struct snapshot *snapshot, const struct record *record, struct line *line)
{
    const struct entry_source source = { record, line };
    const enum record_type type = record->type;
    struct identity id;
    struct error err;

    if (type == RECORD_START || type == RECORD_SYNCED)
        replace(type == RECORD_START ? &snapshot->start : &snapshot->synced, source);
    stream_state_update(&snapshot->stream, record);
    if (type == RECORD_GAP || type == RECORD_RESUMED)
        update_status_entry(snapshot, ENTRY_GAP, source);
    else if (type == RECORD_VERDICT || type == RECORD_DNS)
        update_status_entry(snapshot, type == RECORD_DNS ? ENTRY_DNS : ENTRY_VERDICT, source);
    else if (type == RECORD_STATUS)
        update_status_entry(snapshot, ENTRY_STATUS, source);
    else if ((record_is_seen(record) || record_is_want(record) || type == RECORD_RESULT) &&
             object_identify(record->object, &id, &err))
        update_object_entry(snapshot, object_key(&id), source);
}

/* Takes the last part off an object's key. */
static const char *cut_part(char *key)
{
    char *slash = strrchr(key, '/');

    *slash = '\0';
    return slash + 1;
}

struct identity snapshot_entry_identity(const struct snapshot_entry *entry)
{
    char *key = scratch_copy(entry->key, strlen(entry->key));
    struct identity id = { .api_version = key, .uid = "", .resource_version = "" };

    id.name = cut_part(key);
    id.namespace = cut_part(key);
    id.kind_name = cut_part(key);
    id.kind = kind_of(id.api_version, id.kind_name);
    return id;
}

void snapshot_drop_stale_dns(struct snapshot *snapshot)
{
    struct snapshot_entry *entry, *next;

    HASH_ITER(hh, snapshot->entries[ENTRY_DNS], entry, next) {
        const struct scratch_mark mark = scratch_mark();
        const cJSON *json = json_tree((struct span){ entry->line->text, entry->line->len - 1 });
        const struct identity id = object_named(KIND_SERVICE, json_text(json, "namespace"),
                                                json_text(json, "service"), NULL);

        if (!find(snapshot, ENTRY_SEEN, object_key(&id)))
            snapshot_remove(snapshot, ENTRY_DNS, entry);
        scratch_release(mark);
    }
}

void snapshot_free(struct snapshot *snapshot)
{
    for (enum entry_kind kind = ENTRY_SEEN; kind < ENTRY_KINDS; kind++)
        while (snapshot->entries[kind])
            snapshot_remove(snapshot, kind, snapshot->entries[kind]);
    line_drop(snapshot->start);
    line_drop(snapshot->synced);
    *snapshot = (struct snapshot){ 0 };
}
