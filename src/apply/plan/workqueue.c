#include "apply/plan/workqueue.h"

#include "apply/plan/order.h"

static void enter(struct workqueue *workqueue, struct write_task *task, enum task_state state)
{
    task->state = state;
    DL_APPEND(workqueue->lists[state], task);
    workqueue->counts[state]++;
    workqueue->sent[task->lane] += state == TASK_SENT;
    if (state == TASK_READY)
        fair_add(task->share, &task->turn);
}

static void leave(struct workqueue *workqueue, struct write_task *task)
{
    DL_DELETE(workqueue->lists[task->state], task);
    workqueue->counts[task->state]--;
    workqueue->sent[task->lane] -= task->state == TASK_SENT;
    fair_remove(&task->turn);
}

void workqueue_move(struct workqueue *workqueue, struct write_task *task, enum task_state state)
{
    leave(workqueue, task);
    enter(workqueue, task, state);
}

void workqueue_resume(struct workqueue *workqueue, enum task_state state)
{
    while (workqueue->lists[state])
        workqueue_move(workqueue, workqueue->lists[state], TASK_READY);
}

void workqueue_wake_dependants(struct workqueue *workqueue, const struct write_task *task)
{
    const struct slice_group *group = task->item->group;

    workqueue_resume(workqueue, TASK_BLOCKED);
    if (!group || workqueue->counts[TASK_WAITING] == 0)
        return;
    for (const struct object_state *other = group->items; other; other = other->next_in_group)
        if (other->task && other->task->state == TASK_WAITING)
            workqueue_move(workqueue, other->task, TASK_READY);
}

static void update_group(struct workqueue *workqueue, struct write_task *task)
{
    if (slice_group_fits(task->item))
        return;
    workqueue_wake_dependants(workqueue, task);
    slice_group_leave(&workqueue->slice_groups, task->item);
    slice_group_join(&workqueue->slice_groups, task->item);
}

/* The tenant of a task is its namespace. All memory Leases are in endpipe's namespace, so for them
 * it is the Lease's name without the last part, which is the Service's name. */
static const char *tenant_of(const struct write_task *task)
{
    const char *name = task->item->id.name, *dot = strrchr(name, '.');

    return task->lane == LANE_MEMORY && dot ? scratch_copy(name, (size_t)(dot - name))
                                            : task->item->id.namespace;
}

static struct write_task *add_task(struct workqueue *workqueue, struct object_state *item)
{
    struct write_task *task = item->task = xcalloc(1, sizeof *task);

    task->item = item;
    task->lane = object_is_memory(item) ? LANE_MEMORY : LANE_MAIN;
    task->since = workqueue->round;
    update_group(workqueue, task);
    task->share =
        fair_join(&workqueue->turns[task->lane], tenant_of(task), object_service_name(item));
    enter(workqueue, task, TASK_READY);
    return task;
}

void workqueue_add_object(struct workqueue *workqueue, struct object_state *item, enum touch touch)
{
    const bool want_changed = touch == TOUCH_WANT;
    struct write_task *task = item->task;

    if (touch == TOUCH_BASIS && task->state != TASK_SUPERSEDED)
        return;
    if (!task && item->sync.is_our_write && !item->sync.needs_get &&
        item->want.kind == DESIRED_APPLY)
        return; /* the watch event for our own write */
    if (task)
        update_group(workqueue, task);
    else
        task = add_task(workqueue, item);
    task->want_changed = task->want_changed || want_changed;
    /* A task that is backing off is planned again, but is written early only if its desired state
     * is new. */
    if (want_changed)
        task->due_ms = 0;
    if (want_changed && !task->caused_ms)
        task->caused_ms = workqueue->cause_ms;
    if (task->state != TASK_SENT && task->state != TASK_READY)
        workqueue_move(workqueue, task, TASK_READY);
    slice_group_changed(&workqueue->slice_groups, item->group);
    workqueue_wake_dependants(workqueue, task);
}

void workqueue_finish(struct workqueue *workqueue, struct write_task *task)
{
    struct object_state *item = task->item;

    workqueue_wake_dependants(workqueue, task);
    leave(workqueue, task);
    fair_leave(task->share);
    manifest_clear(&task->bridge);
    manifest_clear(&task->sending);
    free(task->last_bridge);
    free(task->last_bridge_version);
    free(task->last_error);
    free(task->sent_uid);
    free(task->log_line);
    free(task);
    item->task = NULL;
    object_on_match(item);
    if (item->want.kind != DESIRED_APPLY &&
        (item->want.kind != DESIRED_PATCH || item->live.presence == LIVE_ABSENT))
        desired_clear(&item->want);
    if (item->want.kind == DESIRED_NOTHING)
        slice_group_leave(&workqueue->slice_groups, item);
    store_drop_if_unused(workqueue->store, item);
}

static bool follows_unfinished(const struct workqueue *workqueue, const struct object_state *item)
{
    const cJSON *after = desired_list(&item->want, "after"), *reference;

    cJSON_ArrayForEach(reference, after) {
        const char *namespace = json_string(reference, "namespace");
        const struct identity id = { .api_version = json_text(reference, "apiVersion"),
                                     .kind_name = json_text(reference, "kind"),
                                     .namespace = namespace ? namespace : item->id.namespace,
                                     .name = json_text(reference, "name") };
        const struct object_state *earlier = store_find(workqueue->store, &id);

        if (earlier && earlier != item && earlier->task)
            return true;
    }
    return false;
}

static struct pending pending_of(struct write_task *task)
{
    return (struct pending){ .item = task->item,
                             .sending = task->sending.frame ? &task->sending : NULL,
                             .since = task->since,
                             .failing = task->failures > 0,
                             .waiting = task->state == TASK_WAITING };
}

/* Whether the live object is the result of writing this bridge. Comparing the two would not do,
 * since a webhook may have changed the object, for example by adding a label. */
static bool has_written(const struct write_task *task, const char *bridge)
{
    return task->last_bridge_version && text_equal(task->last_bridge, bridge) &&
           text_equal(task->last_bridge_version, task->item->live.resource_version);
}

/* Whether the step may be sent now. It may be changed to write a bridge. */
static bool takes_its_turn(struct write_step *step)
{
    struct write_task *task = step->task;
    const struct slice_group *group = task->item->group;
    const struct pending own = pending_of(task);
    struct buf bridge = { 0 };
    struct pending *others;
    size_t count = 0;
    enum turn turn;

    others = scratch_alloc(group->count * sizeof *others);
    for (const struct object_state *other = group->items; other; other = other->next_in_group)
        if (other->task && other->task != task && other->want.kind != DESIRED_NOTHING)
            others[count++] = pending_of(other->task);
    if (count == 0)
        return true;
    turn = order_turn(&own, others, count, &bridge);
    if (turn != TURN_BRIDGE) {
        buf_free(&bridge);
        return turn == TURN_NOW;
    }
    manifest_clear(&task->bridge);
    task->bridge = object_manifest(task->item, buf_span(&bridge));
    step->wanted = &task->bridge;
    step->is_bridge = true;
    return !has_written(task, buf_to_scratch(&bridge)) &&
           plan_action(task->item, step->wanted, true) != ACTION_NONE;
}

static bool look_at(struct workqueue *workqueue, struct write_task *task, bool offline,
                    struct write_step *step)
{
    struct object_state *item = task->item;

    *step = (struct write_step){ .task = task, .wanted = &item->want.manifest };
    step->action = plan_action(item, step->wanted, !offline);
    if (step->action == ACTION_NONE) {
        workqueue_finish(workqueue, task);
        return false;
    }
    if (offline || step->action == ACTION_READ)
        return true;
    if (store_is_superseded(workqueue->store, item)) {
        workqueue_move(workqueue, task, TASK_SUPERSEDED);
        return false;
    }
    if (!item->group->service)
        update_group(workqueue, task); /* a read may have shown whose slice it is */
    if (follows_unfinished(workqueue, item)) {
        workqueue_move(workqueue, task, TASK_BLOCKED);
        return false;
    }
    if (takes_its_turn(step))
        return true;
    workqueue_move(workqueue, task, TASK_WAITING);
    return false;
}

bool workqueue_has_next(const struct workqueue *workqueue)
{
    return fair_has_waiting(&workqueue->turns[LANE_MAIN]) ||
           (fair_has_waiting(&workqueue->turns[LANE_MEMORY]) &&
            workqueue->sent[LANE_MEMORY] < MAX_MEMORY_REQUESTS);
}

static struct write_task *take_turn(struct workqueue *workqueue)
{
    const enum lane lane = fair_has_waiting(&workqueue->turns[LANE_MAIN]) ? LANE_MAIN : LANE_MEMORY;

    return OWNER_OF(fair_next(&workqueue->turns[lane]), struct write_task, turn);
}

bool workqueue_next(struct workqueue *workqueue, bool offline, struct write_step *step)
{
    while (workqueue_has_next(workqueue)) {
        const struct scratch_mark mark = scratch_mark();
        struct write_task *task = offline ? workqueue->lists[TASK_READY] : take_turn(workqueue);

        if (!offline && workqueue->admits && !workqueue->admits(task))
            workqueue_move(workqueue, task, TASK_HELD);
        else if (look_at(workqueue, task, offline, step))
            return true;
        scratch_release(mark);
    }
    return false;
}

const char *const *workqueue_failovers(const struct workqueue *workqueue)
{
    const char **services = scratch_array(workqueue->counts[TASK_STANDBY] + 1, sizeof *services);
    size_t count = 0;
    const struct write_task *task;

    DL_FOREACH(workqueue->lists[TASK_STANDBY], task) {
        const struct object_state *item = task->item;

        if (item->want.basis.series &&
            endpoint_set_has_more_ready(object_desired_endpoints(item),
                                        object_live_endpoints(item)) &&
            !store_is_superseded(workqueue->store, item))
            services[count++] = table_key(item->id.namespace, object_service_name(item));
    }
    services[count] = NULL;
    return services;
}

bool step_is_fenced(const struct write_step *step)
{
    const struct object_state *item = step->task->item;

    return step->action == ACTION_READ ||
           (step->action == ACTION_UPDATE && item->want.basis.series && item->group->count == 1);
}
