#include "ledger.h"

static struct item *find(const struct ledger *ledger, const char *key)
{
    struct item *item;

    HASH_FIND_STR(ledger->items, key, item);
    return item;
}

struct item *ledger_find(const struct ledger *ledger, const struct identity *id)
{
    return find(ledger, object_key(id));
}

static bool is_only_read(enum kind kind)
{
    return KIND_BIT(kind) & KINDS_ONLY_READ;
}

/* Whether the stream would show this object if it existed. */
static bool is_covered(const struct ledger *ledger, const struct identity *id)
{
    const cJSON *resources = json_tree(span_of(ledger->resources)), *resource;

    cJSON_ArrayForEach(resource, resources) {
        const char *namespace = json_filled(resource, "namespace");

        if (text_equal(json_string(resource, "kind"), id->kind_name) &&
            text_equal(json_string(resource, "apiVersion"), id->api_version) &&
            (!namespace || strcmp(namespace, id->namespace) == 0) &&
            !json_get(resource, "selector") && !json_get(resource, "fieldSelector"))
            return !is_only_read(id->kind);
    }
    return false;
}

static struct item *add(struct ledger *ledger, const struct identity *id, const char *key)
{
    const size_t size = strlen(key) + 1;
    struct item *item = xcalloc(1, sizeof *item + 2 * size);
    char *own_key = memcpy(item + 1, key, size), *p = own_key + size;

    item->id = (struct identity){ .kind = id->kind, .uid = "", .resource_version = "" };
    item->id.api_version = p;
    item->id.kind_name = p = stpcpy(p, id->api_version) + 1;
    item->id.namespace = p = stpcpy(p, id->kind_name) + 1;
    item->id.name = p = stpcpy(p, id->namespace) + 1;
    stpcpy(p, id->name);
    TABLE_ADD(ledger->items, own_key, item);
    ledger->only_read_count += is_only_read(id->kind);
    return item;
}

static void stage(struct ledger *ledger, struct item *item)
{
    if (item->is_staged)
        return;
    item->is_staged = true;
    item->next_staged = NULL;
    *(ledger->staged ? &ledger->last_staged->next_staged : &ledger->staged) = item;
    ledger->last_staged = item;
}

static void stage_seen(struct ledger *ledger, const struct record *record, struct identity *id)
{
    const bool trimmed = json_tristate(record_extras(record), "trimmed") == TRI_TRUE;
    const bool deleted = record->type == RECORD_DELETED;
    const char *key = object_key(id);
    struct item *item = find(ledger, key);

    if (!item && (deleted || is_only_read(id->kind)))
        return;
    if (!item) {
        item = add(ledger, id, key);
        item->inherited = !ledger->listed;
    }
    item->watched = ledger->started && !ledger->dump;
    live_clear(&item->staged_live);
    item->staged_live = live_of(item, deleted ? (struct span){ 0 } : record->object, id, !trimmed);
    stage(ledger, item);
}

static void stage_want(struct ledger *ledger, const struct record *record, struct identity *id)
{
    const char *key = object_key(id);
    struct item *item = find(ledger, key);

    if (record->type == RECORD_REMOVE && ledger->dump)
        return;
    if (!item) {
        item = add(ledger, id, key);
        item->watched = is_covered(ledger, id);
        item->live.presence = item->watched ? LIVE_ABSENT : LIVE_UNKNOWN;
    }
    want_clear(&item->staged_want);
    item->staged_want = want_read(item, record, id);
    item->has_staged_want = ledger->has_staged_want = true;
    stage(ledger, item);
}

static void commit_item(struct ledger *ledger, struct item *item)
{
    /* With no watch, what an earlier reply said may have stopped being true at any time since. */
    const bool dated = item->has_staged_want && item->learnt && !item->watched && !item->task;
    const bool wanted = item->has_staged_want && item_take_want(item, item->staged_want);
    bool seen = false;

    item->doubtful = item->doubtful || dated;
    if (item->staged_live.presence != LIVE_UNKNOWN)
        seen = item_take_event(item, item->staged_live);
    item->staged_want = (struct want){ 0 };
    item->staged_live = (struct live){ 0 };
    item->is_staged = item->has_staged_want = false;
    if (wanted || ((seen || dated) && (item->task || item->want.kind != WANT_NOTHING)))
        ledger->touched(item, wanted);
    else
        ledger_tidy(ledger, item);
}

static void commit(struct ledger *ledger)
{
    struct item *item, *next;

    while ((item = ledger->staged)) {
        const struct scratch_mark mark = scratch_mark();

        ledger->staged = item->next_staged;
        commit_item(ledger, item);
        scratch_release(mark);
    }
    ledger->has_staged_want = false;
    if (!ledger->relisted)
        return;
    ledger->relisted = false;
    HASH_ITER(hh, ledger->items, item, next) {
        if (item_give_up_on_echo(item))
            ledger->touched(item, false);
    }
}

static bool take_start(struct ledger *ledger, const struct record *record, struct error *err)
{
    struct buf resources = { 0 };
    struct start start;

    if (!record_read_start(record, &start, err))
        return false;
    json_add_tree(&resources, start.resources);
    free(ledger->resources);
    ledger->resources = buf_take(&resources);
    ledger->started = true;
    ledger->once = start.once;
    ledger->dump = start.dump;
    return true;
}

bool ledger_take(struct ledger *ledger, const struct record *record, struct error *err)
{
    struct identity id;

    switch (record->type) {
    case RECORD_START:
        return take_start(ledger, record, err);
    case RECORD_RELIST:
    case RECORD_SYNCED:
        ledger->whole = record->type == RECORD_SYNCED;
        ledger->listed = ledger->listed || ledger->whole;
        ledger->relisted = ledger->relisted || record->type == RECORD_RELIST;
        return true;
    case RECORD_ADDED:
    case RECORD_MODIFIED:
    case RECORD_DELETED:
    case RECORD_APPLY:
    case RECORD_PATCH:
    case RECORD_REMOVE:
    case RECORD_RELEASE:
        if (record_is_seen(record) && ledger->only_read_count == 0 &&
            is_only_read(object_kind(record->object)))
            break;
        if (!object_identify(record->object, &id, err))
            return error_wrap(err, "%s record", record_type_name(record->type));
        (record_is_seen(record) ? stage_seen : stage_want)(ledger, record, &id);
        break;
    default:
        break;
    }
    if (!ledger->started || (record->type == RECORD_COMMIT && ledger->whole))
        commit(ledger);
    return true;
}

static void free_item(struct ledger *ledger, struct item *item)
{
    HASH_DEL(ledger->items, item);
    ledger->only_read_count -= is_only_read(item->id.kind);
    want_clear(&item->want);
    want_clear(&item->staged_want);
    live_clear(&item->live);
    live_clear(&item->staged_live);
    free(item->buried_uid);
    free(item);
}

void ledger_tidy(struct ledger *ledger, struct item *item)
{
    const bool is_current = item->watched || !ledger->started;

    if (item->task || item->is_staged || item->want.kind != WANT_NOTHING || item->ahead)
        return;
    if (item->live.presence != LIVE_PRESENT || !is_current || is_only_read(item->id.kind))
        free_item(ledger, item);
}

bool ledger_wind_down(struct ledger *ledger, bool withdraw)
{
    bool any = false;

    for (struct item *item = ledger->items; item; item = item->hh.next) {
        if (withdraw && item->want.kind == WANT_APPLY && item->want.ephemeral) {
            item->want.kind = WANT_WITHDRAW;
            item->was_right = false; /* or it would be slowed down like a repair */
            text_replace(&item->want.extras, NULL);
            ledger->touched(item, true);
            any = true;
        } else if (item->want.kind != WANT_WITHDRAW) {
            want_clear(&item->want);
            if (item->task)
                ledger->touched(item, true);
        }
    }
    return any;
}

void ledger_free(struct ledger *ledger)
{
    struct item *item, *next;

    HASH_ITER(hh, ledger->items, item, next)
        free_item(ledger, item);
    free(ledger->resources);
}
