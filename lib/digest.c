#include "digest.h"

#include "scan.h"

struct line *line_new(struct span record)
{
    struct line *line = xmalloc(sizeof *line + record.len + 1);

    atomic_init(&line->users, 1);
    line->len = record.len + 1;
    *(char *)mempcpy(line->text, record.p, record.len) = '\n';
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

bool record_opens_change(const struct record *record)
{
    return record->type == RECORD_APPLY || record->type == RECORD_PATCH ||
           record->type == RECORD_REMOVE || record->type == RECORD_RELEASE;
}

static struct fact *find(const struct digest *digest, enum fact_sort sort, const char *key)
{
    struct fact *fact;

    HASH_FIND_STR(digest->facts[sort], key, fact);
    return fact;
}

static void drop_line(struct digest *digest, struct fact *fact)
{
    digest->bytes -= fact->line ? fact->line->len : 0;
    line_drop(fact->line);
    fact->line = NULL;
}

void digest_forget(struct digest *digest, enum fact_sort sort, struct fact *fact)
{
    if (!fact)
        return;
    HASH_DEL(digest->facts[sort], fact);
    drop_line(digest, fact);
    free(fact);
}

/* A record, and perhaps a line that already has its bytes. */
struct statement {
    const struct record *record;
    struct line *line;
};

static struct line *line_of(struct statement said)
{
    return said.line ? line_hold(said.line) : line_new(said.record->line);
}

static void keep(struct digest *digest, enum fact_sort sort, const char *key, struct statement said)
{
    struct fact *fact = find(digest, sort, key);

    if (fact) {
        drop_line(digest, fact);
    } else {
        fact = xcalloc(1, sizeof *fact + strlen(key) + 1);
        stpcpy(fact->key, key);
        TABLE_ADD(digest->facts[sort], fact->key, fact);
    }
    fact->type = said.record->type;
    fact->era = digest->era;
    if (sort == FACT_SEEN && digest->is_brief)
        return;
    fact->line = line_of(said);
    digest->bytes += fact->line->len;
}

static void drop_want(struct digest *digest, const char *key)
{
    digest_forget(digest, FACT_WANT, find(digest, FACT_WANT, key));
    digest_forget(digest, FACT_RESULT, find(digest, FACT_RESULT, key));
}

/* No REMOVE announces that an ephemeral object is withdrawn: only the write's result tells. */
static bool withdraws(const struct record *result, const struct fact *want)
{
    return span_is(span_member(result->line, "action"), "\"delete\"") &&
           span_is(span_member(result->line, "outcome"), "\"ok\"") &&
           span_is(span_member(line_record(want->line).line, "ephemeral"), "true");
}

static void take_object(struct digest *digest, const char *key, struct statement said)
{
    const struct fact *want = find(digest, FACT_WANT, key);

    switch (said.record->type) {
    case RECORD_DELETED:
        digest_forget(digest, FACT_SEEN, find(digest, FACT_SEEN, key));
        if (want && want->type != RECORD_APPLY)
            drop_want(digest, key);
        break;
    case RECORD_RESULT:
        if (want && withdraws(said.record, want))
            drop_want(digest, key);
        else if (want)
            keep(digest, FACT_RESULT, key, said);
        break;
    case RECORD_REMOVE:
    case RECORD_RELEASE:
        drop_want(digest, key);
        if (said.record->type == RECORD_REMOVE && find(digest, FACT_SEEN, key))
            keep(digest, FACT_WANT, key, said);
        break;
    default:
        keep(digest, record_is_seen(said.record) ? FACT_SEEN : FACT_WANT, key, said);
    }
}

/* For a record with no object: the JSON of the members that tell what it is about. */
static void take_note(struct digest *digest, enum fact_sort sort, struct statement said)
{
    static const char *const names[FACT_SORTS][6] = {
        [FACT_GAP] = { "apiVersion", "kind", "namespace", "selector", "fieldSelector" },
        [FACT_DNS] = { "namespace", "service", "name" },
        [FACT_VERDICT] = { "namespace", "service", "address", "port", "uid" },
    };
    const struct members members = members_of(said.record->line);
    struct buf key = { 0 };

    for (const char *const *name = names[sort]; *name; name++) {
        buf_add_span(&key, members_find(members, span_of(*name)));
        buf_add_char(&key, ',');
    }
    if (said.record->type == RECORD_RESUMED ||
        span_is(members_find(members, span_of("state")), "\"gone\""))
        digest_forget(digest, sort, find(digest, sort, key.p));
    else
        keep(digest, sort, key.p, said);
    buf_free(&key);
}

static void replace(struct line **slot, struct statement said)
{
    line_drop(*slot);
    *slot = line_of(said);
}

void digest_take(struct digest *digest, const struct record *record, struct line *line)
{
    const struct statement said = { record, line };
    const enum record_type type = record->type;
    struct identity id;
    struct error err;

    if (type == RECORD_START || type == RECORD_SYNCED)
        replace(type == RECORD_START ? &digest->start : &digest->synced, said);
    if (type == RECORD_START || type == RECORD_RELIST || type == RECORD_SYNCED)
        digest->listing = type != RECORD_SYNCED;
    if (type == RECORD_COMMIT || type == RECORD_SYNCED || record_opens_change(record))
        digest->open = digest->start && type != RECORD_COMMIT;
    if (type == RECORD_GAP || type == RECORD_RESUMED)
        take_note(digest, FACT_GAP, said);
    else if (type == RECORD_VERDICT || type == RECORD_DNS)
        take_note(digest, type == RECORD_DNS ? FACT_DNS : FACT_VERDICT, said);
    else if ((record_is_seen(record) || record_opens_change(record) || type == RECORD_RESULT) &&
             object_identify(record->object, &id, &err))
        take_object(digest, object_key(&id), said);
}

/* Takes the last part off an object's key. */
static const char *cut_part(char *key)
{
    char *slash = strrchr(key, '/');

    *slash = '\0';
    return slash + 1;
}

struct identity fact_identity(const struct fact *fact)
{
    char *key = scratch_copy(fact->key, strlen(fact->key));
    struct identity id = { .api_version = key, .uid = "", .resource_version = "" };

    id.name = cut_part(key);
    id.namespace = cut_part(key);
    id.kind_name = cut_part(key);
    id.kind = kind_of(id.api_version, id.kind_name);
    return id;
}

void digest_tidy(struct digest *digest)
{
    struct fact *fact, *next;

    HASH_ITER(hh, digest->facts[FACT_DNS], fact, next) {
        const struct scratch_mark mark = scratch_mark();
        const cJSON *json = json_tree((struct span){ fact->line->text, fact->line->len - 1 });
        const struct identity id = object_named(KIND_SERVICE, json_text(json, "namespace"),
                                                json_text(json, "service"), NULL);

        if (!find(digest, FACT_SEEN, object_key(&id)))
            digest_forget(digest, FACT_DNS, fact);
        scratch_release(mark);
    }
}

void digest_free(struct digest *digest)
{
    for (enum fact_sort sort = FACT_SEEN; sort < FACT_SORTS; sort++)
        while (digest->facts[sort])
            digest_forget(digest, sort, digest->facts[sort]);
    line_drop(digest->start);
    line_drop(digest->synced);
    *digest = (struct digest){ 0 };
}
