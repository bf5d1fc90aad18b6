/* Resets both ends of connections. It reads no clock, and acts only through struct closer_world.
 *
 * An end obeys a reset only if that has the very sequence number that the end expects, and the
 * connection table does not tell that number. So the client and then the server each get a round:
 *
 * 1. The end's packets are intercepted, so that its sequence numbers stand still.
 * 2. It is sent a probe, which is a segment that it must reject. Its answer shows the numbers.
 * 3. It is sent the reset between two more probes. An end that has no such connection any more
 *    answers the second with a reset of its own, which is the proof. So is lasting silence from an
 *    end that answered the first.
 *
 * Nothing is done to the server or to the table until the client has been reset, so a connection
 * whose client cannot be reset goes on working. A round that fails is tried again later. */
#ifndef DISCONNECT_CLOSER_H
#define DISCONNECT_CLOSER_H

#include "base/deadlines.h"
#include "disconnect/segment.h"

/* The pace: in each tick at most that many ends are sent packets, three each at most. */
enum { CLOSER_TICK_MS = 10, CLOSER_ENDS_PER_TICK = 192 };

enum { CLOSER_ROUND_MS = 3000 }; /* a round that has lasted that long fails at its next step */

/* Why a connection is closed. */
struct grounds {
    const char *namespace, *service, *reason;
};

struct closer_world {
    /* Whether the connection is still to be closed, and why. The texts are borrowed. */
    bool (*is_wrong)(const struct flow *flow, struct grounds *grounds);

    enum entry_state (*find_entry)(const struct flow *flow, enum side side);
    bool (*delete_entry)(const struct flow *flow);

    /* Begins or ends the interception of these packets, as of the next commit. */
    void (*intercept)(const struct tuple *tuple, bool on);
    void (*commit)(void);

    bool (*send)(const struct segment *segment, enum side to);
    void (*client_was_reset)(const struct flow *flow, const struct grounds *grounds);
};

/* The caller sets the first two members, and leaves the others zero. */
struct closer {
    const struct closer_world *world;
    bool tries_once; /* a round that fails is not repeated */

    uint64_t closed;            /* connections whose client has been reset */
    size_t failing[SIDE_COUNT]; /* clients and servers whose last round failed */

    struct closing *by_flow, *by_tuple; /* all, and those in a round */
    struct deadlines in_round, waiting[SIDE_COUNT];
    int64_t next_tick_ms;
};

/* False if the connection is being closed already. */
bool closer_add(struct closer *closer, const struct flow *flow, int64_t now_ms);

/* Takes an intercepted segment. */
void closer_hear(struct closer *closer, const struct segment *segment, int64_t now_ms);

/* When closer_tick has something to do, or INT64_MAX if no connection is being closed. */
int64_t closer_due_ms(const struct closer *closer);

void closer_tick(struct closer *closer, int64_t now_ms);

void closer_free(struct closer *closer);

#endif
