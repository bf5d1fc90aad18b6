/* What one watch has printed, so that a relist can print just the differences, deletions
 * included. It turns the server's replies into records, and does no I/O. */
#ifndef WATCH_CACHE_H
#define WATCH_CACHE_H

#include "base/hashset.h"
#include "k8s/fields.h"
#include "stream/record.h"
#include "watch/resource.h"
#include "json/scan.h"

/* Starts as { 0 } with the first five members set, of which the last may be NULL. */
struct cache {
    const struct resource *resource;
    bool raw;
    enum detail detail;
    struct buf *out;
    /* Called before an object is printed. The span is absent for a deletion. */
    void (*will_print)(const struct identity *id, struct span object);

    char *resource_version; /* where a watch resumes */
    bool holds_back;        /* this listing is printed only once it is complete */
    int64_t taken;          /* how many objects this listing has had so far */
    struct hashset emitted;
    struct hashset overtaken; /* the keys that the watch has reported during this listing */
    unsigned listing;         /* the number of the present listing */
    struct buf held, object;
};

/* Whether protobuf.c knows every field that is kept. */
bool cache_takes_protobuf(const struct cache *cache);

void cache_begin_listing(struct cache *cache, bool holds_back);

/* Reads the listed object at the cursor. On failure it changes nothing. */
bool cache_add_listed(struct cache *cache, struct scan *s, struct error *err);

/* The same for a pod in protobuf. */
bool cache_add_listed_pod(struct cache *cache, struct span message, struct error *err);

/* Prints the objects that were held back, and a DELETED record for each object that the listing
 * lacked. */
void cache_end_listing(struct cache *cache);

/* Whether the watch has reported a change since the held listing began. The listing may then be
 * older than what was printed, and must be dropped. */
bool cache_listing_is_overtaken(const struct cache *cache);

/* Whether the complete, held listing differs from what was printed only in objects that the watch
 * has reported since it began. */
bool cache_listing_agrees(const struct cache *cache);

void cache_drop_listing(struct cache *cache);

enum watch_step {
    WATCH_GOES_ON,
    WATCH_EXPIRED, /* the server cannot continue from here: list again */
    WATCH_FAILED,
};

/* Reads one line of a watch. */
enum watch_step cache_apply_event(struct cache *cache, struct span line, struct error *err);

void cache_free(struct cache *cache);

#endif
