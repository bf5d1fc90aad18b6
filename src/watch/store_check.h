/* Detects that the server's resourceVersion has gone back, as after a restore of etcd. The watch
 * cannot show that: a server accepts a watch from a resourceVersion that it has not reached, and
 * then sends nothing. */
#ifndef WATCH_STORE_CHECK_H
#define WATCH_STORE_CHECK_H

#include "client/client.h"
#include "stage/loop.h"
#include "watch/cache.h"

struct store_check {
    const struct cache *cache;
    void (*went_back)(struct store_check *check);
    bool is_due; /* the owner sets it when the server may have restarted; an answer clears it */
    uint64_t seen_version; /* the cache's, when the question was sent */
    struct client_call call;
    struct timer timer;
};

void store_check_init(struct store_check *check, const struct cache *cache,
                      void (*went_back)(struct store_check *check));

/* Sends the request on the loop's next turn, if is_due is set. So it may be called from another
 * request's callback. */
void store_check_run(struct store_check *check);

/* Call after a listing, which makes the check unnecessary. */
void store_check_cancel(struct store_check *check);

void store_check_free(struct store_check *check);

#endif
