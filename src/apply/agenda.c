#include "agenda.h"

#include "order.h"

static void enter(struct agenda *agenda, struct task *task, enum task_state state)
{
    task->state = state;
    DL_APPEND(agenda->lists[state], task);
    agenda->counts[state]++;
}

static void leave(struct agenda *agenda, struct task *task)
{
    DL_DELETE(agenda->lists[task->state], task);
    agenda->counts[task->state]--;
}

void agenda_move(struct agenda *agenda, struct task *task, enum task_state state)
{
    leave(agenda, task);
    enter(agenda, task, state);
}

void agenda_resume(struct agenda *agenda, enum task_state state)
{
    while (agenda->lists[state])
        agenda_move(agenda, agenda->lists[state], TASK_READY);
}

void agenda_wake_dependants(struct agenda *agenda, const struct task *task)
{
    const struct kin *kin = task->item->kin;

    agenda_resume(agenda, TASK_FOLLOWING);
    if (!kin || agenda->counts[TASK_WAITING] == 0)
        return;
    for (const struct item *other = kin->items; other; other = other->next_kin)
        if (other->task && other->task->state == TASK_WAITING)
            agenda_move(agenda, other->task, TASK_READY);
}

static void find_kin(struct agenda *agenda, struct task *task)
{
    if (kin_fits(task->item))
        return;
    agenda_wake_dependants(agenda, task);
    kin_leave(&agenda->kins, task->item);
    kin_join(&agenda->kins, task->item);
}

void agenda_touch(struct agenda *agenda, struct item *item, bool want_changed)
{
    struct task *task = item->task;

    if (!task && item->satisfied && !item->doubtful && item->want.kind == WANT_APPLY)
        return; /* the echo of our own write */
    if (!task) {
        task = item->task = xcalloc(1, sizeof *task);
        task->item = item;
        task->since = agenda->round;
        enter(agenda, task, TASK_READY);
    }
    task->want_changed = task->want_changed || want_changed;
    /* One that rests after a failure is looked at, but written early only if its want is new. */
    if (want_changed)
        task->due_ms = 0;
    if (want_changed && !task->caused_ms)
        task->caused_ms = agenda->cause_ms;
    if (task->state != TASK_SENT && task->state != TASK_READY)
        agenda_move(agenda, task, TASK_READY);
    find_kin(agenda, task);
    kin_note_change(&agenda->kins, item->kin);
    agenda_wake_dependants(agenda, task);
}

void agenda_finish(struct agenda *agenda, struct task *task)
{
    struct item *item = task->item;

    agenda_wake_dependants(agenda, task);
    leave(agenda, task);
    doc_clear(&task->bridge);
    doc_clear(&task->sending);
    free(task->part);
    free(task->part_version);
    free(task->complaint);
    free(task);
    item->task = NULL;
    item->was_right = true;
    if (item->want.kind != WANT_APPLY &&
        (item->want.kind != WANT_PATCH || item->live.presence == LIVE_ABSENT))
        want_clear(&item->want);
    if (item->want.kind == WANT_NOTHING)
        kin_leave(&agenda->kins, item);
    ledger_tidy(agenda->ledger, item);
}

static bool follows_unfinished(const struct agenda *agenda, const struct item *item)
{
    const cJSON *after = want_list(&item->want, "after"), *reference;

    cJSON_ArrayForEach(reference, after) {
        const char *namespace = json_string(reference, "namespace");
        const struct identity id = { .api_version = json_text(reference, "apiVersion"),
                                     .kind_name = json_text(reference, "kind"),
                                     .namespace = namespace ? namespace : item->id.namespace,
                                     .name = json_text(reference, "name") };
        const struct item *earlier = ledger_find(agenda->ledger, &id);

        if (earlier && earlier != item && earlier->task)
            return true;
    }
    return false;
}

static struct pending pending_of(struct task *task)
{
    return (struct pending){ .item = task->item,
                             .sending = task->sending.frame ? &task->sending : NULL,
                             .since = task->since,
                             .failing = task->failures > 0,
                             .waiting = task->state == TASK_WAITING };
}

/* What the server made of a part may differ from it, as when a webhook adds a label. */
static bool has_written(const struct task *task, const char *part)
{
    return task->part_version && text_equal(task->part, part) &&
           text_equal(task->part_version, task->item->live.resource_version);
}

/* Whether the step may go now, perhaps changed into a part of itself. */
static bool takes_its_turn(struct step *step)
{
    struct task *task = step->task;
    const struct kin *kin = task->item->kin;
    const struct pending own = pending_of(task);
    struct buf bridge = { 0 };
    struct pending *others;
    size_t count = 0;
    enum turn turn;

    others = scratch_alloc(kin->count * sizeof *others);
    for (const struct item *other = kin->items; other; other = other->next_kin)
        if (other->task && other->task != task && other->want.kind != WANT_NOTHING)
            others[count++] = pending_of(other->task);
    if (count == 0)
        return true;
    turn = order_turn(&own, others, count, &bridge);
    if (turn != TURN_IN_PART) {
        buf_free(&bridge);
        return turn == TURN_NOW;
    }
    doc_clear(&task->bridge);
    task->bridge = item_doc(task->item, buf_span(&bridge));
    step->wanted = &task->bridge;
    step->in_part = true;
    return !has_written(task, buf_to_scratch(&bridge)) &&
           plan_action(task->item, step->wanted, true) != ACTION_NONE;
}

static bool look_at(struct agenda *agenda, struct task *task, bool offline, struct step *step)
{
    struct item *item = task->item;

    *step = (struct step){ .task = task, .wanted = &item->want.doc };
    step->action = plan_action(item, step->wanted, !offline);
    if (step->action == ACTION_NONE) {
        agenda_finish(agenda, task);
        return false;
    }
    if (offline || step->action == ACTION_READ)
        return true;
    if (!item->kin->service)
        find_kin(agenda, task); /* a read may have shown whose slice it is */
    if (follows_unfinished(agenda, item)) {
        agenda_move(agenda, task, TASK_FOLLOWING);
        return false;
    }
    if (takes_its_turn(step))
        return true;
    agenda_move(agenda, task, TASK_WAITING);
    return false;
}

bool agenda_next(struct agenda *agenda, bool offline, struct step *step)
{
    while (agenda->lists[TASK_READY]) {
        const struct scratch_mark mark = scratch_mark();

        if (look_at(agenda, agenda->lists[TASK_READY], offline, step))
            return true;
        scratch_release(mark);
    }
    return false;
}
