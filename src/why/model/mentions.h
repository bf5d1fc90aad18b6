/* Which objects name each Service, and so show that somebody relies on it. */
#ifndef WHY_MODEL_MENTIONS_H
#define WHY_MODEL_MENTIONS_H

#include "why/model/item_index.h"

struct service_mention {
    struct service_mention *next;
    const struct item *by;
    bool
        is_route; /* Kubernetes or a controller sends requests; else a container's setting has it */
    char port[];  /* a number or a name; "" if it gives none */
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

/* The Service that an element of container_hosts() means to a client in this namespace, or NULL.
 * The index has been given the Services of one or more models. */
void hosts_index_services(struct item_index *hosts, const struct model *model);
const struct item *service_of_host(const struct item_index *hosts, const char *namespace,
                                   const cJSON *host);

#endif
