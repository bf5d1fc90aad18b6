/* A replica's model of ep-probe: it keeps the requests, and answers them from the model world. */
#ifndef SIMULATION_ENDPIPE_PROBER_H
#define SIMULATION_ENDPIPE_PROBER_H

#include "../world/replies.h"
#include "prober_api/messages.h"

enum { MAX_REQUESTS = 32, MAX_LOOKUP_MS = 1500 };

struct request {
    int64_t id;
    char name[32]; /* to look up; empty in the request for a probe */
    int address;
    bool is_for_sentinel;
    int64_t interval_ms, timeout_ms;
    int64_t began_ms, next_ms; /* when the last probe or lookup began, and when the next will */

    /* Of the one that is under way. Of a lookup's reply, only the address is used. */
    int64_t done_ms; /* 0 if there is none */
    struct reply reply;
};

/* Starts as { 0 }. */
struct prober {
    struct request requests[MAX_REQUESTS];
    int count;
};

/* What is wrong with a replica's probes. It outlasts a restart. */
struct probe_troubles {
    uint64_t unreachable, refusing; /* addresses */
    int64_t unreachable_until_ms, refusing_until_ms, stalled_until_ms;
};

/* Takes lines of PROBE, HURRY, RESOLVE and STOP messages, and cuts the text up as it does so.
 * Returns the addresses that are to be probed anew. */
uint64_t prober_take_messages(struct prober *prober, char *lines);

/* Begins whatever is due. Gives a copy of one request whose reply is complete, if there is one. */
bool prober_next_reply(struct prober *prober, const struct probe_troubles *troubles,
                       struct request *done);

#endif
