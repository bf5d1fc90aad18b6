/* What k8s-watch reads: the server's replies, kubeconfig files and exec plugins' output. */
#include <sys/param.h>

#include "client/exec_credential.h"
#include "client/server_url.h"
#include "fuzz.h"
#include "watch/page.h"
#include "watch/protobuf.h"
#include "json/scan.h"

/* However the page is cut, the outcome is the same. Returns whether the listing goes on. */
static bool take_page(struct cache *cache, struct span text)
{
    struct page whole = { 0 }, cut = { 0 };
    struct buf out = { 0 };
    struct cache other = { .resource = cache->resource, .raw = cache->raw, .out = &out };
    struct error err;
    bool ok = page_feed(&whole, text, cache, &err) && page_finish(&whole, cache, &err), same = true;

    for (size_t at = 0, step = 1 + text.len / 40; same && at < text.len; at += step) {
        cut.due = 0;
        same =
            page_feed(&cut, (struct span){ text.p + at, MIN(step, text.len - at) }, &other, &err);
    }
    REQUIRE(ok == (same && page_finish(&cut, &other, &err)));
    REQUIRE(!ok || text_equal(whole.next, cut.next));
    if (ok && !whole.next)
        cache_end_listing(cache);
    ok = ok && whole.next;
    page_clear(&whole);
    page_clear(&cut);
    cache_free(&other);
    buf_free(&out);
    return ok;
}

/* A line with "items" is a page of a listing, and any other is a watch event. A page in
 * protobuf is the whole input. */
void fuzz_watch(struct span input)
{
    struct resource resource = { "v1", "pods", "Pod", KIND_POD };
    struct buf out = { 0 };
    struct cache cache = { .resource = &resource, .raw = input.len % 4 == 0, .out = &out };
    struct discovered found;
    bool goes_on = false;
    struct span line;
    struct error err;

    if (protobuf_is_reply(input)) {
        cache.raw = false;
        protobuf_status_to_json(input);
        take_page(&cache, input);
        input.len = 0;
    }
    while (fuzz_line(&input, &line)) {
        discovery_find(json_parse(line, NULL), "pods", &found);
        if (!span_member(line, "items").p) {
            cache_apply_event(&cache, line, &err);
            continue;
        }
        if (!goes_on)
            cache_begin_listing(&cache, cache.listing > 0);
        goes_on = take_page(&cache, line);
    }
    require_records(buf_span(&out));
    cache_free(&cache);
    buf_free(&out);
}

static bool is_one_line(const char *text)
{
    return !text || !strpbrk(text, "\r\n");
}

static void plan_connection(const struct kubeconfig *config)
{
    struct server_url url = { 0 };
    struct error err;

    for (size_t i = 0; i < config->impersonation.count; i++)
        REQUIRE(is_one_line(config->impersonation.items[i]));
    if (config->exec.argv.count > 0)
        REQUIRE(json_parse(span_of(exec_credential_request(config)), NULL));
    if (server_url_plan(config, &url, &err))
        REQUIRE(is_one_line(url.base) && is_one_line(url.host_header));
    free(url.base);
    free(url.connect_to);
    free(url.host_header);
    free(url.proxy);
}

void fuzz_kubeconfig(struct span input)
{
    const struct kubeconfig_file file = { "dir/config", input };
    struct kubeconfig config = { 0 };
    struct exec_credential cred = { 0 };
    struct error err;

    if (kubeconfig_parse(&file, 1, &(struct kubeconfig_choice){ 0 }, &config, &err) &&
        config.server)
        plan_connection(&config);
    kubeconfig_free(&config);
    exec_credential_parse(input, "client.authentication.k8s.io/v1", &cred, &err);
    proxy_is_bypassed(fuzz_text(input), "api.example", "6443");
    proxy_is_bypassed(fuzz_text(input), "2001:db8::1", "6443");
}
