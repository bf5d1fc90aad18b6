/* A token bucket for each key. A full bucket takes no memory. No I/O. */
#ifndef APPLY_PLAN_QUOTA_H
#define APPLY_PLAN_QUOTA_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as { 0 } with the first two set. */
struct quota {
    int64_t burst, refill_ms; /* the size of a bucket, and the time that one token takes */
    struct bucket *buckets;
};

/* How many tokens the key's bucket lacks. */
int64_t quota_used(const struct quota *quota, const char *key, int64_t now_ms);

/* Takes a token, if there is one. */
bool quota_take(struct quota *quota, const char *key, int64_t now_ms);

#endif
