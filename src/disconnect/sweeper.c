#include "disconnect/sweeper.h"

#include "base/hash.h"

enum {
    SHORTEST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5000,
    PAUSE_PER_WORK = 4, /* sweeps of a big table take at most a fifth of one core */
    RECENT_MS = 10000,
    MOVE_MS = 1000,    /* an endpoint that moves between slices may be in neither for a moment */
    REMAKE_MS = 30000, /* a slice that was deleted by mistake is made again, even in a handover */
};

/* A backend behind one frontend, or one flow, for as long as sweeps keep finding it. */
struct flow_sighting {
    struct flow key;
    int64_t first_ms, last_ms;
    bool confirmed;
    UT_hash_handle hh;
};

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static struct flow_sighting *find_sighting(struct flow_sighting *table, const struct flow *key)
{
    struct flow_sighting *sighting;

    HASH_FIND(hh, table, key, sizeof *key, sighting);
    return sighting;
}

static struct flow_sighting *add_sighting(struct flow_sighting **table, const struct flow *key,
                                          int64_t now_ms)
{
    struct flow_sighting *sighting = xmalloc(sizeof *sighting);

    *sighting = (struct flow_sighting){ *key, now_ms, now_ms };
    HASH_ADD(hh, *table, key, sizeof *key, sighting);
    return sighting;
}

static void forget(struct flow_sighting **table, struct flow_sighting *sighting)
{
    HASH_DEL(*table, sighting);
    free(sighting);
}

static void forget_before(struct flow_sighting **table, int64_t ms)
{
    struct flow_sighting *sighting, *next;

    HASH_ITER(hh, *table, sighting, next)
        if (sighting->last_ms < ms)
            forget(table, sighting);
}

void sweeper_read(struct sweeper *sweeper, const struct record *record, int64_t now_ms,
                  struct error *warning)
{
    freshness_update(&sweeper->freshness, record, now_ms);
    if (record_is_seen(record) ? catalog_update(&sweeper->catalog, record, now_ms, warning)
                               : record->type == RECORD_SYNCED || record->type == RECORD_RESUMED) {
        sweeper->changed = true;
        sweeper->active_ms = now_ms;
    }
}

int64_t sweeper_due_ms(const struct sweeper *sweeper)
{
    const struct stream_state *stream = &sweeper->freshness.stream;
    int64_t pause_ms = later((sweeper->swept_ms - sweeper->active_ms) / 4, SHORTEST_PAUSE_MS);

    if (sweeper->catalog.closing_count == 0 || !stream->listed || stream->listing)
        return SWEEP_NEVER;
    if (pause_ms > LONGEST_PAUSE_MS)
        pause_ms = LONGEST_PAUSE_MS;
    return sweeper->swept_ms +
           later(sweeper->changed ? 0 : pause_ms, PAUSE_PER_WORK * sweeper->sweep_took_ms);
}

/* A watch can die in silence, and it takes k8s-watch over half a minute to notice. A flow to a
 * backend that has long been down may then mean that kube-proxy knows better than we do. So the
 * backend counts as down only if the news is recent, or the server was heard after the flow was. */
static bool is_confirmed(const struct sweeper *sweeper, const struct flow_sighting *backend,
                         const struct flow_match *match, int64_t now_ms)
{
    return now_ms - later(match->changed_ms, sweeper->freshness.synced_ms) < RECENT_MS ||
           sweeper->freshness.confirmed_ms > backend->first_ms;
}

static bool may_return(const struct flow_sighting *backend, const struct flow_match *match,
                       int64_t now_ms)
{
    return now_ms - backend->first_ms < MOVE_MS ||
           (match->slice_deleted_ms && now_ms - match->slice_deleted_ms < REMAKE_MS);
}

static bool is_new_to_dry_run(struct sweeper *sweeper, const struct flow *flow, int64_t now_ms)
{
    struct flow_sighting *reported = find_sighting(sweeper->reported, flow);

    if (reported)
        reported->last_ms = now_ms;
    else
        add_sighting(&sweeper->reported, flow, now_ms);
    return !reported;
}

bool sweeper_should_close(struct sweeper *sweeper, const struct flow *flow, int64_t now_ms,
                          struct flow_match *match)
{
    const struct flow key = { .frontend = flow->frontend, .backend = flow->backend };
    struct flow_sighting *backend = find_sighting(sweeper->backends, &key);

    if (!catalog_match(&sweeper->catalog, flow, match) || match->state == BACKEND_SPARED ||
        !freshness_holds(&sweeper->freshness, match->namespace, now_ms)) {
        if (backend)
            forget(&sweeper->backends, backend);
        return false;
    }
    if (!backend) {
        backend = add_sighting(&sweeper->backends, &key, now_ms);
        sweeper->active_ms = now_ms;
    }
    backend->last_ms = now_ms;
    backend->confirmed |= is_confirmed(sweeper, backend, match, now_ms);
    if (!backend->confirmed)
        return false;
    if (match->state == BACKEND_GONE && may_return(backend, match, now_ms) &&
        !sweeper->freshness.stream.once)
        return false;
    return !sweeper->dry_run || is_new_to_dry_run(sweeper, flow, now_ms);
}

void sweeper_note_new_flow(struct sweeper *sweeper, int64_t now_ms)
{
    sweeper->active_ms = now_ms;
}

void sweeper_end_sweep(struct sweeper *sweeper, int64_t began_ms, int64_t now_ms)
{
    forget_before(&sweeper->backends, began_ms - RECENT_MS);
    forget_before(&sweeper->reported, began_ms - RECENT_MS);
    sweeper->changed = false;
    sweeper->swept_ms = now_ms;
    sweeper->sweep_took_ms = now_ms - began_ms;
}

void sweeper_free(struct sweeper *sweeper)
{
    catalog_free(&sweeper->catalog);
    freshness_free(&sweeper->freshness);
    forget_before(&sweeper->backends, INT64_MAX);
    forget_before(&sweeper->reported, INT64_MAX);
}
