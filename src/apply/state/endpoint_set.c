#include "apply/state/endpoint_set.h"

#include "base/hash.h"
#include "json/json.h"

const struct endpoint_set empty_endpoint_set;

struct set_draft {
    const char *text;
    struct set_member *items;
    size_t count, room;
    const struct endpoint_set *like;
    const char *like_text;
    size_t expected; /* the item of `like` that probably comes next */
};

/* Takes a slice endpoint's addresses, and returns the first. */
static struct span take_first_address(struct scan *s)
{
    struct span first = { 0 };

    if (scan_peek(s) != '[') {
        scan_value(s);
        return first;
    }
    for (scan_enter(s, '['); scan_element(s);) {
        const struct span element = scan_value(s);

        first = first.p ? first : element;
    }
    return span_unquote(first);
}

/* Takes the value at the cursor, and returns one member of it. */
static struct span take_member(struct scan *s, const char *name)
{
    struct span key, found = { 0 };

    if (scan_peek(s) != '{') {
        scan_value(s);
        return found;
    }
    scan_enter(s, '{');
    while (scan_member(s, &key)) {
        const struct span value = scan_value(s);

        if (span_is(key, name))
            found = value;
    }
    return found;
}

/* Takes a slice's endpoint, or a subset's address. */
static struct set_member take_endpoint(struct scan *s)
{
    struct span key, address = span_of(""), uid = span_of("");
    bool ready = true;

    scan_enter(s, '{');
    while (scan_member(s, &key)) {
        if (span_is(key, "addresses"))
            address = take_first_address(s);
        else if (span_is(key, "ip"))
            address = span_unquote(scan_value(s));
        else if (span_is(key, "conditions"))
            ready = !span_is(take_member(s, "ready"), "false");
        else if (span_is(key, "targetRef"))
            uid = span_unquote(take_member(s, "uid"));
        else
            scan_value(s);
    }
    return (
        struct set_member){ .id = hash_bytes(hash_bytes(0, address.p ? address.p : "", address.len),
                                             uid.p ? uid.p : "", uid.len),
                            .ready = ready };
}

struct set_member endpoint_set_read_one(struct span endpoint)
{
    struct scan s = scan_on(endpoint);

    return take_endpoint(&s);
}

static bool take_expected(struct scan *s, struct set_draft *draft, struct set_member *listed)
{
    const struct endpoint_set *like = draft->like;
    const struct set_member *old =
        like && draft->expected < like->count ? &like->items[draft->expected] : NULL;

    if (!old || old->repeated || old->size > (size_t)(s->end - s->p) ||
        memcmp(s->p, draft->like_text + old->at, old->size) != 0)
        return false;
    *listed = *old;
    s->p += old->size;
    draft->expected++;
    return true;
}

static struct set_member take_listed(struct scan *s, struct set_draft *draft)
{
    const char *start = s->p;
    struct set_member listed;

    if (!take_expected(s, draft, &listed)) {
        const struct set_member *old;

        listed = take_endpoint(s);
        old = draft->like ? endpoint_set_find(draft->like, listed.id) : NULL;
        if (old)
            draft->expected = (size_t)(old - draft->like->items) + 1;
    }
    listed.at = (uint32_t)(start - draft->text);
    listed.size = (uint32_t)(s->p - start);
    return listed;
}

/* A subset has one list of ready addresses and one of the others, so there the caller gives the
 * readiness. For a slice it is TRI_UNSET. */
static void take_list(struct scan *s, enum tristate ready, struct set_draft *draft)
{
    if (scan_peek(s) != '[') {
        scan_value(s);
        return;
    }
    scan_enter(s, '[');
    while (scan_element(s)) {
        struct set_member listed;

        if (scan_peek(s) != '{') {
            scan_value(s);
            continue;
        }
        listed = take_listed(s, draft);
        if (ready != TRI_UNSET)
            listed.ready = ready == TRI_TRUE;
        if (draft->count == draft->room) {
            draft->room = draft->room * 2 + 128;
            draft->items = xreallocarray(draft->items, draft->room, sizeof listed);
        }
        draft->items[draft->count++] = listed;
    }
}

static void take_subsets(struct span subsets, struct set_draft *draft)
{
    struct scan s = scan_on(subsets);
    struct span key;

    scan_enter(&s, '[');
    while (scan_element(&s) && scan_enter(&s, '{')) {
        while (scan_member(&s, &key)) {
            if (span_is(key, "addresses") || span_is(key, "notReadyAddresses"))
                take_list(&s, tristate_of(span_is(key, "addresses")), draft);
            else
                scan_value(&s);
        }
    }
}

/* Each slot of the hash index holds an item's position plus one, or 0 if it is free. The index
 * follows the items in memory, and is at most half full. */
static uint32_t *slot_of(const struct endpoint_set *endpoint_set, uint64_t id)
{
    uint32_t *index = (uint32_t *)(endpoint_set->items + endpoint_set->room);
    size_t slot = (size_t)(id ^ id >> 32) & (endpoint_set->slots - 1);

    while (index[slot] && endpoint_set->items[index[slot] - 1].id != id)
        slot = (slot + 1) & (endpoint_set->slots - 1);
    return &index[slot];
}

/* An endpoint that is listed twice is ready if either copy is. */
static void enter(struct endpoint_set *endpoint_set, const struct set_member *listed)
{
    uint32_t *slot = slot_of(endpoint_set, listed->id);
    struct set_member *first;

    if (*slot == 0) {
        endpoint_set->items[endpoint_set->count++] = *listed;
        endpoint_set->ready += listed->ready;
        *slot = (uint32_t)endpoint_set->count;
        return;
    }
    first = &endpoint_set->items[*slot - 1];
    endpoint_set->ready += listed->ready && !first->ready;
    first->ready = first->ready || listed->ready;
    first->repeated = true;
}

/* One block holds the items and the index. */
static struct endpoint_set *finish(struct set_draft *draft, size_t len)
{
    struct endpoint_set *endpoint_set;
    size_t slots = 2, size;

    while (slots < 2 * draft->count)
        slots *= 2;
    size =
        sizeof *endpoint_set + draft->count * sizeof(struct set_member) + slots * sizeof(uint32_t);
    endpoint_set = xcalloc(1, size);
    endpoint_set->text = (struct span){ span_dup((struct span){ draft->text, len }), len };
    endpoint_set->users = 1;
    endpoint_set->room = draft->count;
    endpoint_set->slots = slots;
    for (size_t i = 0; i < draft->count; i++)
        enter(endpoint_set, &draft->items[i]);
    free(draft->items);
    return endpoint_set;
}

struct endpoint_set *endpoint_set_read(struct span text, bool subsets,
                                       const struct endpoint_set *like)
{
    struct scan s = scan_on(text);
    struct set_draft draft = { .text = text.p,
                               .like = like,
                               .like_text = like ? like->text.p : NULL };

    if (subsets)
        take_subsets(scan_value(&s), &draft);
    else
        take_list(&s, TRI_UNSET, &draft);
    return finish(&draft, (size_t)(s.p - text.p));
}

struct endpoint_set *endpoint_set_share(struct endpoint_set *endpoint_set, struct span text)
{
    const size_t len = endpoint_set ? endpoint_set->text.len : 0;

    if (!endpoint_set || len > text.len || text.p[len - 1] != ']' ||
        memcmp(endpoint_set->text.p, text.p, len) != 0)
        return NULL;
    endpoint_set->users++;
    return endpoint_set;
}

void endpoint_set_release(struct endpoint_set *endpoint_set)
{
    if (!endpoint_set || --endpoint_set->users > 0)
        return;
    free((char *)endpoint_set->text.p);
    free(endpoint_set);
}

const struct set_member *endpoint_set_find(const struct endpoint_set *endpoint_set, uint64_t id)
{
    const uint32_t place = endpoint_set->count > 0 ? *slot_of(endpoint_set, id) : 0;

    return place ? &endpoint_set->items[place - 1] : NULL;
}

bool endpoint_set_is_ready(const struct endpoint_set *endpoint_set, uint64_t id)
{
    const struct set_member *listed = endpoint_set_find(endpoint_set, id);

    return listed && listed->ready;
}

bool endpoint_set_equal(const struct endpoint_set *a, const struct endpoint_set *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->items[i].id != b->items[i].id || a->items[i].ready != b->items[i].ready)
            return false;
    return true;
}

const char *set_member_address(const struct set_member *listed, struct span text)
{
    struct scan s = scan_on((struct span){ text.p + listed->at, listed->size });
    struct span key, address = { 0 };

    scan_enter(&s, '{');
    while (!address.p && scan_member(&s, &key)) {
        if (span_is(key, "addresses"))
            address = take_first_address(&s);
        else if (span_is(key, "ip"))
            address = span_unquote(scan_value(&s));
        else
            scan_value(&s);
    }
    return address.p ? scratch_copy(address.p, address.len) : "";
}

bool endpoint_set_has_more_ready(const struct endpoint_set *a, const struct endpoint_set *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (a->items[i].ready && !endpoint_set_is_ready(b, a->items[i].id))
            return true;
    return false;
}
