/* Which endpoints a slice or an Endpoints object lists, and which of them are ready. This is used
 * to order writes, to log them, and to count ready endpoints. */
#ifndef APPLY_STATE_ENDPOINT_SET_H
#define APPLY_STATE_ENDPOINT_SET_H

#include <stdint.h>

#include "json/scan.h"

struct set_member {
    uint64_t id;       /* a hash of the address and the pod's uid */
    uint32_t at, size; /* the endpoint's offset and length in the set's text */
    bool ready, repeated;
};

/* The text of a list, and its distinct endpoints in order. A set never changes, so it can be
 * shared. */
struct endpoint_set {
    struct span text; /* owned */
    size_t users;
    size_t count, ready;
    size_t room, slots; /* for items, and in the hash index that follows them */
    struct set_member items[];
};

extern const struct endpoint_set empty_endpoint_set;

/* Reads the array at the start of checked JSON text: a slice's endpoints, or an Endpoints object's
 * subsets. An endpoint that has the same bytes in the set "like", which may be NULL, is not parsed
 * again. So reading the next version of a slice costs little more than a memcmp. */
struct endpoint_set *endpoint_set_read(struct span text, bool subsets,
                                       const struct endpoint_set *like);

/* Returns another reference to the set if the text begins with the set's list. Otherwise, or if the
 * set is NULL, returns NULL. */
struct endpoint_set *endpoint_set_share(struct endpoint_set *endpoint_set, struct span text);

/* Call once for each set that endpoint_set_read or endpoint_set_share returned. */
void endpoint_set_release(struct endpoint_set *endpoint_set);

/* One element of a slice's endpoints. */
struct set_member endpoint_set_read_one(struct span endpoint);

const struct set_member *endpoint_set_find(const struct endpoint_set *endpoint_set, uint64_t id);
bool endpoint_set_is_ready(const struct endpoint_set *endpoint_set, uint64_t id);
bool endpoint_set_equal(const struct endpoint_set *a, const struct endpoint_set *b);

/* In scratch. The text is that of the member's set. */
const char *set_member_address(const struct set_member *listed, struct span text);

/* Whether some endpoint is ready in a, and not in b. */
bool endpoint_set_has_more_ready(const struct endpoint_set *a, const struct endpoint_set *b);

#endif
