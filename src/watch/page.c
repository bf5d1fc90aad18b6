#include "watch/page.h"

#include "base/limits.h"
#include "base/mem.h"

/* An object that is cut by the end of a batch is read twice, so a batch holds many. */
enum { BATCH_BYTES = 64 << 10 };

static void read_metadata(struct page *page, const cJSON *metadata)
{
    text_replace(&page->resource_version, json_text(metadata, "resourceVersion"));
    text_replace(&page->next, json_filled(metadata, "continue"));
    page->remaining = (int32_t)json_int(metadata, "remainingItemCount", 0);
}

static void read_member(struct page *page, struct scan *s)
{
    struct span key, value;

    if (!scan_member(s, &key)) {
        page->place = s->problem ? page->place : PAGE_AFTER;
        return;
    }
    if (span_is(key, "items") && scan_peek(s) != 'n') {
        page->has_items = true;
        page->place = scan_enter(s, '[') ? PAGE_ITEMS : page->place;
        return;
    }
    value = scan_value(s);
    if (span_is(key, "items"))
        page->has_items = true;
    else if (span_is(key, "metadata") && !s->problem && !page->resource_version)
        read_metadata(page, json_tree(value));
}

static bool read_item(struct page *page, struct scan *s, struct cache *cache, struct error *err)
{
    if (!scan_element(s)) {
        page->place = s->problem ? page->place : PAGE_MEMBERS;
        return true;
    }
    if (!cache_add_listed(cache, s, err))
        return false;
    page->count++;
    return true;
}

/* One bracket, member or object. Nothing has changed if it fails. */
static bool read_part(struct page *page, struct scan *s, struct cache *cache, struct error *err)
{
    if (page->place == PAGE_BEFORE)
        page->place = scan_enter(s, '{') ? PAGE_MEMBERS : PAGE_BEFORE;
    else if (page->place == PAGE_MEMBERS)
        read_member(page, s);
    else if (!read_item(page, s, cache, err))
        return false;
    return !s->problem || error_set(err, "%s", s->problem);
}

static bool read_on(struct page *page, bool is_last, struct cache *cache, struct error *err)
{
    const struct span unread = buf_span(&page->unread);
    const char *brace = memrchr(unread.p, '}', unread.len);
    struct scan s = page->scan;
    bool ok = true;

    /* A number that was cut in two would pass for a whole one, so a batch ends at a brace. */
    s.p = unread.p;
    s.end = is_last ? unread.p + unread.len : brace ? brace + 1 : unread.p;
    for (page->scan = s; ok && page->place != PAGE_AFTER;) {
        const struct scratch_mark mark = scratch_mark();

        ok = read_part(page, &s, cache, err);
        page->scan = ok ? s : page->scan;
        scratch_release(mark);
    }
    if (ok && !scan_finish(&s))
        ok = error_set(err, "%s", s.problem);
    if (!ok && (is_last || !s.problem || s.p < s.end))
        return error_wrap(err, "the listing is malformed");
    buf_shift(&page->unread, (size_t)(page->scan.p - unread.p));
    page->due = 2 * page->unread.len + BATCH_BYTES;
    return true;
}

bool page_feed(struct page *page, struct span bytes, struct cache *cache, struct error *err)
{
    page->size += bytes.len;
    if (page->size > MAX_REPLY_BYTES)
        return error_set(err, "the reply is larger than %d MiB", MAX_REPLY_BYTES >> 20);
    buf_add_span(&page->unread, bytes);
    return page->unread.len <= page->due || read_on(page, false, cache, err);
}

bool page_finish(struct page *page, struct cache *cache, struct error *err)
{
    if (!read_on(page, true, cache, err))
        return false;
    /* Some other well-formed reply, from a proxy perhaps, must not read as an empty cluster. */
    return (page->has_items && page->resource_version) ||
           error_set(err, "the reply is not a listing");
}

void page_clear(struct page *page)
{
    free(page->resource_version);
    free(page->next);
    buf_free(&page->unread);
    *page = (struct page){ 0 };
}
