#include "roster.h"

#include "scan.h"
#include "table.h"

struct draft {
    struct listed *items;
    size_t count, room;
    struct buf addresses;
};

static struct span first_element(struct span array)
{
    struct scan s = scan_on(array);

    return scan_enter(&s, '[') && scan_element(&s) ? scan_value(&s) : (struct span){ 0 };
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
static struct listed take_endpoint(struct scan *s, bool ready, struct span *address)
{
    struct span key, uid = span_of("");

    *address = span_of("");
    scan_enter(s, '{');
    while (scan_member(s, &key)) {
        if (span_is(key, "addresses"))
            *address = span_unquote(first_element(scan_value(s)));
        else if (span_is(key, "ip"))
            *address = span_unquote(scan_value(s));
        else if (span_is(key, "conditions"))
            ready = !span_is(take_member(s, "ready"), "false");
        else if (span_is(key, "targetRef"))
            uid = span_unquote(take_member(s, "uid"));
        else
            scan_value(s);
    }
    return (
        struct listed){ .id = hash_bytes(hash_bytes(0, address->p ? address->p : "", address->len),
                                         uid.p ? uid.p : "", uid.len),
                        .ready = ready };
}

struct listed roster_read_one(struct span endpoint)
{
    struct scan s = scan_on(endpoint);
    struct span address;

    return take_endpoint(&s, true, &address);
}

static void take_endpoints(struct scan *s, bool ready, struct draft *draft)
{
    if (scan_peek(s) != '[') {
        scan_value(s);
        return;
    }
    scan_enter(s, '[');
    while (scan_element(s)) {
        struct span address;
        struct listed listed = take_endpoint(s, ready, &address);

        listed.address_at = (uint32_t)draft->addresses.len;
        buf_add_span(&draft->addresses, address);
        buf_add_char(&draft->addresses, '\0');
        if (draft->count == draft->room) {
            draft->room = draft->room * 2 + 128;
            draft->items = xreallocarray(draft->items, draft->room, sizeof listed);
        }
        draft->items[draft->count++] = listed;
    }
}

static void take_subsets(struct span subsets, struct draft *draft)
{
    struct scan s = scan_on(subsets);
    struct span key;

    scan_enter(&s, '[');
    while (scan_element(&s) && scan_enter(&s, '{')) {
        while (scan_member(&s, &key)) {
            if (span_is(key, "addresses") || span_is(key, "notReadyAddresses"))
                take_endpoints(&s, span_is(key, "addresses"), draft);
            else
                scan_value(&s);
        }
    }
}

static int by_id(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;

    return (a->id > b->id) - (a->id < b->id);
}

/* The addresses follow the items. An endpoint that is listed twice is ready if either copy is. */
static struct roster *finish(struct draft *draft)
{
    struct roster *roster =
        xmalloc(sizeof *roster + draft->count * sizeof(struct listed) + draft->addresses.len);
    size_t count = 0;

    if (draft->count > 0)
        qsort(draft->items, draft->count, sizeof(struct listed), by_id);
    for (size_t i = 0; i < draft->count; i++) {
        if (count > 0 && roster->items[count - 1].id == draft->items[i].id)
            roster->items[count - 1].ready |= draft->items[i].ready;
        else
            roster->items[count++] = draft->items[i];
    }
    roster->count = count;
    roster->ready = 0;
    for (size_t i = 0; i < count; i++)
        roster->ready += roster->items[i].ready;
    memcpy(roster->items + count, buf_span(&draft->addresses).p, draft->addresses.len);
    free(draft->items);
    buf_free(&draft->addresses);
    return roster;
}

struct roster *roster_read(struct span object)
{
    struct scan s = scan_on(object);
    struct draft draft = { 0 };
    struct span key;

    scan_enter(&s, '{');
    while (scan_member(&s, &key)) {
        if (span_is(key, "endpoints"))
            take_endpoints(&s, true, &draft);
        else if (span_is(key, "subsets"))
            take_subsets(scan_value(&s), &draft);
        else
            scan_value(&s);
    }
    return finish(&draft);
}

const struct listed *roster_find(const struct roster *roster, uint64_t id)
{
    if (roster->count == 0)
        return NULL;
    return bsearch(&(struct listed){ .id = id }, roster->items, roster->count,
                   sizeof roster->items[0], by_id);
}

bool roster_is_ready(const struct roster *roster, uint64_t id)
{
    const struct listed *listed = roster_find(roster, id);

    return listed && listed->ready;
}

bool roster_equal(const struct roster *a, const struct roster *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (a->items[i].id != b->items[i].id || a->items[i].ready != b->items[i].ready)
            return false;
    return true;
}

const char *roster_address(const struct roster *roster, const struct listed *listed)
{
    return (const char *)(roster->items + roster->count) + listed->address_at;
}
