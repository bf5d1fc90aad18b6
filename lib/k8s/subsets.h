/* The subsets of a legacy Endpoints object, as values in scratch. All texts are borrowed. */
#ifndef K8S_SUBSETS_H
#define K8S_SUBSETS_H

#include "k8s/endpoint.h"

enum { SUBSETS_CAPACITY = 1000 };

/* One address, with the ports that it is listed for, which may be none. In a subset, only the
 * endpoint's address, hostname, node, target and ready count. */
struct offer {
    struct endpoint endpoint;
    struct ports ports;
};

struct offers {
    struct offer *items;
    size_t count;
};

struct addresses {
    const struct endpoint **items;
    size_t count;
};

struct subset {
    struct addresses ready, not_ready;
    struct port *ports;
    size_t port_count;
};

struct subsets {
    struct subset *items;
    size_t count;
};

struct addresses addresses_with_room(size_t room);

/* Ports that exactly the same addresses offer, with the same readiness, share a subset. An address
 * is its text and its target's uid; where one is both ready and not, it is not. The order of the
 * offers decides only which copy of a repeated address is kept. */
struct subsets subsets_pack(const struct offer *offers, size_t count);

/* Like subsets_pack, for the addresses in an object's subsets. */
struct subsets subsets_repack(struct subsets subsets);

/* Reads the subsets in their order in the array, which may be NULL. */
struct subsets subsets_read(const cJSON *array);

/* Each address of each subset. */
struct offers subsets_offers(struct subsets subsets);

/* Each endpoint that an EndpointSlice or an Endpoints object lists, in the object's order. In each
 * subset the ready addresses come first. The object may be NULL. */
struct offers offers_read(const cJSON *object);

/* A copy in which ports and subsets come in the order that the model has them in. */
struct subsets subsets_ordered_like(struct subsets subsets, struct subsets model);

/* Cuts the addresses down to the capacity, unready ones first. False if they all fit. */
bool subsets_truncate(struct subsets subsets);

/* The JSON array, in scratch. */
const char *subsets_text(struct subsets subsets);

/* Whether the Endpoints object with this metadata is really the lock of a leader election. */
bool is_leader_record(const cJSON *metadata);

#endif
