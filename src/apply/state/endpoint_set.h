/* Who is listed in a slice or an Endpoints object, and who is ready. Every write needs this: for
 * its order, its line in the log, and the count of ready endpoints. */
#ifndef APPLY_STATE_ENDPOINT_SET_H
#define APPLY_STATE_ENDPOINT_SET_H

#include <stdint.h>

#include "json/scan.h"

struct set_member {
    uint64_t id;       /* of the address and the pod's uid */
    uint32_t at, size; /* where it stands in the text */
    bool ready, repeated;
};

/* A list's text, and each of its endpoints once, in order. It never changes, so it can be shared.
 */
struct endpoint_set {
    struct span text; /* owned */
    size_t users;
    size_t count, ready;
    size_t room, slots; /* for items, and in the hash index that follows them */
    struct set_member items[];
};

extern const struct endpoint_set empty_endpoint_set;

/* Reads the array with which checked text begins: a slice's endpoints, or else subsets. Endpoints
 * that have the same bytes in `like`, which may be NULL, are not read again. So the next version of
 * a slice costs little more than a memcmp. */
struct endpoint_set *endpoint_set_read(struct span text, bool subsets,
                                       const struct endpoint_set *like);

/* The endpoint set again, if it is not NULL and the text begins with its list. Else NULL. */
struct endpoint_set *endpoint_set_share(struct endpoint_set *endpoint_set, struct span text);

/* Once for each endpoint set that those two gave. */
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
