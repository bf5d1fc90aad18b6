#include "compute/jobs/slices/hints.h"

/* One ready endpoint. */
struct ready_endpoint {
    struct endpoint *endpoint;
    struct zone_quota *home;
    struct zone_quota *wanted, *published; /* where it is hinted to so far; either may be NULL */
    struct zone_quota *next;
};

struct ready_endpoints {
    struct ready_endpoint *items;
    size_t count;
    struct zone_quotas quotas;
    uint64_t basis;
    bool all_published; /* the live slices hint exactly these endpoints */
};

static const struct event_text *notice_of(bool enabled, enum family family, const char *why)
{
    struct event_text *notice = scratch_alloc(sizeof *notice);

    *notice = (struct event_text){
        .warning = !enabled,
        .reason = enabled ? "TopologyAwareHintsEnabled" : "TopologyAwareHintsDisabled",
        .message = scratch_printf("the %s endpoints have %s%s", family_name(family),
                                  enabled ? "zone hints" : "no zone hints: ", why),
    };
    return notice;
}

static bool gather(const struct hinting *hinting, struct ready_endpoints *all, struct error *err)
{
    const struct live_hints live = slice_set_live_hints(hinting->slice_set, hinting->family);
    const char **located = scratch_array(hinting->count, sizeof *located);
    size_t ready = 0, published = 0;

    for (size_t i = 0; i < hinting->count; i++)
        if (endpoint_is_ready(&hinting->items[i].endpoint))
            located[ready++] = hinting->items[i].endpoint.zone;
    *all = (struct ready_endpoints){ scratch_array(ready, sizeof *all->items),
                                     .basis = hinting->zones->hash };
    if (!zones_allot(hinting->zones, located, ready, &all->quotas, err))
        return false;
    for (struct hinted *item = hinting->items; item < hinting->items + hinting->count; item++) {
        struct endpoint *endpoint = &item->endpoint;

        if (!endpoint_is_ready(endpoint))
            continue;
        all->items[all->count] = (struct ready_endpoint){
            .endpoint = endpoint,
            .home = quota_of(all->quotas, hash_text(0, endpoint->zone)),
            .wanted = quota_of(all->quotas, slice_set_hint(hinting->slice_set, item->id)),
            .published = quota_of(all->quotas, live_hint_of(live, endpoint)),
        };
        published += all->items[all->count++].published != NULL;
        all->basis += hash_text(item->id, endpoint->zone);
    }
    all->all_published = published == ready && live.count == ready;
    return true;
}

/* Tries to keep every hint as it is in the live slices, or else as it was last emitted. Returns
 * false if Kubernetes' controller would change them. */
static bool keep(const struct ready_endpoints *all, bool published)
{
    size_t *counts = scratch_array(all->quotas.count, sizeof *counts);

    for (struct ready_endpoint *one = all->items; one < all->items + all->count; one++) {
        size_t count;

        one->next = published ? one->published : one->wanted;
        if (!one->next)
            return false;
        count = ++counts[one->next - all->quotas.items];
        if (count > one->next->most && count > one->next->due)
            return false;
    }
    return true;
}

static bool try_move(struct ready_endpoint *one, struct zone_quota *to)
{
    if (!to || one->home->located <= one->home->due || to->located >= to->due)
        return false;
    one->home->located--;
    to->located++;
    one->next = to;
    return true;
}

/* Endpoints that are already hinted to another zone keep that hint if they can. The next to be
 * moved are those that changed last, since their slices probably need a write anyway. */
static void rebalance(const struct ready_endpoints *all)
{
    for (struct ready_endpoint *one = all->items; one < all->items + all->count; one++) {
        one->next = one->home;
        try_move(one, one->wanted ? one->wanted : one->published);
    }
    for (size_t i = all->count; i-- > 0;)
        for (size_t k = 0; k < all->quotas.count && all->items[i].next == all->items[i].home; k++)
            try_move(&all->items[i], &all->quotas.items[k]);
}

const struct event_text *hints_give(struct zone_hints *hints, const struct hinting *hinting)
{
    const struct zone_hints before = *hints;
    struct ready_endpoints all;
    struct error err;
    bool adopted;

    if (!gather(hinting, &all, &err)) {
        *hints = (struct zone_hints){ .verdict = hash_text(0, err.text) };
        return hints->verdict == before.verdict ? NULL
                                                : notice_of(false, hinting->family, err.text);
    }
    adopted =
        all.all_published && slice_set_has_foreign_write(hinting->slice_set) && keep(&all, true);
    if (!adopted && !(all.basis == before.basis && keep(&all, false)))
        rebalance(&all);
    for (size_t i = 0; i < all.count; i++)
        all.items[i].endpoint->hint_zone = all.items[i].next->zone;
    *hints = (struct zone_hints){ .basis = all.basis, .given = true };
    return before.given || adopted ? NULL : notice_of(true, hinting->family, "");
}

const struct event_text *hints_withdraw(struct zone_hints *hints, enum family family)
{
    const bool given = hints->given;

    *hints = (struct zone_hints){ 0 };
    return given ? notice_of(false, family, "the Service no longer asks for them") : NULL;
}
