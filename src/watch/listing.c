#include "listing.h"

#include <inttypes.h>

#include "mem.h"
#include "stage.h"
#include "transfers.h"

enum { PAGE_TIMEOUT_MS = 40000, BULK_BYTES = 64 << 10, LONG_PAGE_BYTES = 256 << 10 };

static void reset(struct fetch *fetch)
{
    kube_cancel(&fetch->call);
    page_clear(&fetch->page);
    fetch->state = FETCH_IDLE;
}

static void ask(struct fetch *fetch, const char *token)
{
    struct buf path = { 0 };

    resource_add_path(fetch->listing->view->resource, &path);
    buf_printf(&path, "limit=%" PRId64, fetch->listing->page_size);
    if (token) {
        buf_add(&path, "&continue=");
        buf_add_url(&path, token);
    }
    reset(fetch);
    fetch->state = FETCH_RUNNING;
    kube_send(&fetch->call, &(struct kube_request){ .method = "GET",
                                                    .path = buf_to_scratch(&path),
                                                    .timeout_ms = PAGE_TIMEOUT_MS });
}

static bool can_ask_ahead(const struct listing *listing)
{
    const struct page *page = &listing->lead->page;

    return page->next && page->size > LONG_PAGE_BYTES && listing->ahead->state == FETCH_IDLE;
}

static void ask_ahead(struct timer *timer)
{
    struct listing *listing = OWNER_OF(timer, struct listing, timer);

    if (can_ask_ahead(listing))
        ask(listing->ahead, listing->lead->page.next);
}

static bool take_bytes(struct kube_call *call, struct span bytes)
{
    struct fetch *fetch = OWNER_OF(call, struct fetch, call);
    struct listing *listing = fetch->listing;

    if (!page_feed(&fetch->page, bytes, listing->view, &fetch->problem))
        fetch->state = FETCH_FAILED;
    else if (can_ask_ahead(listing) && !timer_running(&listing->timer))
        timer_start(&listing->timer, 0); /* this callback may not send */
    if (fetch->page.size > BULK_BYTES)
        transfers_note_bulk();
    stage_flush_if_full();
    return fetch->state == FETCH_RUNNING;
}

static void advance(struct listing *listing)
{
    while (listing->lead->state == FETCH_WHOLE) {
        struct fetch *done = listing->lead;

        text_replace(&listing->view->resource_version, done->page.resource_version);
        text_replace(&listing->token, done->page.next);
        if (!listing->total && done->page.remaining)
            listing->total = done->page.count + done->page.remaining;
        reset(done);
        listing->lead = listing->ahead;
        listing->ahead = done;
    }
    listing->advanced(listing);
    if (!listing->token)
        listing->completed(listing);
    else if (listing->lead->state != FETCH_RUNNING)
        ask(listing->lead, listing->token);
}

/* A page that fails ahead of its turn is simply asked for again when its turn comes. */
static void page_came(struct kube_call *call, const struct kube_reply *reply)
{
    struct fetch *fetch = OWNER_OF(call, struct fetch, call);
    struct listing *listing = fetch->listing;
    const bool malformed =
        fetch->state == FETCH_FAILED ||
        (kube_ok(reply) && !page_finish(&fetch->page, listing->view, &fetch->problem));

    fetch->state = kube_ok(reply) && !malformed ? FETCH_WHOLE : FETCH_FAILED;
    if (fetch != listing->lead)
        return;
    if (fetch->state == FETCH_WHOLE) {
        advance(listing);
        return;
    }
    reset(listing->lead);
    reset(listing->ahead);
    /* Only a busy server is asked for the same page again; any other may have changed. */
    if (reply->status != 429)
        text_replace(&listing->token, NULL);
    listing->failed(listing, reply, malformed ? fetch->problem.text : kube_explain(reply));
}

void listing_init(struct listing *listing)
{
    for (size_t i = 0; i < COUNT_OF(listing->fetches); i++)
        listing->fetches[i] =
            (struct fetch){ listing, .call = { .done = page_came, .data = take_bytes } };
    listing->lead = &listing->fetches[0];
    listing->ahead = &listing->fetches[1];
    timer_init(&listing->timer, ask_ahead);
}

void listing_run(struct listing *listing, bool holds_back)
{
    if (!listing->token) {
        view_begin_listing(listing->view, holds_back);
        listing->total = 0;
    }
    ask(listing->lead, listing->token);
}

bool listing_is_running(const struct listing *listing)
{
    return listing->lead->state == FETCH_RUNNING;
}
