/* The event loop of a stage that also has sockets and timers. After each turn it flushes stdout and
 * releases scratch. */
#ifndef STAGE_LOOP_H
#define STAGE_LOOP_H

#include <event2/event.h>

#include "stream/reader.h"

/* Any of these may be NULL. Stdin is read only if there is a record handler. */
struct loop_handlers {
    void (*record)(const struct record *record);

    /* The input is over, well or badly; a failure has been printed. Default: stage_end. */
    void (*ended)(const struct ending *ending);

    /* A signal asks the stage to stop. Default: stage_end. */
    void (*stopped)(const struct ending *ending);

    /* Nobody reads stdout any more. Default: stage_reader_gone. */
    void (*reader_gone)(void);

    /* Every callback of this turn has run: the place to act on what they gathered. */
    void (*turn)(void);
};

struct event_base *loop_base(void);
_Noreturn void loop_run(const struct loop_handlers *handlers);

/* A one-shot timer, to embed in its owner: fire finds that with OWNER_OF. With no fire, it
 * only causes a turn of the loop. */
struct timer {
    struct event *event;
    void (*fire)(struct timer *timer);
};

void timer_init(struct timer *timer, void (*fire)(struct timer *timer));
void timer_start(struct timer *timer, int64_t delay_ms); /* replaces an earlier start */
void timer_stop(struct timer *timer);
bool timer_running(const struct timer *timer);
void timer_free(struct timer *timer);

#endif
