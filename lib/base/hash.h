/* Hashes, hash tables (uthash) and lists (utlist), set up the same way for every user. A table
 * iterates in insertion order, so output never depends on hash values or addresses. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>

#include "base/buf.h"
#include "base/mem.h"

/* The result must be the same on every machine and in every release, since slice names are made
 * from it. */
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t len);

/* To hash several texts, chain the calls: hash_text(hash_text(0, a), b). NULL hashes as "". */
static inline uint64_t hash_text(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text, text ? strlen(text) : 0);
}

uint64_t hash_number(uint64_t seed, uint64_t number);

#define HASH_FUNCTION(key, len, result) ((result) = (unsigned)hash_bytes(0, key, len))
#define uthash_fatal(message) mem_exhausted()
#include <uthash.h>
#include <utlist.h>

/* Each Service has a table of its own, and most are small. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS 8U
#define HASH_INITIAL_NUM_BUCKETS_LOG2 3U

/* Adds item under a string that the item owns. */
#define TABLE_ADD(table, key, item) HASH_ADD_KEYPTR(hh, table, key, strlen(key), item)

/* "namespace/name", in scratch. Names never hold a slash: object_identify sees to that. */
char *table_key(const char *namespace, const char *name);

#endif
