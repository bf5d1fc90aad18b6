/* Which objects name each Service, and so show that somebody relies on it. */
#ifndef WHY_MODEL_MENTIONS_H
#define WHY_MODEL_MENTIONS_H

#include "why/model/item_index.h"

struct service_mention {
    struct service_mention *next;
    const struct item *by;
    bool is_route; /* a route or a webhook names it, and not a container's setting */
    char port[];   /* a number or a name; "" if it gives none */
};

/* Starts as { 0 }. It is filled when it is first asked, so the model must not change after that. */
struct mentions {
    struct mentioned_service *services;
    bool is_filled;
};

/* The kinds whose objects route requests to Services. Ends with API_OTHER. */
extern const enum api_kind routing_kinds[];

/* The first of a list, or NULL. */
const struct service_mention *mentions_of(struct mentions *mentions, const struct model *model,
                                          const struct item *service);
void mentions_free(struct mentions *mentions);

/* Fill an index with the Services of one or more models. Then service_of_host() gives the Service
 * that an element of container_hosts() means to a client in this namespace, or NULL. */
void hosts_index_services(struct item_index *hosts, const struct model *model);
const struct item *service_of_host(const struct item_index *hosts, const char *namespace,
                                   const cJSON *host);

#endif
