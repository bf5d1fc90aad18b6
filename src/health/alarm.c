#include "alarm.h"

#include "clock.h"
#include "loop.h"
#include "mem.h"

enum {
    GRID_MS = 10,
    RINGS_A_TURN = 256, /* then sockets and stdin get their turn */
};

/* With a copy of the time, since looking into each alarm on the way would miss the cache. */
struct slot {
    int64_t due_ms;
    struct alarm *alarm;
};

static struct slot *heap; /* heap[1] is due first */
static size_t count, room;
static struct timer timer;
static int64_t armed_for_ms; /* 0 if the timer is not running */

static void put(struct slot slot, size_t place)
{
    heap[place] = slot;
    slot.alarm->place = place;
}

/* Puts the slot where it belongs, starting from a place that is vacant. */
static void sift(struct slot slot, size_t place)
{
    for (; place > 1 && heap[place / 2].due_ms > slot.due_ms; place /= 2)
        put(heap[place / 2], place);
    for (size_t child; (child = place * 2) <= count; place = child) {
        child += child < count && heap[child + 1].due_ms < heap[child].due_ms;
        if (heap[child].due_ms >= slot.due_ms)
            break;
        put(heap[child], place);
    }
    put(slot, place);
}

void alarm_set(struct alarm *alarm, int64_t due_ms)
{
    if (!alarm->place && count + 1 >= room) {
        room = room ? room * 2 : 64;
        heap = xreallocarray(heap, room, sizeof *heap);
    }
    alarm->due_ms = due_ms;
    sift((struct slot){ due_ms, alarm }, alarm->place ? alarm->place : ++count);
}

void alarm_clear(struct alarm *alarm)
{
    struct slot last;

    if (!alarm->place)
        return;
    last = heap[count--];
    if (last.alarm != alarm)
        sift(last, alarm->place);
    alarm->place = 0;
}

static void ring_all(struct timer *fired)
{
    const int64_t now_ms = clock_now_ms();

    (void)fired;
    armed_for_ms = 0;
    for (int i = 0; i < RINGS_A_TURN && count > 0 && heap[1].due_ms <= now_ms; i++) {
        struct alarm *alarm = heap[1].alarm;

        alarm_clear(alarm);
        alarm->ring(alarm);
    }
}

void alarms_arm(void)
{
    int64_t due_ms;

    if (count == 0)
        return;
    due_ms = (heap[1].due_ms / GRID_MS + 1) * GRID_MS;
    if (armed_for_ms && armed_for_ms <= due_ms)
        return;
    if (!timer.event)
        timer_init(&timer, ring_all);
    timer_start(&timer, due_ms - clock_now_ms());
    armed_for_ms = due_ms;
}
