#include "probe/scheduler.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/hashset.h"
#include "base/workqueue.h"
#include "probe/probe.h"
#include "probe/timer.h"
#include "stage/stage.h"

enum {
    FIRST_PROBES_A_MS = 5, /* so that a start does not flood the targets */
    LOCAL_RETRY_MS = 100,
    SLOW_US = 1000000,
};

/* What the addresses of one group have in common, kept once. */
struct shared_check {
    UT_hash_handle hh;
    char *key, *tenant;
    size_t users;
    uint64_t group_hash;
    struct check check;
    size_t open_port_count;
    uint16_t open_ports[];
};

/* One address that is probed again and again. */
struct task {
    int64_t id;
    struct shared_check *shared;
    struct prober prober;
    struct coarse_timer timer;
    struct work work; /* while it waits for a place among the probes in flight */
    struct ip addr;
    bool answered, may_hang;
    uint16_t port;
    char name[]; /* "" if it has none */
};

static struct shared_check *shared_checks;
static struct hashset tasks;
static size_t unanswered;

/* Probes that may hang wait apart, and cannot take every place, so that one Service's silent
 * targets do not hold up the checks of another's. */
static struct work_queue quick_queue, slow_queue;

static const char *key_of(const struct probe_request *request)
{
    struct probe_request common = *request;
    struct buf key = { 0 };

    common.head.id = common.port = 0;
    common.addr = (struct ip){ 0 };
    common.name = NULL;
    probe_request_put(&key, &common);
    return buf_to_scratch(&key);
}

static bool read_check(const struct probe_request *request, struct check *check, struct error *err)
{
    cJSON *settings = json_tree(request->settings);

    if (!cJSON_IsObject(settings))
        settings = cJSON_CreateObject();
    json_set(settings, "check", cJSON_CreateString(request->check));
    json_set(settings, "interval",
             cJSON_CreateString(scratch_printf("%" PRId64 "ms", request->interval_ms)));
    json_set(settings, "timeout",
             cJSON_CreateString(scratch_printf("%" PRId64 "ms", request->timeout_ms)));
    if (!check_read(settings, check, err))
        return false;
    check->lenient = request->lenient;
    return true;
}

static struct shared_check *hold_check(const struct probe_request *request, struct error *err)
{
    const size_t port_bytes = request->open_port_count * sizeof *request->open_ports;
    const char *key = key_of(request);
    struct shared_check *shared;
    struct check check;

    HASH_FIND_STR(shared_checks, key, shared);
    if (!shared) {
        if (!read_check(request, &check, err))
            return NULL;
        shared = xmalloc(sizeof *shared + port_bytes);
        *shared = (struct shared_check){ .key = xstrdup(key),
                                         .tenant = xstrdup(request->head.tenant),
                                         .group_hash = hash_text(hash_text(0, request->head.tenant),
                                                                 request->head.group),
                                         .check = check,
                                         .open_port_count = request->open_port_count };
        memcpy(shared->open_ports, request->open_ports, port_bytes);
        TABLE_ADD(shared_checks, shared->key, shared);
    }
    shared->users++;
    return shared;
}

static void release_check(struct shared_check *shared)
{
    if (--shared->users > 0)
        return;
    HASH_DEL(shared_checks, shared);
    check_free(&shared->check);
    free(shared->key);
    free(shared->tenant);
    free(shared);
}

static struct work_queue *queue_of(const struct task *task)
{
    return task->may_hang ? &slow_queue : &quick_queue;
}

void scheduler_admit(void)
{
    while (!probes_fill(100)) {
        struct work *work =
            work_next(slow_queue.first && !probes_fill(75) ? &slow_queue : &quick_queue);
        struct task *task = work ? OWNER_OF(work, struct task, work) : NULL;

        if (!task)
            return;
        probe_start(&task->prober,
                    &(struct probe_plan){ .check = &task->shared->check,
                                          .tenant = task->shared->tenant,
                                          .addr = task->addr,
                                          .name = *task->name ? task->name : NULL,
                                          .port = task->port,
                                          .open_ports = task->shared->open_ports,
                                          .open_port_count = task->shared->open_port_count });
    }
}

static void become_due(struct coarse_timer *timer)
{
    struct task *task = OWNER_OF(timer, struct task, timer);

    work_add(queue_of(task), &task->work);
    scheduler_admit();
}

/* Each address has its own phase in the interval. But heights are comparable only if they are read
 * at the same moment, so the nodes of one chain share a phase. */
static int64_t next_due_ms(const struct task *task, int64_t now_ms)
{
    const struct shared_check *shared = task->shared;
    const int64_t interval_ms = shared->check.interval_ms;
    const uint64_t phase =
        shared->check.type->reads_height
            ? shared->group_hash
            : hash_bytes(shared->group_hash + task->port, &task->addr, sizeof task->addr);
    const int64_t soonest_ms = task->timer.deadline.due_ms + interval_ms / 2;
    const int64_t from_ms = soonest_ms > now_ms ? soonest_ms : now_ms;

    return from_ms + interval_ms -
           (from_ms + (int64_t)(phase % (uint64_t)interval_ms)) % interval_ms;
}

static void probe_done(struct prober *prober, const struct result *result)
{
    struct task *task = OWNER_OF(prober, struct task, prober);
    const int64_t now_ms = clock_now_ms();
    const int64_t next_ms =
        result->reason == REASON_LOCAL ? now_ms + LOCAL_RETRY_MS : next_due_ms(task, now_ms);
    struct probe_report report = { .result = *result };

    if (task->shared->check.type->reads_height) {
        report.due_ms = task->timer.deadline.due_ms;
        report.next_ms = next_ms;
    }
    probe_report_put(stage_out(), task->id, &report);
    unanswered -= !task->answered;
    task->answered = true;
    if (result->reason != REASON_LOCAL)
        task->may_hang = result->reason == REASON_TIMEOUT || result->latency_us > SLOW_US;
    coarse_timer_set(&task->timer, next_ms);
}

static int64_t first_due_ms(void)
{
    static int64_t next_slot; /* in probes since the clock began */
    const int64_t now_slot = clock_now_ms() * FIRST_PROBES_A_MS;

    next_slot = (next_slot > now_slot ? next_slot : now_slot) + 1;
    return next_slot / FIRST_PROBES_A_MS;
}

bool scheduler_add(const struct probe_request *request, struct error *err)
{
    const char *name = request->name ? request->name : "";
    struct shared_check *shared = hold_check(request, err);
    struct task *task;

    if (!shared)
        return false;
    task = xmalloc(sizeof *task + strlen(name) + 1);
    *task = (struct task){ .id = request->head.id,
                           .shared = shared,
                           .prober.done = probe_done,
                           .prober.ready = probe_continue,
                           .timer.fire = become_due,
                           .addr = request->addr,
                           .may_hang = true,
                           .port = request->port };
    stpcpy(task->name, name);
    hashset_add(&tasks, hash_number(0, (uint64_t)task->id), task);
    unanswered++;
    coarse_timer_set(&task->timer, first_due_ms());
    return true;
}

void scheduler_remove(int64_t id)
{
    const uint64_t hash = hash_number(0, (uint64_t)id);
    struct task *task;

    for (size_t at = 0; (task = hashset_find(&tasks, hash, &at)) && task->id != id;)
        continue;
    if (!task)
        return;
    probe_cancel(&task->prober);
    coarse_timer_clear(&task->timer);
    work_remove(queue_of(task), &task->work);
    hashset_remove(&tasks, hash, task);
    release_check(task->shared);
    unanswered -= !task->answered;
    free(task);
}

size_t scheduler_unanswered(void)
{
    return unanswered;
}
