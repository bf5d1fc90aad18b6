/* Sends the work queue's requests, several at once but one at a time for an object, and retries. */
#ifndef APPLY_WRITE_WRITER_H
#define APPLY_WRITE_WRITER_H

#include "apply/plan/workqueue.h"

enum writer_mode {
    WRITER_WRITES,    /* whenever it holds the Lease, and otherwise stands by */
    WRITER_STANDS_BY, /* keeps track, and sends nothing */
    WRITER_PLANS,     /* prints what it would send, and needs no cluster */
};

struct writer_settings {
    struct workqueue *workqueue;
    enum writer_mode mode;
    size_t concurrency;
};

void writer_init(const struct writer_settings *settings);

/* Abandons the requests in flight. */
void writer_cancel(void);

/* Starts whatever may start. */
void writer_pump(void);

/* From now on, gives up on what keeps failing. */
void writer_drain(void);

/* While draining: whether nothing more will be sent. */
bool writer_idle(void);

/* Once idle: EXIT_DONE if everything was written, or else how hopeless the rest is. */
enum exit_status writer_exit_status(void);

#endif
