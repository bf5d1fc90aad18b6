#include "watch/store_check.h"

#include "base/mem.h"

enum { TIMEOUT_MS = 20000 };

/* The resourceVersion as a number, or 0 if it is not one, as may happen with an aggregated API
 * server. */
static uint64_t version_of(const char *text)
{
    return text && !text[strspn(text, "0123456789")] ? strtoull(text, NULL, 10) : 0;
}

/* A listing is a consistent read, so its version is at least that of any earlier event. */
static void ask(struct timer *timer)
{
    struct store_check *check = OWNER_OF(timer, struct store_check, timer);
    struct buf path = { 0 };

    if (check->call.busy)
        return;
    check->seen_version = version_of(check->cache->resource_version);
    resource_add_path(check->cache->resource, &path);
    buf_add(&path, "limit=1");
    client_send(&check->call, &(struct client_request){ .method = "GET",
                                                        .path = buf_to_scratch(&path),
                                                        .timeout_ms = TIMEOUT_MS });
}

static void answered(struct client_call *call, const struct client_reply *reply)
{
    struct store_check *check = OWNER_OF(call, struct store_check, call);
    const cJSON *listing = client_ok(reply) ? json_parse(reply->body, NULL) : NULL;
    const char *text = json_string(json_get(listing, "metadata"), "resourceVersion");
    const uint64_t version = version_of(text);

    check->is_due = !text;
    if (version > 0 && version < check->seen_version)
        check->went_back(check);
}

void store_check_init(struct store_check *check, const struct cache *cache,
                      void (*went_back)(struct store_check *check))
{
    *check = (struct store_check){ cache, went_back, .call.done = answered };
    timer_init(&check->timer, ask);
}

void store_check_run(struct store_check *check)
{
    if (check->is_due)
        timer_start(&check->timer, 0);
}

void store_check_cancel(struct store_check *check)
{
    check->is_due = false;
    timer_stop(&check->timer);
    client_cancel(&check->call);
}

void store_check_free(struct store_check *check)
{
    client_close(&check->call);
    timer_free(&check->timer);
}
