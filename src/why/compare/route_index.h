/* Finds the routes that may take a request, so that following one request for each of many routes
 * does not read all the routes each time. */
#ifndef WHY_COMPARE_ROUTE_INDEX_H
#define WHY_COMPARE_ROUTE_INDEX_H

#include "why/model/item_index.h"
#include "why/url.h"

/* Ingress, HTTPRoute and GRPCRoute. Ends with API_OTHER. */
extern const enum api_kind request_route_kinds[];

void route_index_fill(struct item_index *index, const struct model *model);

/* Until route_index_widen, model_list gives only the routes that may matter to the request. The
 * lists are in scratch. False if they are all empty. */
bool route_index_narrow(const struct item_index *index, struct model *model,
                        const struct http_request *request);
void route_index_widen(struct model *model);

#endif
