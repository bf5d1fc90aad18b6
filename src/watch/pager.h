/* Fetches a listing's pages. The server takes far longer to make a page than we take to read it. So
 * while a long page arrives, the next is already requested, and the objects of the two may be
 * interleaved. */
#ifndef WATCH_PAGER_H
#define WATCH_PAGER_H

#include "client/client.h"
#include "stage/loop.h"
#include "watch/batch_delay.h"
#include "watch/page.h"

struct fetch {
    struct pager *pager;
    struct client_call call;
    struct batch_delay batch_delay;
    struct page page;
    enum { FETCH_IDLE, FETCH_RUNNING, FETCH_WHOLE, FETCH_FAILED } state;
    struct error problem; /* what is wrong with the page's text */
};

/* Set the first five members, and call pager_init. */
struct pager {
    struct cache *cache;
    int64_t page_size;
    void (*advanced)(struct pager *pager); /* called after each page */
    void (*completed)(struct pager *pager);
    void (*failed)(struct pager *pager, const struct client_reply *reply, const char *reason);

    int64_t total;          /* of objects, as far as the server has said */
    char *resource_version; /* of the listing */
    char *token;            /* of the first page that is not yet whole, or NULL */
    struct fetch fetches[2], *lead, *prefetch;
    struct timer timer;
};

void pager_init(struct pager *pager);

/* Begins a listing, or resumes one that the server interrupted with a 429. */
void pager_run(struct pager *pager, bool holds_back);

/* Abandons the listing, if there is one. The next begins afresh. */
void pager_stop(struct pager *pager);

void pager_free(struct pager *pager);

bool pager_is_running(const struct pager *pager);

#endif
