/* Keeps each subject's rows, and notes when they change. The work follows what was touched. */
#include "dossier.h"

void subject_mark(struct dossier *dossier, struct subject *subject)
{
    if (subject->dirty)
        return;
    subject->dirty = true;
    subject->next_dirty = dossier->dirty;
    dossier->dirty = subject;
}

struct subject *subject_touch(struct dossier *dossier, const char *name, bool is_pod)
{
    const char *key = table_key(is_pod ? "pod" : "target", name);
    struct subject *subject;

    HASH_FIND_STR(dossier->subjects, key, subject);
    if (!subject) {
        subject = xcalloc(1, sizeof *subject + strlen(key) + 1);
        subject->name = stpcpy(subject->key, key) - strlen(name);
        subject->is_pod = is_pod;
        TABLE_ADD(dossier->subjects, subject->key, subject);
    }
    subject_mark(dossier, subject);
    return subject;
}

void rows_touch_all(struct dossier *dossier)
{
    const struct pod_list pods =
        pods_matching(&dossier->cluster.pods, dossier->namespace, &(struct selector){ 0 });

    for (struct subject *subject = dossier->subjects; subject; subject = subject->hh.next)
        subject_mark(dossier, subject);
    for (size_t i = 0; i < pods.count; i++) {
        const struct scratch_mark mark = scratch_mark();

        subject_touch(dossier, pods.items[i]->name, true);
        scratch_release(mark);
    }
    dossier->regime_stale = true;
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

static void log_row(struct dossier *dossier, const struct row *row)
{
    struct row *entry;

    if (!dossier->keeps_timeline)
        return;
    entry = copy_row(row);
    entry->since_ms = dossier->now_ms;
    entry->exact = !dossier->catching_up;
    DL_APPEND(dossier->timeline, entry);
}

void rows_note(struct dossier *dossier, const char *reason, const char *detail)
{
    log_row(dossier,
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
static void date_row(struct dossier *dossier, struct row *row, const struct row *old)
{
    const bool same = old && old->presence[SIDE_WANTED] == row->presence[SIDE_WANTED] &&
                      strcmp(old->reason, row->reason) == 0;

    if (same) {
        row->since_ms = old->since_ms;
        row->exact = old->exact;
    } else if (dossier->catching_up && row->since_ms && (!old || row->since_ms > old->since_ms)) {
        row->exact = true;
    } else {
        row->since_ms = dossier->now_ms;
        row->exact = !dossier->catching_up;
    }
    if (row->presence[SIDE_WANTED] == PRESENCE_UNKNOWN &&
        row->presence[SIDE_CONFIRMED] <= PRESENCE_ABSENT)
        return; /* a target that awaits its first probe is no news */
    if (!same || old->presence[SIDE_CONFIRMED] != row->presence[SIDE_CONFIRMED])
        log_row(dossier, row);
}

/* What went a moment ago is often the answer, so its row stays. */
static struct row gone_row(const struct dossier *dossier, const struct subject *subject,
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
                     : (char *)reasons_for_going(dossier, subject);
    row.since_ms = 0;
    row.gone = true;
    return row;
}

static void free_subject(struct dossier *dossier, struct subject *subject)
{
    struct claim *claim, *next;

    LL_FOREACH_SAFE(subject->claims, claim, next)
        claim_free(claim);
    HASH_DEL(dossier->subjects, subject);
    free_rows(subject->rows);
    free(subject->dns_error);
    free(subject);
}

static void settle_subject(struct dossier *dossier, struct subject *subject)
{
    struct row *drafts = reasons_draft(dossier, subject), *rows = NULL, *copy;

    for (const struct row *old = subject->rows; old; old = old->next) {
        const bool moved_on = !*old->address && (drafts || subject->resolved);
        /* With the selector gone, a pod that it only nearly took has lost nothing. */
        const bool was_never_in = dossier->service && !dossier->service->selector.count &&
                                  !dossier->checked && strcmp(old->reason, "selector") == 0;

        if (!find_row(drafts, old) && !moved_on && !old->remote && !was_never_in) {
            struct row row = gone_row(dossier, subject, old);

            date_row(dossier, &row, old);
            copy = copy_row(&row);
            DL_APPEND(rows, copy);
        }
    }
    for (struct row *draft = drafts; draft; draft = draft->next) {
        if (draft->remote && !dossier->keeps_remote)
            continue;
        date_row(dossier, draft, find_row(subject->rows, draft));
        copy = copy_row(draft);
        DL_APPEND(rows, copy);
    }
    free_rows(subject->rows);
    subject->rows = rows;
    if (!rows && !subject->listings && !subject->claims && !subject->resolved)
        free_subject(dossier, subject);
}

static void settle_regime(struct dossier *dossier)
{
    const struct regime old = dossier->regime, now = listings_regime(dossier);

    dossier->regime = now;
    if (now.kind != old.kind || now.wants[0] != old.wants[0] || now.wants[1] != old.wants[1])
        for (struct subject *subject = dossier->subjects; subject; subject = subject->hh.next)
            subject_mark(dossier, subject);
    dossier->regime_stale = false;
}

void rows_settle(struct dossier *dossier)
{
    struct subject *subject, *in_order = NULL;

    if (dossier->listing)
        return;
    if (dossier->regime_stale)
        settle_regime(dossier);
    while ((subject = dossier->dirty)) {
        dossier->dirty = subject->next_dirty;
        subject->next_dirty = in_order;
        in_order = subject;
    }
    while ((subject = in_order)) {
        const struct scratch_mark mark = scratch_mark();

        in_order = subject->next_dirty;
        subject->dirty = false;
        settle_subject(dossier, subject);
        scratch_release(mark);
    }
    dossier->catching_up = false;
}

void claim_free(struct claim *claim)
{
    free(claim->address);
    free(claim->uid);
    free(claim->target);
    free(claim->reason);
    free(claim->detail);
    free(claim);
}

void rows_free(struct dossier *dossier)
{
    while (dossier->subjects)
        free_subject(dossier, dossier->subjects);
    free_rows(dossier->timeline);
}
