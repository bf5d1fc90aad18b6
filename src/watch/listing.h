/* Fetches a listing's pages. The server takes far longer to make a page than we take to read it, so
 * while a long one arrives the next is asked for, and the objects of the two may mingle. */
#ifndef LISTING_H
#define LISTING_H

#include "kube.h"
#include "loop.h"
#include "page.h"

struct fetch {
    struct listing *listing;
    struct kube_call call;
    struct page page;
    enum { FETCH_IDLE, FETCH_RUNNING, FETCH_WHOLE, FETCH_FAILED } state;
    struct error problem; /* with the page's text */
};

/* Set the first five members, and call listing_init. */
struct listing {
    struct view *view;
    int64_t page_size;
    void (*advanced)(struct listing *listing); /* by a page */
    void (*completed)(struct listing *listing);
    void (*failed)(struct listing *listing, const struct kube_reply *reply, const char *reason);

    int64_t total; /* of objects, as far as the server has said */
    char *token;   /* of the first page that is not yet whole, or NULL */
    struct fetch fetches[2], *lead, *ahead;
    struct timer timer;
};

void listing_init(struct listing *listing);

/* Begins a listing, or goes on with one that a busy server turned away. */
void listing_run(struct listing *listing, bool holds_back);

bool listing_is_running(const struct listing *listing);

#endif
