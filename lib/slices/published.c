/* What a slice set can tell its caller about the live slices. */
#include "slices/slice_set.h"

bool slice_set_is_published(const struct slice_set *slice_set)
{
    const struct slice *slice;

    DL_FOREACH(slice_set->slices, slice)
        if (slice_has_owner(slice))
            return true;
    return false;
}

bool slice_set_has_foreign_write(const struct slice_set *slice_set)
{
    const struct slice *slice;

    DL_FOREACH(slice_set->slices, slice)
        if (slice_has_owner(slice) && (slice->live->foreign || !slice_set->adopted))
            return true;
    return false;
}

static int by_identity(const void *left, const void *right)
{
    const struct live_hint *a = left, *b = right;

    if (a->identity != b->identity)
        return a->identity < b->identity ? -1 : 1;
    return 0;
}

static bool is_of(const struct slice *slice, enum family family)
{
    return slice_has_owner(slice) && slice->live->family == family;
}

struct live_hints slice_set_live_hints(const struct slice_set *slice_set, enum family family)
{
    const struct slice *slice;
    struct live_hint *items;
    size_t count = 0;

    DL_FOREACH(slice_set->slices, slice)
        count += is_of(slice, family) ? slice->live->count : 0;
    items = scratch_array(count, sizeof *items);
    count = 0;
    DL_FOREACH(slice_set->slices, slice) {
        for (size_t i = 0; is_of(slice, family) && i < slice->live->count; i++) {
            const struct live_endpoint *live = &slice->live->endpoints[i];

            if (live->hint)
                items[count++] = (struct live_hint){ live->identity, live->hint };
        }
    }
    qsort(items, count, sizeof *items, by_identity);
    return (struct live_hints){ items, count };
}

uint64_t live_hint_of(struct live_hints hints, const struct endpoint *endpoint)
{
    const struct live_hint key = { .identity = endpoint_identity(endpoint) };
    const struct live_hint *found =
        bsearch(&key, hints.items, hints.count, sizeof key, by_identity);

    return found ? found->zone : 0;
}
