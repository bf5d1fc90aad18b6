/* The paths from workloads to the Services that their settings name. */
#ifndef WHY_COMPARE_CONNECTIONS_H
#define WHY_COMPARE_CONNECTIONS_H

#include "why/compare/paths.h"

void compare_named_connections(struct comparison *comparison);

/* Whether the item is a workload, or a pod that no workload of the model stands for. */
bool is_client_workload(struct survey *survey, const struct item *item);

/* Compares the path from the client to a Service's full DNS name, unless it has been compared
 * already. Of the plan, the caller sets only is_absent and breaks_callers. The port may be NULL. */
enum impact compare_connection(struct comparison *comparison, const struct item *client,
                               const struct item *service, const char *port, struct path_plan plan);

#endif
