#include "table.h"

#include <endian.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t len)
{
    return XXH3_64bits_withSeed(len ? bytes : "", len, seed);
}

uint64_t hash_number(uint64_t seed, uint64_t number)
{
    const uint64_t portable = htole64(number);

    return hash_bytes(seed, &portable, sizeof portable);
}

char *table_key(const char *namespace, const char *name)
{
    char *key = scratch_alloc(strlen(namespace) + strlen(name) + 2);

    stpcpy(stpcpy(stpcpy(key, namespace), "/"), name);
    return key;
}
