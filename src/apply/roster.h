/* Who is listed in a slice or an Endpoints object, and who is ready. Every write needs this: for
 * its order, its line in the log, and the count of ready endpoints. */
#ifndef ROSTER_H
#define ROSTER_H

#include <stdint.h>

#include "scan.h"

struct listed {
    uint64_t id;       /* of the address and the pod's uid */
    uint32_t at, size; /* where it stands in the text */
    bool ready, repeated;
};

/* A list's text, and each of its endpoints once, in order. It never changes, so it can be shared.
 */
struct roster {
    struct span text;
    size_t users;
    size_t count, ready;
    size_t room, slots; /* for items, and in the hash index that follows them */
    struct listed items[];
};

extern const struct roster roster_of_nobody;

/* Reads the array with which checked text begins: a slice's endpoints, or else subsets. Endpoints
 * that have the same bytes in `like`, which may be NULL, are not read again. So the next version of
 * a slice costs little more than a memcmp. */
struct roster *roster_read(struct span text, bool subsets, const struct roster *like);

/* The roster again, if it is not NULL and the text begins with its list. Else NULL. */
struct roster *roster_share(struct roster *roster, struct span text);

/* Once for each roster that those two gave. */
void roster_release(struct roster *roster);

/* One element of a slice's endpoints. */
struct listed roster_read_one(struct span endpoint);

const struct listed *roster_find(const struct roster *roster, uint64_t id);
bool roster_is_ready(const struct roster *roster, uint64_t id);
bool roster_equal(const struct roster *a, const struct roster *b);

/* In scratch. */
const char *roster_address(const struct roster *roster, const struct listed *listed);

#endif
