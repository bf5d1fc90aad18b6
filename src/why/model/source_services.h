/* A checked Service may take its targets from other Services or from Nodes. This gives the model's
 * Services, slices and Nodes to the targets job's own rules, to learn what problems that job would
 * report. */
#ifndef WHY_MODEL_SOURCE_SERVICES_H
#define WHY_MODEL_SOURCE_SERVICES_H

#include "targets/directory.h"
#include "targets/nodes.h"
#include "why/model/model.h"

/* Starts as { 0 }. It is filled when it is first used, so the model must not change after that. */
struct source_services {
    struct directory directory;
    struct seen_node *nodes;
    bool is_filled;
};

/* Adds the problems that the targets job would find with the Nodes and the other Services that a
 * checked Service lists. */
void source_services_note_problems(struct source_services *sources, const struct model *model,
                                   const struct service *service, struct request *request);
void source_services_free(struct source_services *sources);

#endif
