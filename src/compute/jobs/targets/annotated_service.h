/* One Service that has annotations of ours, or has just lost them, and what ep-health has been told
 * about it. */
#ifndef COMPUTE_JOBS_TARGETS_ANNOTATED_SERVICE_H
#define COMPUTE_JOBS_TARGETS_ANNOTATED_SERVICE_H

#include "compute/jobs/targets/admission.h"
#include "compute/jobs/targets/closing_nodes.h"
#include "compute/jobs/targets/in_force.h"

/* The state that all annotated Services share. */
struct service_commons {
    struct settings_source settings;
    struct selectable selectable;
    struct directory directory;
    struct live_objects published;
    struct budget budget;
    struct closing_nodes closing_nodes;
    struct object_table services;
};

struct annotated_service {
    struct object_entry entry;
    struct service_commons *commons;
    const struct service *service; /* NULL once deleted */
    enum request_mode mode;
    unsigned watches; /* as in struct in_force */
    bool asks_to_close, has_sentinels;
    struct selection selection;
    struct admission admission;

    /* Hashes of what was last emitted, so that only changes are emitted again. */
    uint64_t reported[MAX_PROBLEMS], settings_hash, shared_by_hash, status_hash;
    bool owes_status; /* its STATUS must be emitted at the next heartbeat */
};

/* NULL if there is none with this key. */
struct annotated_service *annotated_find(const struct service_commons *commons, const char *key);

struct annotated_service *annotated_add(struct service_commons *commons,
                                        const struct service *service);
void annotated_free(struct annotated_service *annotated);

/* Both queue the Service for the next flush. After annotated_outdate, that flush emits the
 * Service's whole CHECK record, and not only the changes. */
void annotated_enqueue(struct annotated_service *annotated);
void annotated_outdate(struct annotated_service *annotated);

/* Call at the start, before any Service is flushed. Reserves budget for the Service's published
 * endpoints. */
void annotated_reserve(struct annotated_service *annotated);

/* Tells ep-health what has changed. Frees a Service that has been deleted. */
void annotated_flush(struct annotated_service *annotated);

#endif
