#include "watch/page.h"

#include "base/limits.h"
#include "base/mem.h"
#include "watch/protobuf.h"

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

/* Reads one bracket, member or object. On failure it changes nothing. */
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

static bool read_json(struct page *page, bool is_last, struct cache *cache, struct error *err)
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

static bool read_protobuf_field(struct page *page, const struct protobuf_field *field,
                                struct cache *cache, struct error *err)
{
    const bool in_list = page->place == PAGE_ITEMS;
    struct buf json = { 0 };
    bool ok;

    if (in_list && field->number == LIST_ITEM) {
        page->count++;
        return cache_add_listed_pod(cache, field->bytes, err);
    }
    if (field->number != (in_list ? LIST_METADATA : ENVELOPE_TYPE))
        return true;
    ok = protobuf_to_json(field->bytes, in_list ? MESSAGE_LIST_METADATA : MESSAGE_TYPE, &json);
    if (ok && in_list)
        read_metadata(page, json_parse(buf_span(&json), NULL));
    else if (ok)
        page->has_items = span_is(buf_span(&json), "{\"kind\":\"PodList\"}");
    buf_free(&json);
    return ok || error_set(err, "a message is corrupt");
}

/* Reads each field that has arrived whole, and steps into the envelope's payload. */
static bool read_protobuf(struct page *page, bool is_last, struct cache *cache, struct error *err)
{
    const struct scratch_mark mark = scratch_mark();
    struct span rest = buf_span(&page->unread);

    for (;; scratch_release(mark)) {
        struct span after = rest, payload = rest;
        struct protobuf_field field;

        if (page->place == PAGE_MEMBERS && page->has_items &&
            protobuf_take_header(&payload, &field) && field.number == ENVELOPE_PAYLOAD &&
            field.has_bytes) {
            page->place = PAGE_ITEMS;
            page->payload_left = field.value;
            after = payload;
        } else if (!protobuf_take_field(&after, &field)) {
            break;
        } else if (page->place == PAGE_ITEMS && rest.len - after.len > page->payload_left) {
            return error_set(err, "the listing is malformed: an item runs past its end");
        } else if (!read_protobuf_field(page, &field, cache, err)) {
            return error_wrap(err, "the listing is malformed");
        } else if (page->place == PAGE_ITEMS) {
            page->payload_left -= rest.len - after.len;
        }
        if (page->place == PAGE_ITEMS && page->payload_left == 0)
            page->place = PAGE_AFTER;
        rest = after;
    }
    buf_shift(&page->unread, page->unread.len - rest.len);
    page->due = 2 * page->unread.len + BATCH_BYTES;
    return !is_last || (page->place == PAGE_AFTER && rest.len == 0) ||
           error_set(err, "the listing is malformed: it is cut short, or is not one of pods");
}

static bool read_on(struct page *page, bool is_last, struct cache *cache, struct error *err)
{
    if (page->place == PAGE_BEFORE && cache_takes_protobuf(cache)) {
        if (page->unread.len < PROTOBUF_MAGIC.len && !is_last)
            return true;
        page->is_protobuf = protobuf_is_reply(buf_span(&page->unread));
        if (page->is_protobuf) {
            buf_shift(&page->unread, PROTOBUF_MAGIC.len);
            page->place = PAGE_MEMBERS;
        }
    }
    return page->is_protobuf ? read_protobuf(page, is_last, cache, err)
                             : read_json(page, is_last, cache, err);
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
