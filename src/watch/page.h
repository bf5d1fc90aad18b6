/* Reads one page of a listing as it arrives, so that only a few of its objects are ever held. */
#ifndef WATCH_PAGE_H
#define WATCH_PAGE_H

#include "watch/cache.h"

/* Starts as { 0 }. */
struct page {
    /* From its metadata. */
    char *resource_version;
    char *next;        /* the token that continues the listing, or NULL */
    int64_t remaining; /* objects in later pages, if the server says */

    int64_t count; /* of objects so far */
    size_t size;   /* in bytes so far */

    /* The rest is the reader's own. */
    enum { PAGE_BEFORE, PAGE_MEMBERS, PAGE_ITEMS, PAGE_AFTER } place;
    bool has_items, is_protobuf;
    uint64_t payload_left; /* bytes of a protobuf list that are still to be read */
    struct scan scan;      /* as it stood at the start of unread */
    struct buf unread;
    size_t due; /* unread is parsed again once it is longer than this */
};

/* Hands the objects to the cache as they arrive. */
bool page_feed(struct page *page, struct span bytes, struct cache *cache, struct error *err);

/* Hands on the last objects. False unless the page was a whole, well-formed listing. */
bool page_finish(struct page *page, struct cache *cache, struct error *err);

void page_clear(struct page *page);

#endif
