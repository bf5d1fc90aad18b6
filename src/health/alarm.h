/* Timers by the ten thousand. They ring on a coarse grid, so that one wake-up serves many, and each
 * takes a quarter of the memory of one of the loop's own. */
#ifndef ALARM_H
#define ALARM_H

#include <stddef.h>
#include <stdint.h>

/* To embed in its owner. Starts as { .ring = ... }. */
struct alarm {
    void (*ring)(struct alarm *alarm);
    int64_t due_ms;
    size_t place; /* in the heap, from 1; 0 while it is not set */
};

/* Replaces an earlier setting. It never rings early. */
void alarm_set(struct alarm *alarm, int64_t due_ms);
void alarm_clear(struct alarm *alarm);

/* Call once after each turn of the loop. */
void alarms_arm(void);

#endif
