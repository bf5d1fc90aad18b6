#include "watch/pager.h"

#include <inttypes.h>

#include "base/mem.h"
#include "client/curl_loop.h"
#include "stage/stage.h"
#include "watch/protobuf.h"

enum { PAGE_TIMEOUT_MS = 40000, LONG_PAGE_BYTES = 256 << 10, GATHER_MS = 4 };

static void reset(struct fetch *fetch)
{
    client_cancel(&fetch->call);
    batch_delay_cancel(&fetch->batch_delay);
    page_clear(&fetch->page);
    fetch->state = FETCH_IDLE;
}

static void ask(struct fetch *fetch, const char *token)
{
    struct buf path = { 0 };

    resource_add_path(fetch->pager->cache->resource, &path);
    buf_printf(&path, "limit=%" PRId64, fetch->pager->page_size);
    if (token) {
        buf_add(&path, "&continue=");
        buf_add_url(&path, token);
    }
    reset(fetch);
    fetch->state = FETCH_RUNNING;
    client_send(&fetch->call, &(struct client_request){
                                  .method = "GET",
                                  .path = buf_to_scratch(&path),
                                  .timeout_ms = PAGE_TIMEOUT_MS,
                                  .takes_protobuf = cache_takes_protobuf(fetch->pager->cache) });
}

/* Asking ahead opens a second connection, which is not worth it for a listing of two pages. */
static bool can_ask_ahead(const struct pager *pager)
{
    const struct page *page = &pager->lead->page;
    const bool is_first_of_two =
        !pager->token && page->remaining > 0 && page->remaining <= pager->page_size;

    return page->next && page->size > LONG_PAGE_BYTES && pager->prefetch->state == FETCH_IDLE &&
           !is_first_of_two;
}

static void ask_ahead(struct timer *timer)
{
    struct pager *pager = OWNER_OF(timer, struct pager, timer);

    if (can_ask_ahead(pager))
        ask(pager->prefetch, pager->lead->page.next);
}

static bool read_page_bytes(struct client_call *call, struct span bytes)
{
    struct fetch *fetch = OWNER_OF(call, struct fetch, call);
    struct pager *pager = fetch->pager;

    if (!page_feed(&fetch->page, bytes, pager->cache, &fetch->problem))
        fetch->state = FETCH_FAILED;
    else if (can_ask_ahead(pager) && !timer_running(&pager->timer))
        timer_start(&pager->timer, 0); /* this callback may not send */

    /* Delay reading only while two pages are in flight, so that the server is never idle. The last
     * page is read at once. */
    if (fetch->page.next && pager->prefetch->state != FETCH_IDLE)
        batch_delay_after(&fetch->batch_delay, bytes.len);
    stage_flush_if_full();
    return fetch->state == FETCH_RUNNING;
}

static void advance(struct pager *pager)
{
    while (pager->lead->state == FETCH_WHOLE) {
        struct fetch *done = pager->lead;

        text_replace(&pager->resource_version, done->page.resource_version);
        text_replace(&pager->token, done->page.next);
        if (!pager->total && done->page.remaining)
            pager->total = done->page.count + done->page.remaining;
        reset(done);
        pager->lead = pager->prefetch;
        pager->prefetch = done;
    }
    pager->advanced(pager);
    if (!pager->token)
        pager->completed(pager);
    else if (pager->lead->state != FETCH_RUNNING)
        ask(pager->lead, pager->token);
}

static const char *explain(const struct client_reply *reply)
{
    struct client_reply as_json = *reply;

    as_json.body = protobuf_status_to_json(reply->body);
    return client_explain(&as_json);
}

/* A page that fails ahead of its turn is simply asked for again when its turn comes. */
static void page_came(struct client_call *call, const struct client_reply *reply)
{
    struct fetch *fetch = OWNER_OF(call, struct fetch, call);
    struct pager *pager = fetch->pager;
    const bool malformed =
        fetch->state == FETCH_FAILED ||
        (client_ok(reply) && !page_finish(&fetch->page, pager->cache, &fetch->problem));

    batch_delay_cancel(&fetch->batch_delay);
    fetch->state = client_ok(reply) && !malformed ? FETCH_WHOLE : FETCH_FAILED;
    if (fetch != pager->lead)
        return;
    if (fetch->state == FETCH_WHOLE) {
        advance(pager);
        return;
    }
    reset(pager->lead);
    reset(pager->prefetch);
    /* Only after a 429 is the same page requested again. After any other failure the server may
     * have changed, so the listing starts over. */
    if (reply->status != 429)
        text_replace(&pager->token, NULL);
    pager->failed(pager, reply, malformed ? fetch->problem.text : explain(reply));
}

void pager_init(struct pager *pager)
{
    for (size_t i = 0; i < COUNT_OF(pager->fetches); i++) {
        struct fetch *fetch = &pager->fetches[i];

        *fetch = (struct fetch){ pager, .call = { .done = page_came, .data = read_page_bytes } };
        batch_delay_init(&fetch->batch_delay, &fetch->call, GATHER_MS);
    }
    pager->lead = &pager->fetches[0];
    pager->prefetch = &pager->fetches[1];
    timer_init(&pager->timer, ask_ahead);
}

void pager_run(struct pager *pager, bool holds_back)
{
    if (!pager->token) {
        cache_begin_listing(pager->cache, holds_back);
        pager->total = 0;
    }
    ask(pager->lead, pager->token);
}

void pager_stop(struct pager *pager)
{
    reset(pager->lead);
    reset(pager->prefetch);
    text_replace(&pager->token, NULL);
    cache_drop_listing(pager->cache);
}

void pager_free(struct pager *pager)
{
    pager_stop(pager);
    for (size_t i = 0; i < COUNT_OF(pager->fetches); i++) {
        client_close(&pager->fetches[i].call);
        timer_free(&pager->fetches[i].batch_delay.timer);
    }
    timer_free(&pager->timer);
    free(pager->resource_version);
}

bool pager_is_running(const struct pager *pager)
{
    return pager->lead->state == FETCH_RUNNING;
}
