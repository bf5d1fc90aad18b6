/* What a probe finds at an address of the model. */
#ifndef SIMULATION_WORLD_REPLIES_H
#define SIMULATION_WORLD_REPLIES_H

#include "check/result.h"
#include "servers.h"

/* A reply holds the facts as they were when the probe began, and so can be delivered later. */
struct reply {
    int address;
    bool is_of_sentinel;
    int64_t began_ms;
    enum reason reason;
    struct server server; /* if the server itself answered */
    bool is_replicating;
    int named_address; /* a replica's source, or a Sentinel's master; 0 if there is none */
};

struct reply reply_from(int address, bool is_of_sentinel);

/* Whether the server itself gave a yes or a no. */
static inline bool reply_is_answer(const struct reply *reply)
{
    return reply->reason == REASON_OK || reply->reason == REASON_REPLICA ||
           reply->reason == REASON_PRIMARY || reply->reason == REASON_STATUS;
}

/* As ep-probe would report it. Its texts are in scratch. */
struct result reply_result(const struct reply *reply);

#endif
