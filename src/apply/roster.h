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

/* Each endpoint once, in the order of the text, which it borrows. One block, for the caller to
 * free.
 */
struct roster {
    struct span text, list; /* the object, and its endpoints or subsets */
    size_t count, ready;
    size_t room, slots; /* for items, and in the hash index that follows them */
    struct listed items[];
};

/* Endpoints that have the same bytes in `like`, which may be NULL, are not read again. So the next
 * version of a slice costs little more than a memcmp. */
struct roster *roster_read(struct span object, const struct roster *like);

/* One element of a slice's endpoints. */
struct listed roster_read_one(struct span endpoint);

const struct listed *roster_find(const struct roster *roster, uint64_t id);
bool roster_is_ready(const struct roster *roster, uint64_t id);
bool roster_equal(const struct roster *a, const struct roster *b);

/* In scratch. */
const char *roster_address(const struct roster *roster, const struct listed *listed);

/* As members_of, but steps over the list unread if the roster, which may be NULL, is this text's.
 */
struct members roster_members(const struct roster *roster, struct span object);

#endif
