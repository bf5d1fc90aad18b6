#include "pool.h"

#include "bounds.h"
#include "clock.h"

static void remind(struct alarm *alarm)
{
    pool_enqueue(OWNER_OF(alarm, struct pool, reminder));
}

struct pool *pool_for(struct pools *all, const char *namespace, const char *service)
{
    const char *key = table_key(namespace, service);
    struct pool *pool;

    HASH_FIND_STR(all->by_key, key, pool);
    if (pool)
        return pool;
    pool = xcalloc(1, sizeof *pool + strlen(key) + 1);
    stpcpy(pool->key, key);
    pool->all = all;
    pool->namespace = xstrdup(namespace);
    pool->service = pool->key + strlen(namespace) + 1;
    pool->reminder.ring = remind;
    TABLE_ADD(all->by_key, pool->key, pool);
    return pool;
}

void pool_enqueue(struct pool *pool)
{
    if (!pool->queued)
        DL_APPEND(pool->all->queue, pool);
    pool->queued = true;
}

void pool_notify(struct pool *pool, struct notice notice)
{
    const struct identity id =
        object_named(KIND_SERVICE, pool->namespace, pool->service, pool->uid);

    sink_event(&pool->all->sink, &id, &notice);
}

/* A replay without --allow learns of refusals from the recorded verdicts. */
enum reason pools_allow(const struct pools *all, const struct addr *addr)
{
    const struct allow any = { .any = true };

    return allow_verdict(all->replay && !all->allow_given ? &any : &all->allow, addr);
}

const char *pools_time(const struct pools *all)
{
    return all->replay ? all->time : time_format(clock_wall_ms());
}

/* Nothing is swept on our own account: only the job knows which Services have opted out. */
static void take_rules(struct pools *all, const cJSON *rules)
{
    const char *manager = json_filled(rules, "manager");
    const int64_t most = json_int(rules, "maxEndpoints", 0);

    if (all->packing)
        return;
    all->manager = xstrdup(manager ? manager : "endpipe");
    all->archway = text_equal(json_string(rules, "preset"), "cosmos");
    all->block_miss = json_int(rules, "blockMiss", 6);
    all->packing = packing_new(
        &(struct packing_rules){
            .manager = all->manager,
            .job = "targets",
            .owner_kind = KIND_SERVICE,
            .max_endpoints = most >= 1 && most <= MAX_ENDPOINTS_A_SLICE ? (size_t)most : 100,
        },
        &all->sink);
}

static void stop(struct pool *pool, const char *why)
{
    hosts_take_listings(pool, NULL);
    members_retire_all(pool);
    publish_departures(pool, why);
    alarm_clear(&pool->reminder);
    pool->all->held -= pool->held;
    pool->held = pool->overflows = pool->lacks_allow = false;
}

static void take_stance(struct pool *pool, bool removed)
{
    stop(pool, removed ? "the Service is gone, or has opted out"
                       : "no longer checked: a bad setting leaves the endpoints as they are");
    pool->stance = removed ? POOL_REMOVED : POOL_LEFT;
    pool->restated = true;
    if (pool->all->archway)
        return;
    if (!pool->packer)
        pool->packer = packer_open(pool->all->packing, pool->namespace, pool->service);
    (removed ? packer_remove : packer_leave)(pool->packer);
}

static void take_check(struct pool *pool, struct check check, const cJSON *settings)
{
    const bool changed = check_probe_hash(&check) != check_probe_hash(&pool->check);
    const bool retimed = check.interval_ms != pool->check.interval_ms;

    check.archway = pool->all->archway && check.chain && strcmp(check.chain->name, "cosmos") == 0;
    if (pool->all->archway && !json_get(settings, "max-lag"))
        check.max_lag = pool->all->block_miss;
    check_free(&pool->check);
    pool->check = check;
    for (struct member *member = pool->members; member; member = member->hh.next) {
        if (changed)
            member_restart(member);
        else if (retimed)
            rounds_retime(member);
    }
}

static void keep_json(char **slot, const cJSON *json)
{
    struct buf text = { 0 };

    json_add_tree(&text, json);
    free(*slot);
    *slot = buf_take(&text);
}

static void take_service(struct pool *pool, const cJSON *want)
{
    const cJSON *family;

    keep_json(&pool->labels, json_object(want, "labels"));
    keep_json(&pool->ports, json_array(want, "ports"));
    pool->terminating = json_tristate(want, "terminating") == TRI_TRUE;
    pool->wants_twin = json_tristate(want, "twin") == TRI_TRUE;
    pool->families = 0;
    cJSON_ArrayForEach(family, json_array(want, "families"))
        pool->families |= FAMILY_BIT(family_named(cJSON_GetStringValue(family)));
    pool->families &= FAMILY_BIT(FAMILY_COUNT) - 1;
    if (!pool->families)
        pool->families = FAMILY_BIT(FAMILY_COUNT) - 1;
}

static bool take_want(struct pool *pool, const cJSON *want, struct error *err)
{
    const cJSON *settings = json_object(want, "settings"), *pods = json_array(want, "pods");
    struct check check;

    if (!check_read(settings, &check, err))
        return false;
    if (text_replace(&pool->uid, json_text(want, "uid")) || pool->stance != POOL_WANTED) {
        take_stance(pool, pool->stance == POOL_WANTED);
        if (pool->packer)
            packer_leave(pool->packer);
        pool->adopting = true;
    }
    pool->stance = POOL_WANTED;
    pool->restated = true;
    take_service(pool, want);
    take_check(pool, check, settings);
    hosts_take_listings(pool, want);
    members_take_pods(pool, pods);
    /* A dump does not say what it covers, so one with no such pod may just have no pods. */
    if (pods && (pool->all->lacks_pods || (!pool->all->sink.may_remove && !pods->child))) {
        pool_notify(pool, (struct notice){ true, "BadSetting",
                                           "the selector annotation needs pods, which the input "
                                           "lacks; the endpoints are left as they are" });
        take_stance(pool, false);
    }
    return true;
}

static bool take_for_service(struct pools *all, const char *action, const cJSON *check,
                             struct error *err)
{
    const char *namespace = json_filled(check, "namespace"), *name = json_filled(check, "service");
    struct pool *pool;

    if (!namespace || !name || strchr(namespace, '/'))
        return error_set(err, "it names no Service");
    pool = pool_for(all, namespace, name);
    pool_enqueue(pool);
    if (strcmp(action, "want") == 0)
        return take_want(pool, check, err);
    if (strcmp(action, "leave") == 0 || strcmp(action, "remove") == 0)
        take_stance(pool, strcmp(action, "remove") == 0);
    else if (strcmp(action, "pod") != 0)
        return error_set(err, "\"%.40s\" is no known action", action);
    else if (pool->stance == POOL_WANTED)
        members_take_pod(pool, check);
    return true;
}

bool pools_take(struct pools *all, const struct record *record, struct error *err)
{
    const cJSON *check = record_extras(record);
    const char *action = json_text(check, "action");

    take_rules(all, check);
    if (strcmp(action, "live") == 0 || strcmp(action, "gone") == 0)
        live_take(all, record->object, strcmp(action, "gone") == 0);
    else if (strcmp(action, "rules") != 0 && !take_for_service(all, action, check, err))
        return error_wrap(err, "CHECK record");
    return true;
}

static void forget(struct pool *pool)
{
    if (pool->packer)
        packer_close(pool->packer);
    HASH_DEL(pool->all->by_key, pool);
    check_free(&pool->check);
    free(pool->dirty.items);
    free(pool->uid);
    free(pool->labels);
    free(pool->ports);
    free(pool->namespace);
    free(pool);
}

/* Slices are announced before their twin, and pool by pool, so that little is held at a time. */
static void settle(struct pool *pool)
{
    if (pool->stance == POOL_WANTED && !publish_wanted(pool)) {
        pool_notify(pool, (struct notice){ true, "NothingAllowed",
                                           "endpipe runs with no --allow, so nothing is checked, "
                                           "and the endpoints are left as they are; its operator "
                                           "must set --allow (ENDPIPE_ALLOW) to the targets' "
                                           "ranges" });
        take_stance(pool, false);
    }
    if (pool->stance != POOL_WANTED) {
        packing_flush(pool->all->packing);
        twin_withdraw(pool);
    }
}

void pools_settle(struct pools *all)
{
    while (all->queue) {
        const struct scratch_mark mark = scratch_mark();
        struct pool *pool = all->queue;

        settle(pool);
        DL_DELETE(all->queue, pool);
        pool->queued = false;
        if (pool->stance != POOL_WANTED && !pool->lives)
            forget(pool);
        scratch_release(mark);
    }
    if (all->packing)
        packing_flush(all->packing);
}

void pools_free(struct pools *all)
{
    live_forget_all(all);
    for (struct pool *pool = all->by_key; pool; pool = pool->hh.next) {
        take_stance(pool, false);
        pool_enqueue(pool);
    }
    pools_settle(all);
    replay_forget_all(all);
    if (all->packing)
        packing_free(all->packing);
    all->packing = NULL;
    text_replace(&all->manager, NULL);
    text_replace(&all->time, NULL);
}

void pools_wind_up(struct pools *all)
{
    all->once = true;
    for (struct pool *pool = all->by_key; pool; pool = pool->hh.next)
        pool_enqueue(pool);
}
