/* Whether anything is known to use a Service. An empty Service may be so on purpose, and is an
 * outage only if something uses it. */
#ifndef WHY_PATH_RELIANCE_H
#define WHY_PATH_RELIANCE_H

#include "why/path/walk.h"

/* "Ingress shop sends requests to the Service", or NULL. With a port, only users of that port
 * count. */
const char *service_user(struct walk *walk, const struct path_step *step,
                         const struct service_port *port);

/* Whether the request comes to this Service from a route, a webhook or an APIService. */
bool is_called_by_route(const struct path_step *step);

/* Whether the Service selects this pod or pod template. */
bool service_has_pod(const struct service *service, const struct item *item);

/* Whether it is named for metrics, debugging or the like, and so serves none of the real
 * clients. */
bool port_is_auxiliary(const struct service_port *port);

/* Whether the text is the port's name or its number. */
bool port_goes_by(const struct service_port *port, const char *text);
bool service_has_tcp_port(const struct service *service, const char *text);

/* A question about a workload or a pod keeps to the Services that select it. Any other question
 * wants every Service. */
bool walk_wants(const struct walk *walk, const char *namespace, const char *name);

#endif
