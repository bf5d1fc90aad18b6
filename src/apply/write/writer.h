/* Sends the work queue's requests and retries them. Several may be in flight, but only one for each
 * object. */
#ifndef APPLY_WRITE_WRITER_H
#define APPLY_WRITE_WRITER_H

#include "apply/plan/workqueue.h"
#include "apply/state/verdicts.h"

enum writer_mode {
    WRITER_WRITES,    /* whenever it holds the Lease, and otherwise stands by */
    WRITER_STANDS_BY, /* keeps track, and sends nothing */
    WRITER_PLANS,     /* prints what it would send, and needs no cluster */
};

struct writer_settings {
    struct workqueue *workqueue;
    const struct verdicts *verdicts;
    enum writer_mode mode;
    size_t concurrency;
};

void writer_init(const struct writer_settings *settings);

/* Abandons the requests in flight. */
void writer_cancel(void);

/* Starts every request that may be sent now. */
void writer_pump(void);

/* From now on, gives up on what keeps failing. */
void writer_drain(void);

/* While draining: whether nothing more will be sent. */
bool writer_idle(void);

/* Call once the writer is idle. EXIT_DONE if everything was written, EXIT_CONFIG if the server
 * refused something, and otherwise EXIT_TEMPORARY. */
enum exit_status writer_exit_status(void);

#endif
