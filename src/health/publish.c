/* Brings a wanted pool's objects up to date with its members' health. */
#include "pool.h"

#include "clock.h"

enum {
    GATHER_MS = 300, /* how long an edit waits for its first results */
    ECHO_MS = 5000,  /* after a change of ours, what is live may just be behind */
};

/* A pod that is not probed needs no --allow: any spec.selector would publish it. */
static enum reason refusal_of(const struct member *member)
{
    const enum reason verdict = pools_allow(member->pool->all, &member->addr);

    return verdict == REASON_NOT_ALLOWED && member->pod && !member_is_probed(member) ? REASON_OK
                                                                                     : verdict;
}

static void inherit(struct member *member)
{
    const struct sighting seen = live_sighting(member);
    const bool up = seen.ready || seen.serving;

    if (!seen.listed)
        return;
    member->candidate.health = (struct health){ .known = true, .up = up };
    member->candidate.incumbent = seen.ready;
    member->noticed = (struct outlook){ seen.ready ? STATE_READY : STATE_NOT_READY, .healthy = up };
}

/* Returns when its first probe is due, or 0. */
static int64_t start(struct member *member)
{
    struct pool *pool = member->pool;

    member->fresh = false;
    member->refusal = refusal_of(member);
    if (member->refusal != REASON_OK) {
        member->candidate.health = (struct health){ 0 };
        pool->lacks_allow |= member->refusal == REASON_NOT_ALLOWED && pool->all->allow.count == 0;
        return 0;
    }
    if (pool->adopting && !member->candidate.health.known)
        inherit(member);
    if (member_is_probed(member))
        return pool->all->replay ? 0 : rounds_start(member);
    member->candidate.health = health_after((struct health){ 0 }, true, &pool->check);
    member->cause.reason = REASON_UNCHECKED;
    return 0;
}

static void prepare(struct pool *pool)
{
    const bool edited = pool->relist;
    int64_t last_due_ms = edited && !pool->all->replay ? clock_now_ms() : 0;

    if (pool->relist)
        hosts_start(pool);
    if (pool->all->replay)
        replay_recall_answers(pool);
    if (pool->relist)
        members_relist(pool);
    for (size_t i = 0; i < pool->dirty.count; i++) {
        struct member *member = pool->dirty.items[i];
        const int64_t due_ms = member->fresh && !member->gone ? start(member) : 0;

        last_due_ms = due_ms > last_due_ms ? due_ms : last_due_ms;
    }
    /* A hold is renewed only once it has ended, so that no run of edits can prolong it. */
    if (edited && !pool->held && !pool->all->replay)
        pool->held_until_ms = last_due_ms + GATHER_MS;
    if (pool->all->replay)
        replay_recall_verdicts(pool);
    else if (pool->check.chain)
        rounds_compare_heights(pool);
}

static bool has_all_results(const struct pool *pool)
{
    for (const struct member *member = pool->members; member; member = member->hh.next)
        if (member->prober.done &&
            !(pool->all->once ? member->settled : member->candidate.health.probed))
            return false;
    return hosts_are_known(pool);
}

static bool must_hold(struct pool *pool)
{
    if (pool->all->replay)
        return pool->adopting && !replay_has_begun(pool);
    if (pool->all->once)
        return !has_all_results(pool);
    /* What is published may be these names' addresses. */
    if (pool->adopting && pool->lives && !hosts_are_known(pool))
        return true;
    if (clock_now_ms() >= pool->held_until_ms || has_all_results(pool)) {
        pool->held_until_ms = 0;
        return false;
    }
    alarm_set(&pool->reminder, pool->held_until_ms);
    return true;
}

static bool awaits_echo(const struct pool *pool)
{
    return pool->changed_ms && clock_now_ms() < pool->changed_ms + ECHO_MS;
}

/* Another replica may be the one that writes, and its choice among equals is as good as ours. */
static void follow_live(struct pool *pool)
{
    size_t ready = 0, missing = 0;
    struct member *member;

    if (pool->all->replay || pool->all->once || awaits_echo(pool))
        return;
    for (member = pool->members; member; member = member->hh.next) {
        const bool seen_ready = member->candidate.health.probed && live_sighting(member).ready;

        if (member->candidate.incumbent && !member->candidate.health.probed)
            return;
        ready += seen_ready;
        missing += member->candidate.incumbent && !seen_ready;
    }
    if (ready == 0 || (missing == 0 && pool->check.max_ready > 0))
        return;
    for (member = pool->members; member; member = member->hh.next)
        member->candidate.incumbent =
            member->candidate.health.probed && live_sighting(member).ready;
}

static bool is_good(const struct member *member)
{
    const struct health health = member->candidate.health;

    return member->refusal == REASON_OK && (!member->pod || member->pod->ready) && health.up &&
           health.passing;
}

static bool compares_members(const struct pool *pool)
{
    return pool->check.max_ready > 0 || pool->has_backups;
}

static void enter(struct candidates *candidates, struct member *member)
{
    member->candidate.eligible =
        member->refusal == REASON_OK && (!member->pod || member->pod->ready);
    candidates->items[candidates->count++] = &member->candidate;
}

/* While one member is known to be good and no rule compares them, each stands for itself. Then only
 * those that have changed need a look, however large the pool is. */
static struct candidates gather(struct pool *pool)
{
    struct candidates candidates = { .incomplete = !hosts_are_known(pool) };

    if (pool->witness && is_good(pool->witness) && !compares_members(pool) && !pool->restated &&
        !pool->all->replay) {
        candidates.items = scratch_array(pool->dirty.count + 1, sizeof(struct candidate *));
        for (size_t i = 0; i < pool->dirty.count; i++)
            enter(&candidates, pool->dirty.items[i]);
        if (!pool->witness->dirty)
            enter(&candidates, pool->witness);
        return candidates;
    }
    members_sort(pool);
    follow_live(pool);
    candidates.items = scratch_array(HASH_COUNT(pool->members), sizeof(struct candidate *));
    for (struct member *member = pool->members; member; member = member->hh.next)
        enter(&candidates, member);
    return candidates;
}

struct endpoint publish_endpoint(const struct member *member)
{
    const struct candidate *candidate = &member->candidate;
    const struct pod_facts *pod = member->pod;
    struct endpoint endpoint = { .terminating = TRI_FALSE };
    bool serving = candidate->ready;

    if (pod) {
        endpoint = endpoint_read(json_tree(span_of(pod->endpoint)));
        serving = pod->serving && (candidate->ready || (pod->terminating && candidate->health.up));
    }
    endpoint.address = scratch_printf("%s", addr_format(&member->addr).text);
    endpoint.ready = tristate_of(candidate->ready);
    endpoint.serving = tristate_of(serving);
    return endpoint;
}

static void pack(const struct member *member)
{
    struct packer *packer = member->pool->packer;

    if (packer && member_is_listed(member)) {
        const struct endpoint endpoint = publish_endpoint(member);

        packer_put(packer, member->id, &endpoint, member_ports(member));
    } else if (packer) {
        packer_drop(packer, member->id);
    }
}

void publish_departures(struct pool *pool, const char *why)
{
    size_t kept = 0;

    for (size_t i = 0; i < pool->dirty.count; i++) {
        struct member *member = pool->dirty.items[i];

        if (!member->gone) {
            pool->dirty.items[kept++] = member;
            continue;
        }
        if (pool->packer)
            packer_drop(pool->packer, member->id);
        verdict_tell_gone(member, why);
        member_free(member);
        pool->twin_stale = true;
    }
    pool->dirty.count = kept;
}

static void take_decision(struct member *member, struct news *news)
{
    const struct scratch_mark mark = scratch_mark();
    struct pool *pool = member->pool;
    const bool turned = member->candidate.ready != (member->told.state == STATE_READY);

    if (turned && !pool->all->replay)
        pool->changed_ms = clock_now_ms();
    if (turned || member->dirty) {
        pack(member);
        pool->twin_stale = true;
    }
    if (!pool->witness && is_good(member) && member->candidate.ready)
        pool->witness = member;
    member->candidate.incumbent = member->candidate.ready;
    member->dirty = false;
    verdict_tell(member, news);
    scratch_release(mark);
}

static void decide(struct pool *pool)
{
    const struct candidates candidates = gather(pool);
    struct news news = { 0 };

    policy_decide(&pool->check, candidates);
    pool->witness = NULL;
    for (size_t i = 0; i < candidates.count; i++)
        take_decision(OWNER_OF(candidates.items[i], struct member, candidate), &news);
    pool->dirty.count = 0;
    verdict_sum_up(pool, &news);
}

static void state_template(struct pool *pool)
{
    packer_want(pool->packer, &(struct slice_template){
                                  .owner_uid = pool->uid,
                                  .labels = json_tree(span_of(pool->labels)),
                                  .annotations = hosts_annotations(pool),
                                  .placeholders = pool->families,
                                  .terminating = pool->terminating,
                                  .demote_first = pool->check.max_ready > 0,
                              });
}

/* With no --allow at all, it has more likely been forgotten than narrowed to nothing. */
static bool would_withdraw_by_mistake(const struct pool *pool)
{
    for (const struct member *member = pool->members; pool->lacks_allow && member;
         member = member->hh.next)
        if (member->refusal == REASON_NOT_ALLOWED && live_sighting(member).listed)
            return true;
    return false;
}

bool publish_wanted(struct pool *pool)
{
    const bool was_held = pool->held;

    prepare(pool);
    if (!pool->all->replay && would_withdraw_by_mistake(pool))
        return false;
    pool->held = must_hold(pool);
    pool->all->held = pool->all->held + pool->held - was_held;
    if (pool->held)
        return true;
    hosts_tell(pool);
    publish_departures(pool, reason_sentence(REASON_REMOVED));
    if (pool->restated && pool->packer)
        state_template(pool);
    decide(pool);
    packing_flush(pool->all->packing);
    pool->twin_stale |= pool->restated;
    twin_publish(pool);
    pool->restated = false;
    pool->adopting = pool->adopting && !hosts_are_known(pool);
    if (!pool->all->replay && awaits_echo(pool))
        alarm_set(&pool->reminder, pool->changed_ms + ECHO_MS);
    return true;
}
