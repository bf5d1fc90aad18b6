#include "apply/plan/order.h"

#include "base/limits.h"
#include "json/scan.h"

/* One slice: what it lists now, what a write in flight lists, and what it should list. */
struct sides {
    /* If no write is in flight, sending is the same as live. */
    const struct endpoint_set *live, *sending, *wanted;
    const struct pending *pending;
};

struct pending_group {
    struct sides own;
    struct sides *others;
    size_t count;
};

static struct sides sides_of(const struct pending *pending)
{
    const struct endpoint_set *live = object_live_endpoints(pending->item);
    const struct endpoint_set *wanted = object_desired_endpoints(pending->item);

    return (struct sides){ .live = live,
                           .sending =
                               pending->sending ? manifest_endpoints(pending->sending) : live,
                           .wanted = wanted,
                           .pending = pending };
}

static bool has_more_than(const struct endpoint_set *a, const struct endpoint_set *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!endpoint_set_find(b, a->items[i].id))
            return true;
    return false;
}

static bool surely_lists(const struct sides *slice, uint64_t id)
{
    return !slice->pending->item->sync.needs_get && endpoint_set_find(slice->live, id) &&
           endpoint_set_find(slice->sending, id);
}

/* The slice that an endpoint is moving to and has yet to arrive in, or NULL. */
static const struct sides *destination(const struct pending_group *group, uint64_t id)
{
    const struct sides *awaited = NULL;

    if (endpoint_set_find(group->own.wanted, id))
        return NULL;
    for (const struct sides *other = group->others; other < group->others + group->count; other++) {
        if (!endpoint_set_find(other->wanted, id))
            continue;
        if (surely_lists(other, id))
            return NULL;
        awaited = other;
    }
    return awaited;
}

static const struct sides *first_destination(const struct pending_group *group)
{
    const struct sides *awaited = NULL;

    for (size_t i = 0; !awaited && i < group->own.live->count; i++)
        awaited = destination(group, group->own.live->items[i].id);
    return awaited;
}

/* Whether another slice may still list as ready something that it should not. That includes an
 * endpoint which is moving here: one address on two ports can be two different servers. */
static bool awaits_demotion(const struct pending_group *group)
{
    for (const struct sides *other = group->others; other < group->others + group->count; other++) {
        const struct endpoint_set *const versions[] = { other->live, other->sending };

        if (other->pending->item->sync.needs_get ||
            other->pending->item->live.presence == LIVE_UNKNOWN)
            return true;
        for (size_t v = 0; v < COUNT_OF(versions); v++)
            if (endpoint_set_has_more_ready(versions[v], other->wanted))
                return true;
    }
    return false;
}

/* Whether another slice has yet to gain an endpoint that was wanted no later than this slice's
 * removal. Unlike a move, such an addition is not waited for once its write has failed. */
static bool awaits_addition(const struct pending_group *group)
{
    for (const struct sides *other = group->others; other < group->others + group->count; other++)
        if (!other->pending->failing && other->pending->since <= group->own.pending->since &&
            has_more_than(other->wanted, other->live) && !other->pending->item->want.demote_first)
            return true;
    return false;
}

static bool receives_a_move(const struct pending_group *group)
{
    const struct endpoint_set *wanted = group->own.wanted;

    for (size_t i = 0; i < wanted->count; i++) {
        if (endpoint_set_find(group->own.live, wanted->items[i].id))
            continue;
        for (size_t k = 0; k < group->count; k++)
            if (endpoint_set_find(group->others[k].live, wanted->items[i].id))
                return true;
    }
    return false;
}

/* Whether a slice that must wait needs a bridge meanwhile. It does if it withdraws a ready endpoint
 * under demote_first, if the slice that it waits for keeps failing, or if another slice may be
 * waiting for this one in turn. */
static bool needs_bridge(const struct pending_group *group, const struct sides *awaited)
{
    const struct sides *own = &group->own;

    if (own->pending->item->want.demote_first &&
        endpoint_set_has_more_ready(own->live, own->wanted))
        return true;
    return (awaited && awaited->pending->failing) || receives_a_move(group);
}

static void demote(cJSON *endpoint)
{
    cJSON *conditions = json_ensure_object(endpoint, "conditions");

    json_set(conditions, "ready", cJSON_CreateFalse());
    json_set(conditions, "serving", cJSON_CreateFalse());
}

/* Adds an endpoint to the bridge unchanged, or as not ready if it is demoted. */
static void add_endpoint(struct buf *bridge, struct span endpoint, bool demoted)
{
    cJSON *json = demoted ? json_tree(endpoint) : NULL;

    if (!cJSON_IsObject(json)) {
        json_add_raw(bridge, endpoint);
        return;
    }
    demote(json);
    json_add_tree(bridge, json);
}

static struct scan endpoints_of(const struct manifest *manifest)
{
    struct scan s = scan_on(manifest_endpoints(manifest)->text);

    scan_enter(&s, '[');
    return s;
}

struct holding {
    bool promotions, leavers;
};

/* Builds the desired slice without the changes that are held back. Returns false if that has more
 * endpoints than the server accepts. */
static bool build_bridge(const struct pending_group *group, struct holding hold, struct buf *bridge)
{
    const struct object_state *item = group->own.pending->item;
    const struct members members = manifest_members(&item->want.manifest);
    size_t count = 0;

    buf_cut(bridge, 0);
    json_open(bridge, NULL, '{');
    for (size_t i = 0; i < members.count; i++)
        if (!span_is(members.items[i].key, "endpoints"))
            json_put_member(bridge, &members.items[i]);
    json_open(bridge, "endpoints", '[');
    for (struct scan s = endpoints_of(&item->want.manifest); scan_element(&s); count++) {
        const struct span endpoint = scan_value(&s);
        const struct set_member listed = endpoint_set_read_one(endpoint);

        add_endpoint(bridge, endpoint,
                     hold.promotions && listed.ready &&
                         !endpoint_set_is_ready(group->own.live, listed.id));
    }
    for (struct scan s = endpoints_of(&item->live.manifest); hold.leavers && scan_element(&s);) {
        const struct span endpoint = scan_value(&s);

        if (!destination(group, endpoint_set_read_one(endpoint).id))
            continue;
        add_endpoint(bridge, endpoint, item->want.demote_first);
        count++;
    }
    buf_add(bridge, "]}");
    return count <= MAX_ENDPOINTS_A_SLICE;
}

static bool all_others_wait(const struct pending_group *group)
{
    for (size_t i = 0; i < group->count; i++)
        if (!group->others[i].pending->waiting)
            return false;
    return true;
}

enum turn order_turn(const struct pending *own, const struct pending *others, size_t count,
                     struct buf *bridge)
{
    const struct desired *want = &own->item->want;
    struct pending_group group = { .own = sides_of(own), .count = count };
    const bool drops = has_more_than(group.own.live, group.own.wanted);
    const bool gains = has_more_than(group.own.wanted, group.own.live);
    const bool promotes =
        want->demote_first && endpoint_set_has_more_ready(group.own.wanted, group.own.live);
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
    if (want->kind != DESIRED_APPLY || !needs_bridge(&group, awaited))
        return TURN_LATER;
    if (build_bridge(&group, (struct holding){ held, true }, bridge))
        return TURN_BRIDGE;
    /* Slices that swap endpoints, and are too full to hold both, would wait for ever. */
    if (all_others_wait(&group) && build_bridge(&group, (struct holding){ held, false }, bridge))
        return TURN_BRIDGE;
    return TURN_LATER;
}
