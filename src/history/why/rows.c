/* Keeps each endpoint's rows, and notes when they change. The work follows what was touched. */
#include "history/why/history.h"

void rows_touch_all(struct history *history)
{
    const struct pod_list pods =
        pods_matching(&history->cluster.pods, history->namespace, &(struct selector){ 0 });

    for (struct endpoint_history *endpoint = history->endpoints; endpoint;
         endpoint = endpoint->hh.next)
        history_mark_dirty(history, endpoint);
    for (size_t i = 0; i < pods.count; i++) {
        const struct scratch_mark mark = scratch_mark();

        history_endpoint(history, pods.items[i]->name, true);
        scratch_release(mark);
    }
    history->source_kind_stale = true;
}

/* A row and its texts are one allocation. */
static struct row *copy_row(const struct row *row)
{
    struct row *copy = xmalloc(sizeof *copy + strlen(row->name) + strlen(row->address) +
                               strlen(row->reason) + strlen(row->detail) + 4);

    *copy = *row;
    copy->name = (char *)(copy + 1);
    copy->address = stpcpy(copy->name, row->name) + 1;
    copy->reason = stpcpy(copy->address, row->address) + 1;
    copy->detail = stpcpy(copy->reason, row->reason) + 1;
    stpcpy(copy->detail, row->detail);
    return copy;
}

static void free_rows(struct row *rows)
{
    struct row *row, *next;

    DL_FOREACH_SAFE(rows, row, next)
        free(row);
}

static void log_row(struct history *history, const struct row *row)
{
    struct row *entry;

    if (!history->keeps_timeline)
        return;
    entry = copy_row(row);
    entry->since_ms = history->now_ms;
    entry->exact = !history->catching_up;
    DL_APPEND(history->timeline, entry);
}

void rows_log_event(struct history *history, const char *reason, const char *detail)
{
    log_row(history,
            &(struct row){
                .name = "", .address = "", .reason = (char *)reason, .detail = (char *)detail });
}

static const struct row *find_row(const struct row *rows, const struct row *like)
{
    for (; rows; rows = rows->next)
        if (rows->port == like->port && strcmp(rows->address, like->address) == 0)
            break;
    return rows;
}

/* What a listing reveals happened at some time before it, which only a draft's own time can tell.
 */
static void date_row(struct history *history, struct row *row, const struct row *old)
{
    const bool same = old && old->presence[SIDE_WANTED] == row->presence[SIDE_WANTED] &&
                      strcmp(old->reason, row->reason) == 0;

    if (same) {
        row->since_ms = old->since_ms;
        row->exact = old->exact;
    } else if (history->catching_up && row->since_ms && (!old || row->since_ms > old->since_ms)) {
        row->exact = true;
    } else {
        row->since_ms = history->now_ms;
        row->exact = !history->catching_up;
    }
    if (row->presence[SIDE_WANTED] == PRESENCE_UNKNOWN &&
        row->presence[SIDE_CONFIRMED] <= PRESENCE_ABSENT)
        return; /* a target that awaits its first probe is not worth a line */
    if (!same || old->presence[SIDE_CONFIRMED] != row->presence[SIDE_CONFIRMED] ||
        old->trouble != row->trouble)
        log_row(history, row);
}

/* What went a moment ago is often the answer, so its row stays. */
static struct row gone_row(const struct history *history, const struct endpoint_history *endpoint,
                           const struct row *old)
{
    struct row row = *old;

    if (old->gone)
        return row;
    row.presence[SIDE_WANTED] = PRESENCE_ABSENT;
    if (row.presence[SIDE_CONFIRMED] != PRESENCE_UNKNOWN)
        row.presence[SIDE_CONFIRMED] = PRESENCE_ABSENT;
    row.reason = "gone";
    row.detail = strcmp(old->reason, REASON_REGISTERED) == 0
                     ? "its registration was withdrawn, or taken over"
                     : (char *)reasons_for_going(history, endpoint);
    row.since_ms = 0;
    row.trouble = 0;
    row.gone = true;
    return row;
}

static void free_endpoint(struct history *history, struct endpoint_history *endpoint)
{
    struct check_result *claim, *next;

    LL_FOREACH_SAFE(endpoint->claims, claim, next)
        claim_free(claim);
    HASH_DEL(history->endpoints, endpoint);
    free_rows(endpoint->rows);
    free(endpoint->dns_error);
    free(endpoint->trouble);
    free(endpoint);
}

/* By what the server holds, where the input shows that. */
static size_t count_ready(const struct row *rows)
{
    size_t count = 0;

    for (; rows; rows = rows->next)
        count += rows->presence[rows->presence[SIDE_CONFIRMED] ? SIDE_CONFIRMED : SIDE_WANTED] ==
                 PRESENCE_READY;
    return count;
}

static void update_endpoint(struct history *history, struct endpoint_history *endpoint)
{
    struct row *drafts = reasons_draft(history, endpoint), *rows = NULL, *copy;

    for (const struct row *old = endpoint->rows; old; old = old->next) {
        const bool moved_on = !*old->address && (drafts || endpoint->resolved);
        /* With the selector gone, a pod that it only nearly took has lost nothing. */
        const bool was_never_in = history->service && !history->service->selector.count &&
                                  !history->checked && strcmp(old->reason, "selector") == 0;

        if (!find_row(drafts, old) && !moved_on && !old->remote && !was_never_in) {
            struct row row = gone_row(history, endpoint, old);

            date_row(history, &row, old);
            copy = copy_row(&row);
            DL_APPEND(rows, copy);
        }
    }
    for (struct row *draft = drafts; draft; draft = draft->next) {
        if (draft->remote && !history->keeps_remote)
            continue;
        date_row(history, draft, find_row(endpoint->rows, draft));
        copy = copy_row(draft);
        DL_APPEND(rows, copy);
    }
    history->ready_rows += count_ready(rows) - count_ready(endpoint->rows);
    free_rows(endpoint->rows);
    endpoint->rows = rows;
    if (!rows && !endpoint->listings && !endpoint->claims && !endpoint->resolved &&
        !endpoint->trouble)
        free_endpoint(history, endpoint);
}

static void update_source_kind(struct history *history)
{
    const struct source_kind old = history->source_kind, now = published_source_kind(history);

    history->source_kind = now;
    if (now.kind != old.kind || now.wants[0] != old.wants[0] || now.wants[1] != old.wants[1])
        for (struct endpoint_history *endpoint = history->endpoints; endpoint;
             endpoint = endpoint->hh.next)
            history_mark_dirty(history, endpoint);
    history->source_kind_stale = false;
}

/* A Service that has yet to be published for the first time is not in such a spell. */
static void log_empty_spell(struct history *history)
{
    if (history->was_ready && !history->ready_rows && history->service) {
        history->empty_since_ms = history->now_ms;
        rows_log_event(history, "none-ready", "no endpoint is ready");
    } else if (history->ready_rows && history->empty_since_ms) {
        rows_log_event(history, "ready-again",
                       scratch_printf("an endpoint is ready again, after %.1f s with none",
                                      (double)(history->now_ms - history->empty_since_ms) / 1000));
        history->empty_since_ms = 0;
    }
    history->was_ready = history->ready_rows > 0;
}

/* A later listing prints only what differs, and probes go on during it, so the rows do too. */
void rows_update(struct history *history)
{
    const struct scratch_mark mark = scratch_mark();

    if (history->restarting)
        return;
    if (history->source_kind_stale)
        update_source_kind(history);
    for (struct work *work; (work = work_next(&history->dirty)); scratch_release(mark))
        update_endpoint(history, OWNER_OF(work, struct endpoint_history, work));
    log_empty_spell(history);
    history->catching_up = false;
}

void rows_free(struct history *history)
{
    while (history->endpoints)
        free_endpoint(history, history->endpoints);
    free_rows(history->timeline);
}
