#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t len)
{
    /* XXH3 merely adds its seed to a short input, so near seeds and near texts would collide. */
    seed *= 0x9E3779B97F4A7C15U;
    seed ^= seed >> 32;
    return XXH3_64bits_withSeed(len ? bytes : "", len, seed);
}

uint64_t hash_number(uint64_t seed, uint64_t number)
{
    uint8_t little_endian[sizeof number];

    for (size_t i = 0; i < sizeof number; i++)
        little_endian[i] = (uint8_t)(number >> (8 * i));
    return hash_bytes(seed, little_endian, sizeof little_endian);
}

char *table_key(const char *namespace, const char *name)
{
    char *key = scratch_alloc(strlen(namespace) + strlen(name) + 2);

    stpcpy(stpcpy(stpcpy(key, namespace), "/"), name);
    return key;
}
