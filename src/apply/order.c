#include "order.h"

#include "bounds.h"
#include "endpoint.h"
#include "names.h"
#include "scan.h"

struct listed {
    uint64_t id;
    bool ready;
};

/* A slice's endpoints, sorted by id. */
struct roster {
    size_t count;
    struct listed items[];
};

/* One slice: what it lists now, what a write in flight lists, and what it should list. */
struct sides {
    const struct roster *live, *sending, *wanted; /* sending is live if nothing is in flight */
    const struct pending *pending;
};

struct group {
    struct sides own;
    struct sides *others;
    size_t count;
};

static const struct roster nobody;

const char *order_group(const struct item *item)
{
    const char *text = item->want.kind == WANT_APPLY ? item->want.doc.text : item->live.doc.text;
    const char *service;

    if (item->id.kind != KIND_SLICE || item->want.kind == WANT_PATCH)
        return NULL;
    service = json_decode(span_member(span_member(span_member(span_of(text), "metadata"), "labels"),
                                      LABEL_SERVICE_NAME));
    return service ? table_key(item->id.namespace, service) : NULL;
}

static struct listed listed_of(const cJSON *json)
{
    const struct endpoint endpoint = endpoint_read(json);

    return (struct listed){ hash_text(hash_text(0, endpoint.address), endpoint.target.uid),
                            endpoint_is_ready(&endpoint) };
}

static int by_id(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;

    return (a->id > b->id) - (a->id < b->id);
}

static const struct roster *roster_of(struct doc *doc)
{
    const cJSON *endpoints, *json;

    if (!doc->text || doc->roster)
        return doc->roster ? doc->roster : &nobody;
    endpoints = json_tree(span_member(span_of(doc->text), "endpoints"));
    doc->roster = xcalloc(1, sizeof *doc->roster +
                                 (size_t)cJSON_GetArraySize(endpoints) * sizeof(struct listed));
    cJSON_ArrayForEach(json, endpoints)
        doc->roster->items[doc->roster->count++] = listed_of(json);
    qsort(doc->roster->items, doc->roster->count, sizeof(struct listed), by_id);
    return doc->roster;
}

static const struct listed *find(const struct roster *roster, uint64_t id)
{
    if (roster->count == 0)
        return NULL;
    return bsearch(&(struct listed){ .id = id }, roster->items, roster->count,
                   sizeof roster->items[0], by_id);
}

static bool is_ready_in(const struct roster *roster, uint64_t id)
{
    const struct listed *listed = find(roster, id);

    return listed && listed->ready;
}

static struct sides sides_of(const struct pending *pending)
{
    struct item *item = pending->item;
    const struct roster *live = roster_of(&item->live.doc);

    return (struct sides){ .live = live,
                           .sending = pending->sending ? roster_of(pending->sending) : live,
                           .wanted =
                               item->want.kind == WANT_APPLY ? roster_of(&item->want.doc) : &nobody,
                           .pending = pending };
}

static bool has_more_than(const struct roster *a, const struct roster *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!find(b, a->items[i].id))
            return true;
    return false;
}

static bool has_more_ready_than(const struct roster *a, const struct roster *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (a->items[i].ready && !is_ready_in(b, a->items[i].id))
            return true;
    return false;
}

static bool surely_lists(const struct sides *slice, uint64_t id)
{
    return !slice->pending->item->doubtful && find(slice->live, id) && find(slice->sending, id);
}

/* The slice that an endpoint is moving to and has yet to arrive in, or NULL. */
static const struct sides *destination(const struct group *group, uint64_t id)
{
    const struct sides *awaited = NULL;

    if (find(group->own.wanted, id))
        return NULL;
    for (const struct sides *other = group->others; other < group->others + group->count; other++) {
        if (!find(other->wanted, id))
            continue;
        if (surely_lists(other, id))
            return NULL;
        awaited = other;
    }
    return awaited;
}

static const struct sides *first_destination(const struct group *group)
{
    const struct sides *awaited = NULL;

    for (size_t i = 0; !awaited && i < group->own.live->count; i++)
        awaited = destination(group, group->own.live->items[i].id);
    return awaited;
}

/* Whether another slice may still list as ready something that it should not. That includes an
 * endpoint which is moving here: one address on two ports can be two different servers. */
static bool awaits_demotion(const struct group *group)
{
    for (const struct sides *other = group->others; other < group->others + group->count; other++) {
        const struct roster *const versions[] = { other->live, other->sending };

        if (other->pending->item->doubtful || other->pending->item->live.presence == LIVE_UNKNOWN)
            return true;
        for (size_t v = 0; v < COUNT_OF(versions); v++)
            if (has_more_ready_than(versions[v], other->wanted))
                return true;
    }
    return false;
}

/* Whether an addition that was asked for no later than this removal is still on its way. Unlike a
 * move, it is not waited for once it has failed. */
static bool awaits_addition(const struct group *group)
{
    for (const struct sides *other = group->others; other < group->others + group->count; other++)
        if (!other->pending->failing && other->pending->since <= group->own.pending->since &&
            has_more_than(other->wanted, other->live) && !other->pending->item->want.demote_first)
            return true;
    return false;
}

static bool receives_a_move(const struct group *group)
{
    const struct roster *wanted = group->own.wanted;

    for (size_t i = 0; i < wanted->count; i++) {
        if (find(group->own.live, wanted->items[i].id))
            continue;
        for (size_t k = 0; k < group->count; k++)
            if (find(group->others[k].live, wanted->items[i].id))
                return true;
    }
    return false;
}

/* Waiting is enough, unless another slice may be waiting for this one in turn, or the wait may be
 * long and would keep back this slice's other changes. */
static bool is_worth_a_part(const struct group *group, const struct sides *awaited)
{
    const struct sides *own = &group->own;

    if (own->pending->item->want.demote_first && has_more_ready_than(own->live, own->wanted))
        return true;
    return (awaited && awaited->pending->failing) || receives_a_move(group);
}

static void demote(cJSON *endpoint)
{
    cJSON *conditions = json_ensure_object(endpoint, "conditions");

    json_set(conditions, "ready", cJSON_CreateFalse());
    json_set(conditions, "serving", cJSON_CreateFalse());
}

static bool build_bridge(const struct group *group, bool hold_promotions, struct buf *bridge)
{
    const struct item *item = group->own.pending->item;
    const cJSON *live = json_array(json_tree(span_of(item->live.doc.text)), "endpoints");
    cJSON *slice = json_tree(span_of(item->want.doc.text));
    cJSON *endpoints = json_array(slice, "endpoints"), *json;

    if (!endpoints)
        json_set(slice, "endpoints", endpoints = cJSON_CreateArray());
    cJSON_ArrayForEach(json, endpoints) {
        const struct listed listed = listed_of(json);

        if (hold_promotions && listed.ready && cJSON_IsObject(json) &&
            !is_ready_in(group->own.live, listed.id))
            demote(json);
    }
    cJSON_ArrayForEach(json, live) {
        cJSON *held;

        if (!destination(group, listed_of(json).id) || !cJSON_IsObject(json))
            continue;
        held = cJSON_Duplicate(json, true);
        if (item->want.demote_first)
            demote(held);
        cJSON_AddItemToArray(endpoints, held);
    }
    json_add_tree(bridge, slice);
    return cJSON_GetArraySize(endpoints) <= MAX_ENDPOINTS_A_SLICE;
}

enum turn order_turn(const struct pending *own, const struct pending *others, size_t count,
                     struct buf *bridge)
{
    const struct want *want = &own->item->want;
    struct group group = { .own = sides_of(own), .count = count };
    const bool drops = has_more_than(group.own.live, group.own.wanted);
    const bool gains = has_more_than(group.own.wanted, group.own.live);
    const bool promotes =
        want->demote_first && has_more_ready_than(group.own.wanted, group.own.live);
    const struct sides *awaited;
    bool held;

    if (!drops && !promotes)
        return TURN_NOW;
    group.others = scratch_array(count, sizeof *group.others);
    for (size_t i = 0; i < count; i++)
        group.others[i] = sides_of(&others[i]);
    awaited = first_destination(&group);
    held = promotes && awaits_demotion(&group);
    if (!awaited && !held)
        return drops && !gains && awaits_addition(&group) ? TURN_LATER : TURN_NOW;
    if (want->kind != WANT_APPLY || !is_worth_a_part(&group, awaited))
        return TURN_LATER;
    return build_bridge(&group, held, bridge) ? TURN_IN_PART : TURN_LATER;
}
