/* A Gateway's own state: its class, its conditions, and its listeners with their certificates. */
#ifndef WHY_PATH_GATEWAY_H
#define WHY_PATH_GATEWAY_H

#include "why/path/attachment.h"
#include "why/path/controller.h"

const struct vendor *gateway_vendor(struct walk *walk, const struct parsed *gateway);

/* The listener that takes the request, or NULL. */
const cJSON *gateway_listener(struct walk *walk, const struct parsed *gateway,
                              const struct http_request *request);

/* Whether the listener is for HTTP or HTTPS, and so chooses among HTTPRoutes and GRPCRoutes. */
bool listener_reads_http(const cJSON *listener);

/* Sends the request to the best rule among the routes that have this parent, which the model lacks
 * or does not follow. */
void gateway_follow_unseen(struct walk *walk, const struct parent *parent, bool is_only_entrance);

/* Each blames what is wrong with the Gateway or the listener, and is false if that stops every
 * request. */
bool gateway_check(struct walk *walk, const struct parsed *gateway);
bool gateway_check_listener(struct walk *walk, const struct parsed *gateway, const cJSON *listener);

/* Makes the side trip to the Gateway's pods, for this share of the requests. */
void gateway_visit_controller(struct walk *walk, const struct parsed *gateway, double share);

#endif
