#include "apply/state/store.h"

static struct object_state *find(const struct store *store, const char *key)
{
    struct object_state *item;

    HASH_FIND_STR(store->items, key, item);
    return item;
}

struct object_state *store_find(const struct store *store, const struct identity *id)
{
    return find(store, object_key(id));
}

static bool is_only_read(enum kind kind)
{
    return KIND_BIT(kind) & KINDS_ONLY_READ;
}

bool store_is_superseded(const struct store *store, const struct object_state *item)
{
    if (!item->want.basis.series || basis_covers(item->want.basis, object_stamp(item)))
        return false;
    /* A watch with a selector may have yet to show an object that a reply has shown. */
    return item->watched ||
           (!store->stream.dump && view_of_object(&store->sight.view, &item->id).is_declared);
}

static struct object_state *add(struct store *store, const struct identity *id, const char *key)
{
    const size_t size = strlen(key) + 1;
    struct object_state *item = xcalloc(1, sizeof *item + 2 * size);
    char *own_key = memcpy(item + 1, key, size), *p = own_key + size;

    item->id = (struct identity){ .kind = id->kind, .uid = "", .resource_version = "" };
    item->id.api_version = p;
    item->id.kind_name = p = stpcpy(p, id->api_version) + 1;
    item->id.namespace = p = stpcpy(p, id->kind_name) + 1;
    item->id.name = p = stpcpy(p, id->namespace) + 1;
    stpcpy(p, id->name);
    TABLE_ADD(store->items, own_key, item);
    store->only_read_count += is_only_read(id->kind);
    return item;
}

static void stage(struct store *store, struct object_state *item)
{
    if (item->is_staged)
        return;
    item->is_staged = true;
    item->next_staged = NULL;
    *(store->staged ? &store->last_staged->next_staged : &store->staged) = item;
    store->last_staged = item;
}

static void stage_seen(struct store *store, const struct record *record, struct identity *id,
                       int64_t now_ms)
{
    const bool trimmed = json_tristate(record_extras(record), "trimmed") == TRI_TRUE;
    const bool deleted = record->type == RECORD_DELETED;
    const char *key = object_key(id);
    struct object_state *item = find(store, key);

    if (!item && (deleted || is_only_read(id->kind)))
        return;
    if (!item) {
        item = add(store, id, key);
        item->inherited = !store->stream.listed;
    }
    item->watched = store->stream.started && !store->stream.dump;
    observed_clear(&item->staged_live);
    item->staged_live =
        observed_of(item, deleted ? (struct span){ 0 } : record->object, id, !trimmed);
    /* This cannot wait for the commit, since the same change may bring a basis that covers it. */
    if (!basis_covers(item->want.basis, observed_stamp(&item->staged_live)))
        store->newer_decision_ms = now_ms;
    stage(store, item);
}

static void stage_want(struct store *store, const struct record *record, struct identity *id)
{
    const char *key = object_key(id);
    struct object_state *item = find(store, key);

    if (record->type == RECORD_REMOVE && store->stream.dump)
        return;
    if (!item) {
        item = add(store, id, key);
        item->watched =
            !is_only_read(id->kind) && coverage_is_whole(view_of_object(&store->sight.view, id));
        item->live.presence = item->watched ? LIVE_ABSENT : LIVE_UNKNOWN;
    }
    desired_clear(&item->staged_want);
    item->staged_want = desired_read(item, record, id);
    item->has_staged_want = store->has_staged_want = true;
    stage(store, item);
}

static void commit_item(struct store *store, struct object_state *item)
{
    const bool dated = item->has_staged_want && object_on_restated(item);
    const bool has_new_basis =
        item->has_staged_want && !stamp_equal(item->want.basis, item->staged_want.basis);
    const bool wanted = item->has_staged_want && object_on_desired(item, item->staged_want);
    bool seen = false;

    if (item->staged_live.presence != LIVE_UNKNOWN)
        seen = object_on_event(item, item->staged_live);
    item->staged_want = (struct desired){ 0 };
    item->staged_live = (struct observed){ 0 };
    item->is_staged = item->has_staged_want = false;
    if (wanted)
        store->touched(item, TOUCH_WANT);
    else if ((seen || dated) && (item->task || item->want.kind != DESIRED_NOTHING))
        store->touched(item, TOUCH_LIVE);
    else if (has_new_basis && item->task)
        store->touched(item, TOUCH_BASIS);
    else
        store_drop_if_unused(store, item);
}

static void commit(struct store *store)
{
    struct object_state *item, *next;

    while ((item = store->staged)) {
        const struct scratch_mark mark = scratch_mark();

        store->staged = item->next_staged;
        commit_item(store, item);
        scratch_release(mark);
    }
    store->has_staged_want = false;
    if (!store->relisted)
        return;
    store->relisted = false;
    HASH_ITER(hh, store->items, item, next) {
        if (object_on_relist(item))
            store->touched(item, TOUCH_LIVE);
    }
}

bool store_update(struct store *store, const struct record *record, int64_t now_ms,
                  struct error *err)
{
    const bool completes = stream_state_update(&store->stream, record);
    struct identity id;

    sight_update(&store->sight, record, now_ms);
    switch (record->type) {
    case RECORD_START:
        return record_read_start(record, &(struct start){ 0 }, err);
    case RECORD_RELIST:
        store->relisted = true;
        return true;
    case RECORD_ADDED:
    case RECORD_MODIFIED:
    case RECORD_DELETED:
    case RECORD_APPLY:
    case RECORD_PATCH:
    case RECORD_REMOVE:
    case RECORD_RELEASE:
        if (record_is_seen(record) && store->only_read_count == 0 &&
            is_only_read(object_kind(record->object)))
            break;
        if (!object_identify(record->object, &id, err))
            return error_wrap(err, "%s record", record_type_name(record->type));
        if (record_is_seen(record))
            stage_seen(store, record, &id, now_ms);
        else
            stage_want(store, record, &id);
        break;
    default:
        break;
    }
    if (completes)
        commit(store);
    return true;
}

void store_end_quiet_change(struct store *store)
{
    if (stream_state_end_quiet_change(&store->stream))
        commit(store);
}

static void free_item(struct store *store, struct object_state *item)
{
    HASH_DEL(store->items, item);
    store->only_read_count -= is_only_read(item->id.kind);
    desired_clear(&item->want);
    desired_clear(&item->staged_want);
    observed_clear(&item->live);
    observed_clear(&item->staged_live);
    free(item->sync.deleted_uid);
    free(item);
}

void store_drop_if_unused(struct store *store, struct object_state *item)
{
    const bool is_current = item->watched || !store->stream.started;

    if (item->task || item->is_staged || item->want.kind != DESIRED_NOTHING ||
        item->sync.source == AWAITING_WATCH)
        return;
    if (item->live.presence != LIVE_PRESENT || !is_current || is_only_read(item->id.kind))
        free_item(store, item);
}

bool store_wind_down(struct store *store, bool withdraw)
{
    bool any = false;

    for (struct object_state *item = store->items; item; item = item->hh.next) {
        if (withdraw && item->want.kind == DESIRED_APPLY && item->want.ephemeral) {
            object_on_withdrawal(item);
            store->touched(item, TOUCH_WANT);
            any = true;
        } else if (item->want.kind != DESIRED_WITHDRAW) {
            desired_clear(&item->want);
            if (item->task)
                store->touched(item, TOUCH_WANT);
        }
    }
    return any;
}

void store_free(struct store *store)
{
    struct object_state *item, *next;

    HASH_ITER(hh, store->items, item, next)
        free_item(store, item);
    sight_free(&store->sight);
}
