/* The probes and lookups that are wanted now, each under an id. The code that runs the prober sends
 * them. */
#ifndef HEALTH_OBSERVE_REQUESTS_H
#define HEALTH_OBSERVE_REQUESTS_H

#include "base/buf.h"
#include "base/hashset.h"
#include "base/workqueue.h"
#include "check/reason.h"

/* To embed in what is probed or looked up. Starts as { 0 }. */
struct prober_request {
    int64_t id;     /* 0 while nothing is asked */
    int64_t due_ms; /* when the next result is expected; 0 until the request is sent */
    struct work unsent;
    const struct requester *by;
    bool is_lookup;
    bool is_hurried; /* its next probe has been asked for early */
};

/* Starts as { 0 }. */
struct prober_requests {
    struct hashset by_id;
    int64_t last_id;
    struct work_queue unsent;
    struct buf stops;                /* the STOP and HURRY messages that have yet to be sent */
    uint64_t outcomes[REASON_COUNT]; /* how many probes have ended in each way */
};

/* One group's access to the requests, and the means by which a result finds its way back. */
struct requester {
    struct prober_requests *requests;
    struct work *service; /* the place of the group's Service in the queue for the next flush */
};

void request_open(struct prober_request *request, const struct requester *by, bool is_lookup);
void request_close(struct prober_request *request); /* does nothing if it is not open */

/* Asks for the next probe to begin that long after the last. An interval of 0 asks nothing. */
void request_hurry(struct prober_request *request, int64_t interval_ms);

/* NULL unless that request is open. */
struct prober_request *requests_find(const struct prober_requests *requests, int64_t id);

/* The prober has been replaced, so every request is to be sent again. */
void requests_resend(struct prober_requests *requests);

#endif
