#include "why/compare/timeline.h"

#include "base/texts.h"

enum { ECHO_MS = 2000 }; /* the longest time between a wanted change and its publication */

struct kept_row {
    struct endpoint_row row;     /* owns its texts, in the same allocation */
    struct endpoint_row *change; /* its latest line among the changes, or NULL */
};

/* A pod, an address or a host name. */
struct tracked_endpoint {
    UT_hash_handle hh;
    struct work work;
    struct endpoint_row *rows; /* each in a kept_row */
    char key[];
};

static struct kept_row *kept(const struct endpoint_row *row)
{
    return OWNER_OF(row, struct kept_row, row);
}

static struct endpoint_row *copy_row(const struct endpoint_row *row)
{
    struct kept_row *copy = xmalloc(sizeof *copy + strlen(row->name) + strlen(row->address) +
                                    strlen(row->reason) + strlen(row->detail) + 4);
    char *name = (char *)(copy + 1), *address = stpcpy(name, row->name) + 1;
    char *reason = stpcpy(address, row->address) + 1, *detail = stpcpy(reason, row->reason) + 1;

    stpcpy(detail, row->detail);
    *copy = (struct kept_row){ *row };
    copy->row.key = NULL;
    copy->row.name = name;
    copy->row.address = address;
    copy->row.reason = reason;
    copy->row.detail = detail;
    return &copy->row;
}

static void free_rows(struct endpoint_row *rows)
{
    struct endpoint_row *row, *next;

    DL_FOREACH_SAFE(rows, row, next)
        free(kept(row));
}

static struct tracked_endpoint *endpoint_for(struct timeline *timeline, const char *key)
{
    struct tracked_endpoint *endpoint;

    HASH_FIND_STR(timeline->endpoints, key, endpoint);
    if (!endpoint) {
        endpoint = xcalloc(1, sizeof *endpoint + strlen(key) + 1);
        stpcpy(endpoint->key, key);
        TABLE_ADD(timeline->endpoints, endpoint->key, endpoint);
    }
    return endpoint;
}

void timeline_touch(struct timeline *timeline, const char *key)
{
    if (!timeline->all_touched)
        work_add(&timeline->touched, &endpoint_for(timeline, key)->work);
}

static struct endpoint_row *add_change(struct timeline *timeline, const struct endpoint_row *row,
                                       struct moment moment)
{
    struct endpoint_row *change = timeline->keeps_changes ? copy_row(row) : NULL;

    if (change) {
        change->since_ms = moment.ms;
        change->is_exact = moment.is_exact;
        DL_APPEND(timeline->changes, change);
    }
    return change;
}

void timeline_add(struct timeline *timeline, struct moment moment, const char *reason,
                  const char *detail)
{
    add_change(
        timeline,
        &(struct endpoint_row){ .name = "", .address = "", .reason = reason, .detail = detail },
        moment);
}

static bool sides_agree(const struct endpoint_row *row)
{
    return row->presence[SIDE_WANTED] == row->presence[SIDE_CONFIRMED];
}

/* A change shows twice, in either order: in what is wanted, and in what is published. If the second
 * follows within ECHO_MS, it updates the timeline's line for the first. */
static struct endpoint_row *log_change(struct timeline *timeline, const struct endpoint_row *row,
                                       struct endpoint_row *last, struct moment moment)
{
    struct endpoint_row *change;

    if (!timeline->keeps_changes || !last || sides_agree(last) || !sides_agree(row) ||
        moment.ms - last->since_ms > ECHO_MS ||
        (last->presence[SIDE_WANTED] != row->presence[SIDE_WANTED] &&
         last->presence[SIDE_CONFIRMED] != row->presence[SIDE_CONFIRMED]))
        return add_change(timeline, row, moment);
    change = copy_row(row);
    change->since_ms = last->since_ms;
    change->is_exact = last->is_exact;
    DL_REPLACE_ELEM(timeline->changes, last, change);
    free(kept(last));
    return change;
}

/* A change that a listing reveals happened before that listing, so the row's own time is
 * preferred. */
static struct endpoint_row *keep_row(struct timeline *timeline, struct endpoint_row row,
                                     const struct endpoint_row *old, struct moment moment)
{
    const bool same = old && old->presence[SIDE_WANTED] == row.presence[SIDE_WANTED] &&
                      strcmp(old->reason, row.reason) == 0;
    const bool awaits_first_probe = row.presence[SIDE_WANTED] == PRESENCE_UNKNOWN &&
                                    row.presence[SIDE_CONFIRMED] <= PRESENCE_ABSENT;
    struct endpoint_row *change = old ? kept(old)->change : NULL, *copy;

    if (same) {
        row.since_ms = old->since_ms;
        row.is_exact = old->is_exact;
    } else if (!moment.is_exact && row.since_ms && (!old || row.since_ms > old->since_ms)) {
        row.is_exact = true;
    } else {
        row.since_ms = moment.ms;
        row.is_exact = moment.is_exact;
    }
    if (!awaits_first_probe &&
        (!same || old->presence[SIDE_CONFIRMED] != row.presence[SIDE_CONFIRMED] ||
         old->trouble != row.trouble))
        change = log_change(timeline, &row, change, moment);
    copy = copy_row(&row);
    kept(copy)->change = change;
    return copy;
}

/* Finds the row with the same address and port, among the leading rows that have this key. The rows
 * that the timeline keeps have a NULL key. */
static const struct endpoint_row *find_like(const struct endpoint_row *rows, const char *key,
                                            const struct endpoint_row *like)
{
    for (; rows && text_equal(rows->key, key); rows = rows->next)
        if (rows->port == like->port && strcmp(rows->address, like->address) == 0)
            return rows;
    return NULL;
}

/* An endpoint that has just gone often explains an outage, so it keeps a row. */
static struct endpoint_row gone_row(const struct timeline *timeline, const struct model *model,
                                    const struct endpoint_row *old)
{
    struct endpoint_row row = *old;

    if (old->standing == STANDING_GONE)
        return row;
    row.presence[SIDE_WANTED] = PRESENCE_ABSENT;
    if (row.presence[SIDE_CONFIRMED] != PRESENCE_UNKNOWN)
        row.presence[SIDE_CONFIRMED] = PRESENCE_ABSENT;
    row.reason = "gone";
    row.detail =
        row_going_text(model, &(struct row_scope){ timeline->namespace, timeline->service }, old);
    row.since_ms = 0;
    row.trouble = 0;
    row.standing = STANDING_GONE;
    return row;
}

/* Counts what is published as ready, or what is wanted as ready if the input does not show that. */
static size_t count_ready(const struct endpoint_row *rows)
{
    size_t count = 0;

    for (; rows; rows = rows->next)
        count += rows->presence[rows->presence[SIDE_CONFIRMED] ? SIDE_CONFIRMED : SIDE_WANTED] ==
                 PRESENCE_READY;
    return count;
}

static void free_endpoint(struct timeline *timeline, struct tracked_endpoint *endpoint)
{
    HASH_DEL(timeline->endpoints, endpoint);
    free_rows(endpoint->rows);
    free(endpoint);
}

/* The drafts are the endpoint's present rows, perhaps followed by those of other endpoints. A row
 * with no address does not count as gone when the pod gets one. A pod that was once a member keeps
 * that standing even if its labels change. */
static void update_endpoint(struct timeline *timeline, const struct model *model,
                            struct tracked_endpoint *endpoint, const struct endpoint_row *drafts,
                            struct moment moment)
{
    struct endpoint_row *rows = NULL, *copy;

    for (const struct endpoint_row *old = endpoint->rows; old; old = old->next) {
        if (find_like(drafts, endpoint->key, old) || old->standing == STANDING_NEAR ||
            old->standing == STANDING_FAR || (!*old->address && (drafts || !old->is_pod)))
            continue;
        copy = keep_row(timeline, gone_row(timeline, model, old), old, moment);
        DL_APPEND(rows, copy);
    }
    for (const struct endpoint_row *draft = drafts; draft && strcmp(draft->key, endpoint->key) == 0;
         draft = draft->next) {
        const struct endpoint_row *old = find_like(endpoint->rows, NULL, draft);
        struct endpoint_row row = *draft;

        if (old && old->standing < row.standing)
            row.standing = old->standing;
        if (row.standing == STANDING_FAR && !timeline->keeps_far)
            continue;
        copy = keep_row(timeline, row, old, moment);
        DL_APPEND(rows, copy);
    }
    timeline->ready_rows += count_ready(rows) - count_ready(endpoint->rows);
    free_rows(endpoint->rows);
    endpoint->rows = rows;
    if (!rows)
        free_endpoint(timeline, endpoint);
}

/* Logs the start and the end of a time with no ready endpoint. The time before a Service's first
 * ready endpoint does not count. */
static void log_empty_spell(struct timeline *timeline, const struct model *model,
                            struct moment moment)
{
    if (timeline->was_ready && !timeline->ready_rows &&
        model_find(model, API_SERVICE, timeline->namespace, timeline->service)) {
        timeline->empty_since_ms = moment.ms;
        timeline_add(timeline, moment, "none-ready", "no endpoint is ready");
    } else if (timeline->ready_rows && timeline->empty_since_ms) {
        timeline_add(timeline, moment, "ready-again",
                     scratch_printf("an endpoint is ready again, after %.1f s with none",
                                    (double)(moment.ms - timeline->empty_since_ms) / 1000));
        timeline->empty_since_ms = 0;
    }
    timeline->was_ready = timeline->ready_rows > 0;
}

/* Touches every endpoint that is tracked, and every one that has a row now. */
static void touch_all(struct timeline *timeline, const struct model *model)
{
    const struct row_scope scope = { timeline->namespace, timeline->service, .has_misses = true };

    timeline->all_touched = false;
    for (struct tracked_endpoint *endpoint = timeline->endpoints; endpoint;
         endpoint = endpoint->hh.next)
        work_add(&timeline->touched, &endpoint->work);
    for (const struct endpoint_row *row = rows_of(model, &scope); row; row = row->next)
        if (row->standing != STANDING_FAR || timeline->keeps_far)
            timeline_touch(timeline, row->key);
}

static void update_touched(struct timeline *timeline, const struct model *model,
                           struct moment moment)
{
    struct texts keys = { 0 };
    const struct endpoint_row *drafts;

    for (struct work *work; (work = work_next(&timeline->touched));)
        texts_add(&keys, OWNER_OF(work, struct tracked_endpoint, work)->key);
    if (!keys.count)
        return;
    drafts = rows_of(model, &(struct row_scope){ timeline->namespace, timeline->service,
                                                 (const char *const *)keys.items, keys.count });
    for (size_t i = 0; i < keys.count; i++) {
        const bool has_rows = drafts && strcmp(drafts->key, keys.items[i]) == 0;

        update_endpoint(timeline, model, endpoint_for(timeline, keys.items[i]),
                        has_rows ? drafts : NULL, moment);
        while (drafts && strcmp(drafts->key, keys.items[i]) == 0)
            drafts = drafts->next;
    }
    texts_free(&keys);
}

void timeline_update(struct timeline *timeline, const struct model *model, struct moment moment)
{
    const struct scratch_mark mark = scratch_mark();
    unsigned basis;

    if (!timeline->all_touched && !timeline->touched.first)
        return;
    basis = rows_basis(model, timeline->namespace, timeline->service);
    if (timeline->all_touched || basis != timeline->basis)
        touch_all(timeline, model);
    scratch_release(mark);
    timeline->basis = basis;
    update_touched(timeline, model, moment);
    log_empty_spell(timeline, model, moment);
    scratch_release(mark);
}

static int compare_rows(const void *left, const void *right)
{
    const struct endpoint_row *a = *(const struct endpoint_row *const *)left;
    const struct endpoint_row *b = *(const struct endpoint_row *const *)right;
    int order = (int)b->is_pod - (int)a->is_pod;

    order = order ? order : text_compare_naturally(a->name, b->name);
    order = order ? order : text_compare_naturally(a->address, b->address);
    return order ? order : a->port - b->port;
}

struct row_array timeline_present_rows(const struct timeline *timeline, int64_t gone_since_ms)
{
    const struct tracked_endpoint *endpoint;
    const struct endpoint_row *row;
    struct row_array rows = { 0 };
    size_t room = 0;

    for (endpoint = timeline->endpoints; endpoint; endpoint = endpoint->hh.next)
        DL_FOREACH(endpoint->rows, row)
            room++;
    rows.items = scratch_array(room, sizeof *rows.items);
    for (endpoint = timeline->endpoints; endpoint; endpoint = endpoint->hh.next)
        DL_FOREACH(endpoint->rows, row)
            if (row->standing != STANDING_GONE || row->since_ms >= gone_since_ms)
                rows.items[rows.count++] = row;
    qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
    return rows;
}

struct row_array timeline_changes(const struct timeline *timeline)
{
    const struct endpoint_row *row;
    struct row_array rows = { 0 };
    size_t room;

    DL_COUNT(timeline->changes, row, room);
    rows.items = scratch_array(room, sizeof *rows.items);
    DL_FOREACH(timeline->changes, row)
        rows.items[rows.count++] = row;
    return rows;
}

void timeline_free(struct timeline *timeline)
{
    while (timeline->endpoints)
        free_endpoint(timeline, timeline->endpoints);
    free_rows(timeline->changes);
}
