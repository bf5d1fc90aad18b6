#include "probe/scheduler.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/hashset.h"
#include "probe/connection/probe.h"
#include "probe/timing/cpu_queue.h"
#include "probe/timing/pacer.h"
#include "probe/timing/timer.h"
#include "stage/stage.h"

enum {
    FIRST_PROBES_A_MS = 5, /* so that a start does not flood the targets */
    LOCAL_RETRY_MS = 100,
    SLOW_US = 1000000,
    SPARE_DESCRIPTORS = 24, /* for the pipes, the loop and files */
    WEIGHED_PLACES = 4096,  /* from this many on, a probe's memory counts in full */
    NOTICED_WAIT_MS = 250,
};

/* What the addresses of one group have in common, kept once. */
struct shared_check {
    UT_hash_handle hh;
    char *key, *tenant;
    size_t users;
    uint16_t joined; /* how many tasks have, modulo 65536 */
    uint64_t group_hash;
    struct fair_share *first_probes, *cpu;
    /* Targets that may hang wait apart, so that they do not hold up their own Service's others. */
    struct fair_share *quick_places, *slow_places;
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
    struct fair_item place;
    struct fair_item turn; /* in the pacer's queue at first, and then in the CPU's */
    int64_t queued_ms;     /* when its present wait began */
    uint32_t queued_in_run, waited_ms;
    struct ip addr;
    bool answered;
    bool is_resting; /* between two probes */
    uint16_t port, ordinal;
    int64_t last_due_ms;
    char name[]; /* "" if it has none */
};

static struct shared_check *shared_checks;
static struct hashset tasks;
static size_t unanswered;

static uint32_t runs; /* of scheduler_run */
static struct fair_queue places;
static struct pacer first_probes;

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

static void join_queues(struct shared_check *shared, const struct request_head *head)
{
    shared->first_probes = fair_join(&first_probes.queue, head->tenant, head->group);
    shared->cpu = fair_join(&cpu_queue, head->tenant, head->group);
    shared->quick_places =
        fair_join(&places, head->tenant, scratch_printf("quick/%s", head->group));
    shared->slow_places = fair_join(&places, head->tenant, scratch_printf("slow/%s", head->group));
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
        join_queues(shared, &request->head);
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
    fair_leave(shared->first_probes);
    fair_leave(shared->cpu);
    fair_leave(shared->quick_places);
    fair_leave(shared->slow_places);
    check_free(&shared->check);
    free(shared->key);
    free(shared->tenant);
    free(shared);
}

/* A place stands for about 32 KiB, so sharing out the places shares out the memory too. */
static uint16_t places_needed(const struct check *check)
{
    const int64_t for_tls = check->tls != TLS_OFF || check->profile ? 1 : 0;
    const int64_t for_body = check->body || check->type->reads_height ? 2 : 0;
    const int64_t weighed = places.places < WEIGHED_PLACES ? places.places : WEIGHED_PLACES;

    return (uint16_t)(1 + (for_tls + for_body) * weighed / WEIGHED_PLACES);
}

static void take_step(struct task *task)
{
    if (task->prober.running) {
        probe_continue(&task->prober);
        return;
    }
    probe_start(&task->prober,
                &(struct probe_plan){ .check = &task->shared->check,
                                      .tenant = task->shared->tenant,
                                      .addr = task->addr,
                                      .name = *task->name ? task->name : NULL,
                                      .port = task->port,
                                      .open_ports = task->shared->open_ports,
                                      .open_port_count = task->shared->open_port_count });
}

static void take_queued_step(struct fair_item *turn)
{
    struct task *task = OWNER_OF(turn, struct task, turn);

    task->waited_ms += (uint32_t)(cpu_queue_busy_ms() - task->queued_ms);
    take_step(task);
}

/* A group finishes its probes before it begins more, since servers do not wait for ever. */
static void step_or_queue(struct prober *prober)
{
    struct task *task = OWNER_OF(prober, struct task, prober);

    if (cpu_is_free()) {
        take_step(task);
        return;
    }
    if (prober->running)
        probe_pause(prober);
    task->queued_ms = cpu_queue_busy_ms();
    task->turn.is_urgent = prober->running != NULL;
    fair_add(task->shared->cpu, &task->turn);
}

/* It begins again when it gets another place. Nothing is reported, so no target is blamed. */
static void lose_place(struct fair_item *place)
{
    struct task *task = OWNER_OF(place, struct task, place);

    probe_cancel(&task->prober);
    fair_remove(&task->turn);
    task->queued_ms = task->timer.deadline.due_ms;
    task->queued_in_run = runs - 1;
    task->waited_ms = 0;
}

static void become_due(struct coarse_timer *timer)
{
    struct task *task = OWNER_OF(timer, struct task, timer);

    task->queued_ms = clock_now_ms();
    task->is_resting = false;
    task->queued_in_run = runs;
    task->waited_ms = 0;
    fair_add(task->place.is_brief ? task->shared->quick_places : task->shared->slow_places,
             &task->place);
}

static void become_due_first(struct fair_item *turn)
{
    struct task *task = OWNER_OF(turn, struct task, turn);

    task->timer.deadline.due_ms = clock_now_ms();
    become_due(&task->timer);
}

void scheduler_run(void)
{
    pacer_run(&first_probes);
    for (struct fair_item *place; (place = fair_next(&places));) {
        struct task *task = OWNER_OF(place, struct task, place);

        if (task->queued_in_run != runs)
            task->waited_ms = (uint32_t)(clock_now_ms() - task->queued_ms);
        step_or_queue(&task->prober);
    }
    runs++;
    cpu_queue_run(take_queued_step);
}

/* An eighth of the descriptors is left for look-ups. */
void scheduler_init(void)
{
    int64_t count = prober_settings.max_probes;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
            limit.rlim_cur = limit.rlim_max;
        limit.rlim_cur -= limit.rlim_cur / 8;
        if (limit.rlim_cur < (rlim_t)count + SPARE_DESCRIPTORS)
            count = limit.rlim_cur > SPARE_DESCRIPTORS ? (int64_t)limit.rlim_cur - SPARE_DESCRIPTORS
                                                       : 1;
    }
    places = (struct fair_queue){ .places = count, .reserve = count / 4, .evicted = lose_place };
    first_probes = (struct pacer){ FIRST_PROBES_A_MS, become_due_first };
}

/* Each address has its own phase in the interval. But heights are comparable only if they are read
 * at the same moment, so the nodes of one chain share a phase. A failover shows on any of its
 * servers, so those are spread evenly, by steps of the golden ratio. */
static uint64_t phase_of(const struct task *task)
{
    const struct shared_check *shared = task->shared;

    if (shared->check.type->reads_height)
        return shared->group_hash;
    if (shared->check.role == ROLE_PRIMARY && !shared->check.sentinel_master)
        return shared->group_hash / 2 +
               (uint64_t)shared->check.interval_ms * task->ordinal * 618 / 1000;
    return hash_bytes(shared->group_hash + task->port, &task->addr, sizeof task->addr);
}

static int64_t next_due_ms(const struct task *task, int64_t now_ms)
{
    const int64_t interval_ms = task->shared->check.interval_ms;
    const uint64_t phase = phase_of(task);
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
    struct probe_report report = {
        .result = *result,
        .throttled = task->waited_ms > NOTICED_WAIT_MS &&
                     task->waited_ms > task->shared->check.interval_ms / 2,
    };

    if (task->shared->check.type->reads_height) {
        report.due_ms = task->timer.deadline.due_ms;
        report.next_ms = next_ms;
    }
    probe_report_put(stage_out(), task->id, &report);
    unanswered -= !task->answered;
    task->answered = true;
    fair_remove(&task->place);
    if (result->reason != REASON_LOCAL)
        task->place.is_brief = result->reason != REASON_TIMEOUT && result->latency_us <= SLOW_US;
    task->is_resting = true;
    task->last_due_ms = task->timer.deadline.due_ms;
    coarse_timer_set(&task->timer, next_ms);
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
                           .prober = { .done = probe_done, .ready = step_or_queue },
                           .timer.fire = become_due,
                           .addr = request->addr,
                           .place.weight = places_needed(&shared->check),
                           .port = request->port,
                           .ordinal = shared->joined++ };
    stpcpy(task->name, name);
    hashset_add(&tasks, hash_number(0, (uint64_t)task->id), task);
    unanswered++;
    fair_add(shared->first_probes, &task->turn);
    return true;
}

static struct task *find_task(int64_t id)
{
    const uint64_t hash = hash_number(0, (uint64_t)id);
    struct task *task;

    for (size_t at = 0; (task = hashset_find(&tasks, hash, &at)) && task->id != id;)
        continue;
    return task;
}

void scheduler_hurry(int64_t id, int64_t interval_ms)
{
    struct task *task = find_task(id);
    int64_t due_ms = clock_now_ms();

    if (!task || !task->is_resting || interval_ms < MIN_INTERVAL_MS ||
        interval_ms >= task->timer.deadline.due_ms - task->last_due_ms)
        return;
    if (due_ms < task->last_due_ms + interval_ms)
        due_ms = task->last_due_ms + interval_ms;
    coarse_timer_set(&task->timer, due_ms);
}

void scheduler_remove(int64_t id)
{
    struct task *task = find_task(id);

    if (!task)
        return;
    probe_cancel(&task->prober);
    coarse_timer_clear(&task->timer);
    fair_remove(&task->place);
    fair_remove(&task->turn);
    hashset_remove(&tasks, hash_number(0, (uint64_t)id), task);
    release_check(task->shared);
    unanswered -= !task->answered;
    free(task);
}

size_t scheduler_unanswered(void)
{
    return unanswered;
}
