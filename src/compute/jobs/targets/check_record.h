/* The CHECK records, by which the targets job instructs ep-health. */
#ifndef COMPUTE_JOBS_TARGETS_CHECK_RECORD_H
#define COMPUTE_JOBS_TARGETS_CHECK_RECORD_H

#include "check/annotations.h"
#include "compute/job.h"

/* The preset may be NULL wherever it is taken. */
void check_put_rules(const struct job_context *context, const struct preset *preset,
                     const char *memory_namespace);

void check_put_remove(struct emitter *emitter, const char *namespace, const char *service);
void check_put_leave(struct emitter *emitter, const struct service *service,
                     const struct request *request);

/* JSON arrays of endpoints, each NULL if the Service asks for none of that sort. */
struct check_sources {
    const char *nodes, *borrowed;
};

void check_put_want(const struct job_context *context, const struct service *service,
                    const struct request *request, const struct preset *preset,
                    struct check_sources sources);

/* The pod is NULL if it has gone, or is no longer selected. */
void check_put_pod(struct emitter *emitter, const struct service *service, const char *name,
                   const struct pod *pod);

/* Changes with anything that check_put_pod would write. */
uint64_t check_pod_hash(const struct service *service, const struct pod *pod);

/* The text is NULL if the object has gone, or no longer concerns the job. */
void check_put_live(struct emitter *emitter, const struct identity *id, const char *text);

#endif
