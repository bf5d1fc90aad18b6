/* The event loop of a stage that also has sockets and timers. After each turn it flushes stdout and
 * releases scratch. */
#ifndef STAGE_LOOP_H
#define STAGE_LOOP_H

#include "stage/timer.h"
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

_Noreturn void loop_run(const struct loop_handlers *handlers);

#endif
