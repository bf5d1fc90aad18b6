/* Fetches a listing's pages. The server takes far longer to make a page than we take to read it, so
 * while a long one arrives the next is asked for, and the objects of the two may mingle. */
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
    struct error problem; /* with the page's text */
};

/* Set the first five members, and call pager_init. */
struct pager {
    struct cache *cache;
    int64_t page_size;
    void (*advanced)(struct pager *pager); /* by a page */
    void (*completed)(struct pager *pager);
    void (*failed)(struct pager *pager, const struct client_reply *reply, const char *reason);

    int64_t total;          /* of objects, as far as the server has said */
    char *resource_version; /* of the listing */
    char *token;            /* of the first page that is not yet whole, or NULL */
    struct fetch fetches[2], *lead, *prefetch;
    struct timer timer;
};

void pager_init(struct pager *pager);

/* Begins a listing, or goes on with one that a busy server turned away. */
void pager_run(struct pager *pager, bool holds_back);

/* Abandons the listing, if there is one. The next begins afresh. */
void pager_stop(struct pager *pager);

void pager_free(struct pager *pager);

bool pager_is_running(const struct pager *pager);

#endif
