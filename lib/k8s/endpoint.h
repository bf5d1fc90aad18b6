/* One endpoint and one set of ports of an EndpointSlice, as values. All texts are borrowed. */
#ifndef K8S_ENDPOINT_H
#define K8S_ENDPOINT_H

#include "base/ip.h"
#include "json/json.h"

struct target_ref {
    const char *kind, *namespace, *name, *uid, *api_version, *resource_version, *field_path;
};

/* A NULL text is left out. */
struct endpoint {
    const char *address; /* canonical */
    const char *hostname, *node, *zone;
    struct target_ref target;
    enum tristate ready, serving, terminating;
    const char *hint_zone, *hint_node;
};

struct port {
    const char *name; /* may be "" */
    const char *protocol;
    const char *app_protocol; /* may be NULL */
    int32_t number;
};

struct ports {
    const struct port *items;
    size_t count;
};

/* Absent means ready: the API's default. */
static inline bool endpoint_is_ready(const struct endpoint *endpoint)
{
    return endpoint->ready != TRI_FALSE;
}

struct target_ref target_ref_read(const cJSON *json);

/* Writes the member "targetRef", unless the reference is empty. */
void target_ref_put(struct buf *b, const struct target_ref *target);

struct endpoint endpoint_read(const cJSON *json);
void endpoint_add(struct buf *b, const struct endpoint *endpoint);

/* Writes the member "endpoints". */
void endpoints_put(struct buf *b, const struct endpoint *endpoints, size_t count);

/* An endpoint packed into a third of the size of its JSON. It is one allocation, for the caller to
 * free. */
struct packed_endpoint;

struct packed_endpoint *endpoint_pack(const struct endpoint *endpoint);
struct endpoint endpoint_unpack(const struct packed_endpoint *packed);

/* A hash of the fields by which Kubernetes' controller recognises an endpoint from one version to
 * the next. */
uint64_t endpoint_identity(const struct endpoint *endpoint);

/* Reads the ports of a slice or of an Endpoints subset into scratch, with the server's defaults. */
struct ports ports_read(const cJSON *array);
void ports_add(struct buf *b, struct ports ports);

/* Does not depend on their order. */
uint64_t ports_hash(struct ports ports);

/* Sets of FAMILY_BITs, as an array such as ["IPv4"]. */
unsigned families_read(const cJSON *array);
void families_put(struct buf *b, const char *key, unsigned families);

#endif
