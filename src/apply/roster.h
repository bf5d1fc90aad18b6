/* Who is listed in a slice or an Endpoints object, and who is ready. Read with the scanner, since
 * every write needs one: for its order, its line in the log, and the count of ready endpoints. */
#ifndef ROSTER_H
#define ROSTER_H

#include <stdint.h>

#include "buf.h"

struct listed {
    uint64_t id; /* of the address and the pod's uid */
    uint32_t address_at;
    bool ready;
};

/* Sorted by id, each once. One block, which the caller frees. */
struct roster {
    size_t count, ready;
    struct listed items[];
};

struct roster *roster_read(struct span object);

/* One element of a slice's endpoints. Its address_at means nothing. */
struct listed roster_read_one(struct span endpoint);

const struct listed *roster_find(const struct roster *roster, uint64_t id);
bool roster_is_ready(const struct roster *roster, uint64_t id);
bool roster_equal(const struct roster *a, const struct roster *b);
const char *roster_address(const struct roster *roster, const struct listed *listed);

#endif
