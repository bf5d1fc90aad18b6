#include "apply/plan/quota.h"

#include "base/hash.h"

struct bucket {
    UT_hash_handle hh;
    int64_t full_at_ms;
    char key[];
};

int64_t quota_used(const struct quota *quota, const char *key, int64_t now_ms)
{
    const struct bucket *bucket;

    HASH_FIND_STR(quota->buckets, key, bucket);
    if (!bucket || bucket->full_at_ms <= now_ms)
        return 0;
    return (bucket->full_at_ms - now_ms + quota->refill_ms - 1) / quota->refill_ms;
}

/* The table is in order of last use. */
static void forget_full(struct quota *quota, int64_t now_ms)
{
    while (quota->buckets && quota->buckets->full_at_ms <= now_ms) {
        struct bucket *oldest = quota->buckets;

        HASH_DEL(quota->buckets, oldest);
        free(oldest);
    }
}

bool quota_take(struct quota *quota, const char *key, int64_t now_ms)
{
    struct bucket *bucket;

    forget_full(quota, now_ms);
    if (quota_used(quota, key, now_ms) >= quota->burst)
        return false;
    HASH_FIND_STR(quota->buckets, key, bucket);
    if (bucket) {
        HASH_DEL(quota->buckets, bucket);
    } else {
        bucket = xcalloc(1, sizeof *bucket + strlen(key) + 1);
        stpcpy(bucket->key, key);
    }
    bucket->full_at_ms =
        (bucket->full_at_ms > now_ms ? bucket->full_at_ms : now_ms) + quota->refill_ms;
    TABLE_ADD(quota->buckets, bucket->key, bucket);
    return true;
}
