/* What a Service's annotations ask of the targets job. */
#ifndef TARGETS_REQUEST_H
#define TARGETS_REQUEST_H

#include "record.h"
#include "service.h"
#include "targetlist.h"

/* The settings of the cosmos preset. */
struct preset {
    int64_t sync_period_s, block_miss;
};

enum stance {
    STANCE_OFF,   /* it has not opted in */
    STANCE_LEAVE, /* it cannot be followed, so what is published stays as it is */
    STANCE_WANT,
};

enum { MAX_PROBLEMS = 12 };

/* All in scratch, but for the selector. */
struct request {
    enum stance stance;
    cJSON *settings; /* for check_read */
    struct target_list targets, backups;
    bool has_pods;
    struct selector selector;
    struct notice problems[MAX_PROBLEMS];
    size_t problem_count;
};

/* The preset may be NULL. */
struct request request_read(const struct service *service, const struct preset *preset);
void request_free(struct request *request);

#endif
