/* The CHECK records, by which the targets job instructs ep-health. */
#ifndef COMPUTE_JOBS_TARGETS_CHECK_RECORD_H
#define COMPUTE_JOBS_TARGETS_CHECK_RECORD_H

#include "compute/job.h"
#include "compute/jobs/targets/selection.h"

/* The preset and the namespace of the memory may be NULL. */
void check_put_rules(const struct job_context *context, const struct preset *preset,
                     const char *memory_namespace);

void check_put_remove(struct emitter *emitter, const char *namespace, const char *service);

/* The namespaces in shared_by are a JSON array, or NULL if there are none. */
void check_put_leave(struct emitter *emitter, const struct service *service,
                     const struct request *request, const char *shared_by);

/* The ports of a Service's listed targets and Nodes, in scratch. */
struct ports check_ports(const struct service *service, bool as_archway);

struct want {
    const struct request *request;
    const struct preset *preset; /* may be NULL */
    const struct selection *selection;
    const struct selection_candidate *candidates; /* only those marked is_chosen are written */
    int64_t address_limit;                        /* -1 for none */
    const struct cluster *cluster;
};

void check_put_want(struct emitter *emitter, const struct service *service, struct want want);

/* Says that one pod, Node or borrowed endpoint was added, changed or removed. */
void check_put_element(struct emitter *emitter, const struct service *service,
                       const struct element *element);

/* Hands ep-health a live object. The text is NULL if the object is gone, or no longer concerns the
 * job. */
void check_put_live(struct emitter *emitter, const struct identity *id, const char *text);

/* Emits the STATUS of a Service that is not enabled. With a NULL problem, the state is "gone". */
void check_put_unchecked_status(struct emitter *emitter, const struct service *service,
                                const struct problem *problem);

#endif
