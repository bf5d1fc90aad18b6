/* Pauses the reading of a listing's page for a moment, so that its bytes are handled in large
 * pieces, which costs less CPU. The first piece after a quiet spell is not delayed. Watch events,
 * and so failovers, never pass through here. */
#ifndef WATCH_BATCH_DELAY_H
#define WATCH_BATCH_DELAY_H

#include "client/client.h"
#include "stage/loop.h"

struct batch_delay {
    struct client_call *call;
    int64_t delay_ms;
    struct timer timer;
    bool paused;
    bool reading; /* bytes came in this turn of the loop */
    size_t bytes; /* read since the last lull */
};

void batch_delay_init(struct batch_delay *batch_delay, struct client_call *call, int64_t delay_ms);

/* Call from the request's data callback. */
void batch_delay_after(struct batch_delay *batch_delay, size_t bytes);

/* The call has ended. */
void batch_delay_cancel(struct batch_delay *batch_delay);

#endif
