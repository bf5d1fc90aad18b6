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
    WEIGHED_PLACES = 4096,  /* with this many places, a probe's memory counts in full */
    NOTICED_WAIT_MS = 250,
};

/* What the addresses of one group have in common, kept once. */
struct shared_check {
    UT_hash_handle hh;
    char *key, *tenant;
    size_t users;
    uint16_t joined; /* how many addresses have ever used it, modulo 65536 */
    uint64_t group_hash;
    struct fair_share *first_probes, *cpu;
    /* Targets that may hang wait in a group of their own, so that they do not delay the other
     * targets of their Service. */
    struct fair_share *quick_places, *slow_places;
    struct check check;
    size_t open_port_count;
    uint16_t open_ports[];
};

/* One address that is probed again and again. */
struct probe_task {
    int64_t id;
    struct shared_check *shared;
    struct probe_owner owner;
    struct coarse_timer timer;
    struct fair_item place;
    struct fair_item turn; /* in the pacer's queue before the first probe, then in the CPU's */
    union {
        int64_t last_due_ms; /* while it rests: when its last probe was due */
        int64_t queued_ms;   /* otherwise: when its present wait began */
    };
    uint32_t queued_in_run, waited_ms;
    struct ip addr;
    bool answered;
    bool is_resting; /* between two probes */
    uint16_t port, ordinal;
    char name[]; /* "" if it has none */
};

static struct shared_check *shared_checks;
static struct hashset tasks;
static size_t unanswered;

static uint32_t runs; /* how often scheduler_run has been called */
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

/* How many places one probe takes. A place stands for about 32 KiB, so sharing the places fairly
 * also shares the memory fairly. */
static uint16_t places_needed(const struct check *check)
{
    const int64_t for_tls = check->tls != TLS_OFF || check->profile ? 1 : 0;
    const int64_t for_body = check->body || check->type->reads_height ? 2 : 0;
    const int64_t weighed = places.places < WEIGHED_PLACES ? places.places : WEIGHED_PLACES;

    return (uint16_t)(1 + (for_tls + for_body) * weighed / WEIGHED_PLACES);
}

static void take_step(struct probe_task *task)
{
    if (task->owner.running) {
        probe_continue(&task->owner);
        return;
    }
    probe_start(&task->owner,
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
    struct probe_task *task = OWNER_OF(turn, struct probe_task, turn);

    task->waited_ms += (uint32_t)(cpu_queue_busy_ms() - task->queued_ms);
    take_step(task);
}

/* A group's running probes go before its new ones, since servers do not wait for ever. */
static void step_or_queue(struct probe_owner *owner)
{
    struct probe_task *task = OWNER_OF(owner, struct probe_task, owner);

    if (cpu_is_free()) {
        take_step(task);
        return;
    }
    if (owner->running)
        probe_pause(owner);
    task->queued_ms = cpu_queue_busy_ms();
    task->turn.is_urgent = owner->running != NULL;
    fair_add(task->shared->cpu, &task->turn);
}

/* A probe that loses its place to another group starts again once it gets a new one. No result is
 * reported, so the target is not blamed. */
static void lose_place(struct fair_item *place)
{
    struct probe_task *task = OWNER_OF(place, struct probe_task, place);

    probe_cancel(&task->owner);
    fair_remove(&task->turn);
    task->queued_ms = task->timer.deadline.due_ms;
    task->queued_in_run = runs - 1;
    task->waited_ms = 0;
}

static void become_due(struct coarse_timer *timer)
{
    struct probe_task *task = OWNER_OF(timer, struct probe_task, timer);

    task->queued_ms = clock_now_ms();
    task->is_resting = false;
    task->queued_in_run = runs;
    task->waited_ms = 0;
    fair_add(task->place.is_brief ? task->shared->quick_places : task->shared->slow_places,
             &task->place);
}

static void become_due_first(struct fair_item *turn)
{
    struct probe_task *task = OWNER_OF(turn, struct probe_task, turn);

    task->timer.deadline.due_ms = clock_now_ms();
    become_due(&task->timer);
}

void scheduler_run(void)
{
    pacer_run(&first_probes);
    for (struct fair_item *place; (place = fair_next(&places));) {
        struct probe_task *task = OWNER_OF(place, struct probe_task, place);

        if (task->queued_in_run != runs)
            task->waited_ms = (uint32_t)(clock_now_ms() - task->queued_ms);
        step_or_queue(&task->owner);
    }
    runs++;
    cpu_queue_run(take_queued_step);
}

/* An eighth of the descriptors is left for DNS lookups. */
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

/* The phase says where in each interval an address is probed, and is usually a hash of the address.
 * But heights are comparable only if they are read at the same moment, so the nodes of one chain
 * share a phase. And any server of a database may be the first to show a failover, so those servers
 * are spread evenly over the interval, in steps of the golden ratio. */
static uint64_t phase_of(const struct probe_task *task)
{
    const struct shared_check *shared = task->shared;

    if (shared->check.type->reads_height)
        return shared->group_hash;
    if (shared->check.role == ROLE_PRIMARY && !shared->check.sentinel_master)
        return shared->group_hash / 2 +
               (uint64_t)shared->check.interval_ms * task->ordinal * 618 / 1000;
    return hash_bytes(shared->group_hash + task->port, &task->addr, sizeof task->addr);
}

static int64_t next_due_ms(const struct probe_task *task, int64_t now_ms)
{
    const int64_t interval_ms = task->shared->check.interval_ms;
    const uint64_t phase = phase_of(task);
    const int64_t soonest_ms = task->timer.deadline.due_ms + interval_ms / 2;
    const int64_t from_ms = soonest_ms > now_ms ? soonest_ms : now_ms;

    return from_ms + interval_ms -
           (from_ms + (int64_t)(phase % (uint64_t)interval_ms)) % interval_ms;
}

static void probe_done(struct probe_owner *owner, const struct result *result)
{
    struct probe_task *task = OWNER_OF(owner, struct probe_task, owner);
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
    struct probe_task *task;

    if (!shared)
        return false;
    task = xmalloc(sizeof *task + strlen(name) + 1);
    *task = (struct probe_task){ .id = request->head.id,
                                 .shared = shared,
                                 .owner = { .done = probe_done, .ready = step_or_queue },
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

static struct probe_task *find_task(int64_t id)
{
    const uint64_t hash = hash_number(0, (uint64_t)id);
    struct probe_task *task;

    for (size_t at = 0; (task = hashset_find(&tasks, hash, &at)) && task->id != id;)
        continue;
    return task;
}

void scheduler_hurry(int64_t id, int64_t interval_ms)
{
    struct probe_task *task = find_task(id);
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
    struct probe_task *task = find_task(id);

    if (!task)
        return;
    probe_cancel(&task->owner);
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
