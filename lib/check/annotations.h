/* What a Service's annotations ask of the targets job. */
#ifndef CHECK_ANNOTATIONS_H
#define CHECK_ANNOTATIONS_H

#include "check/target.h"
#include "cluster/service.h"
#include "stream/record.h"

/* The settings of the cosmos preset. */
struct preset {
    int64_t sync_period_s, block_miss;
};

enum request_mode {
    REQUEST_OFF,   /* it has not opted in */
    REQUEST_LEAVE, /* it cannot be followed, so what is published stays as it is */
    REQUEST_WANT,
};

enum { MAX_PROBLEMS = 12 };

/* All in scratch, but for the selector. */
struct request {
    enum request_mode mode;
    cJSON *settings; /* for check_read */
    struct target_list targets, backups;
    bool has_pods;
    struct selector selector;
    struct event_text problems[MAX_PROBLEMS];
    size_t problem_count;
};

/* The preset may be NULL. */
struct request request_read(const struct service *service, const struct preset *preset);
void request_free(struct request *request);

#endif
