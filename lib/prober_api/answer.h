/* The addresses of one host name. */
#ifndef PROBER_API_ANSWER_H
#define PROBER_API_ANSWER_H

#include "base/ip.h"
#include "json/json.h"

/* Starts as { 0 }. */
struct answer {
    struct ip *addresses; /* sorted, each once */
    size_t count;
    bool overflows; /* the name has more addresses, and only the lowest are kept */
};

void answer_add(struct answer *answer, const struct ip *addr);
bool answer_equal(const struct answer *a, const struct answer *b);
void answer_free(struct answer *answer);

/* These read and write a JSON array of strings. An element that is not an address is skipped. */
struct answer answer_read(const cJSON *addresses);
void answer_put(struct buf *out, const char *key, const struct answer *answer);

#endif
