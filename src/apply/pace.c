#include "pace.h"

#include "backoff.h"
#include "clock.h"
#include "loop.h"

enum {
    RATION = 50, /* retries a second */
    RATION_WAIT_MS = 100,
    REPAIR_MEMORY_MS = 20000,
    REPAIR_CAP_MS = 10000,
};

static struct agenda *agenda;
static struct timer alarm_timer;
static int64_t alarm_ms, paused_until_ms;
static unsigned pauses;
static int64_t ration, refilled_ms;
static bool unrationed;

static void set_alarm(int64_t at_ms)
{
    if (timer_running(&alarm_timer) && alarm_ms <= at_ms)
        return;
    alarm_ms = at_ms;
    timer_start(&alarm_timer, at_ms - clock_now_ms() + 1);
}

static void refill(int64_t now_ms)
{
    const int64_t earned = (now_ms - refilled_ms) * RATION / 1000;

    if (earned == 0)
        return;
    refilled_ms = now_ms;
    if (ration < RATION)
        ration = ration + earned < RATION ? ration + earned : RATION;
}

static void alarm_rang(struct timer *timer)
{
    const int64_t now_ms = clock_now_ms();
    int64_t soonest_ms = INT64_MAX;
    struct task *task, *next;

    (void)timer;
    refill(now_ms);
    DL_FOREACH_SAFE(agenda->lists[TASK_RESTING], task, next) {
        const bool rationed = task->rationed && !unrationed;
        int64_t due_ms = task->due_ms;

        if (rationed && ration == 0 && due_ms < now_ms + RATION_WAIT_MS)
            due_ms = now_ms + RATION_WAIT_MS;
        if (due_ms <= now_ms) {
            ration -= rationed;
            agenda_move(agenda, task, TASK_READY);
        } else if (due_ms < soonest_ms) {
            soonest_ms = due_ms;
        }
    }
    if (soonest_ms != INT64_MAX)
        set_alarm(soonest_ms);
}

void pace_init(struct agenda *given)
{
    agenda = given;
    timer_init(&alarm_timer, alarm_rang);
}

void pace_rest(struct task *task, int64_t until_ms)
{
    task->due_ms = until_ms;
    agenda_move(agenda, task, TASK_RESTING);
    set_alarm(until_ms);
}

void pace_pause(int64_t least_ms)
{
    const int64_t now_ms = clock_now_ms();

    if (paused_until_ms <= now_ms)
        paused_until_ms = now_ms + backoff_ms(++pauses, BACKOFF_SERVER_MS);
    if (paused_until_ms < now_ms + least_ms)
        paused_until_ms = now_ms + least_ms;
}

bool pace_is_paused(int64_t now_ms)
{
    if (paused_until_ms <= now_ms)
        return false;
    set_alarm(paused_until_ms);
    return true;
}

unsigned pace_pauses(void)
{
    return pauses;
}

void pace_note_answer(void)
{
    pauses = 0;
}

void pace_note_recovery(void)
{
    const int64_t resting = (int64_t)agenda->counts[TASK_RESTING];

    if (ration < resting)
        ration += RATION;
}

void pace_end_rationing(void)
{
    unrationed = true;
}

/* Two writers that each undo the other would otherwise go as fast as the server lets them. */
void pace_note_write(struct task *task, int64_t now_ms)
{
    struct item *item = task->item;

    if (!item->was_right || task->counted_as_repair)
        return;
    task->counted_as_repair = true;
    item->repairs = now_ms - item->repaired_ms < REPAIR_MEMORY_MS ? item->repairs + 1 : 1;
    item->repaired_ms = now_ms;
    if (item->repairs == FREE_REPAIRS + 1)
        diag_warn("%s: something else keeps changing it; repairing it more slowly",
                  object_title(&item->id));
    if (item->repairs > FREE_REPAIRS)
        task->due_ms = now_ms + backoff_ms(item->repairs - FREE_REPAIRS, REPAIR_CAP_MS);
}
