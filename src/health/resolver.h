/* Looks a name up again and again, without blocking, as its time to live says. */
#ifndef RESOLVER_H
#define RESOLVER_H

#include "addr.h"
#include "opts.h"

extern const struct opt resolver_options[];

/* Dies if --dns-server cannot be read. */
void resolver_init(void);

/* Starts as { 0 }. */
struct answer {
    struct addr *addresses; /* sorted, each once */
    size_t count;
    bool overflows; /* there were more, and the lowest are kept */
};

void answer_add(struct answer *answer, const struct addr *addr);
bool answer_equal(const struct answer *a, const struct answer *b);
void answer_free(struct answer *answer);

/* To embed in its owner, who sets the first four members. */
struct lookup {
    const char *name;
    unsigned families; /* FAMILY_BITs */

    /* After each round of queries. It takes over the answer, which holds the addresses to use from
     * now on: the earlier ones still, after an error. The error is a constant, or NULL. */
    void (*answered)(struct lookup *lookup, struct answer answer, const char *error);
    struct answer last;

    struct refresh *refresh; /* NULL unless it is running */
};

void lookup_start(struct lookup *lookup);
void lookup_stop(struct lookup *lookup);

#endif
