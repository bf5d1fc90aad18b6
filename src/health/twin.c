/* The Endpoints object: a twin of the slices for older readers or, under the cosmos preset, all
 * that is written. */
#include "pool.h"

enum { MAX_TWIN_ADDRESSES = 1000 }; /* where Kubernetes cuts them too */

/* The members to list, in list order. If there are too many, the ready ones have precedence. */
static struct members_list choose(struct pool *pool, size_t *ready)
{
    struct members_list chosen = { .items =
                                       scratch_array(MAX_TWIN_ADDRESSES, sizeof(struct member *)) };
    size_t room_for_others;
    struct member *member;

    members_sort(pool);
    *ready = 0;
    for (member = pool->members; member; member = member->hh.next)
        *ready += member->candidate.ready;
    room_for_others =
        pool->all->archway || *ready > MAX_TWIN_ADDRESSES ? 0 : MAX_TWIN_ADDRESSES - *ready;
    for (member = pool->members; member && chosen.count < MAX_TWIN_ADDRESSES;
         member = member->hh.next) {
        const bool is_other = !member->candidate.ready;

        if (is_other && (!room_for_others || !member_is_listed(member) ||
                         (member->pod && member->pod->terminating)))
            continue;
        room_for_others -= is_other;
        chosen.items[chosen.count++] = member;
    }
    return chosen;
}

static void put_address(struct buf *out, const struct member *member)
{
    const struct scratch_mark mark = scratch_mark();
    const struct endpoint endpoint = publish_endpoint(member);

    json_open(out, NULL, '{');
    json_put_string(out, "ip", endpoint.address);
    json_put_string(out, "hostname", endpoint.hostname);
    json_put_string(out, "nodeName", endpoint.node);
    target_ref_put(out, &endpoint.target);
    json_close(out, '}');
    scratch_release(mark);
}

/* Takes the members that it writes out of the list. */
static void put_addresses(struct buf *out, struct members_list list, const struct port_set *ports,
                          bool ready)
{
    bool any = false;

    for (size_t i = 0; i < list.count; i++) {
        const struct member *member = list.items[i];

        if (!member || member->ports != ports || member->candidate.ready != ready)
            continue;
        if (!any)
            json_open(out, ready ? "addresses" : "notReadyAddresses", '[');
        any = true;
        put_address(out, member);
        list.items[i] = NULL;
    }
    if (any)
        json_close(out, ']');
}

static void put_subsets(struct buf *out, struct members_list list)
{
    json_open(out, "subsets", '[');
    for (size_t i = 0; i < list.count; i++) {
        const struct member *first = list.items[i];

        if (!first)
            continue;
        json_open(out, NULL, '{');
        put_addresses(out, list, first->ports, true);
        put_addresses(out, list, first->ports, false);
        json_add_key(out, "ports");
        ports_add(out, member_ports(first));
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_ownership(struct buf *out, const struct pool *pool)
{
    cJSON *labels = json_tree(span_of(pool->labels));

    if (!cJSON_IsObject(labels))
        labels = cJSON_CreateObject();
    json_set(labels, LABEL_SKIP_MIRROR, cJSON_CreateString("true"));
    json_set(labels, LABEL_ENDPOINTS_MANAGER, cJSON_CreateString(pool->all->manager));
    json_set(labels, LABEL_JOB, cJSON_CreateString("targets"));
    json_put_tree(out, "labels", labels);
    if (!*pool->uid)
        return;
    buf_add(out, ",\"ownerReferences\":[{\"apiVersion\":\"v1\",\"kind\":\"Service\"");
    json_put_string(out, "name", pool->service);
    json_put_string(out, "uid", pool->uid);
    buf_add(out, ",\"controller\":true}]");
}

/* Under the preset, labels and owners are left out, and so stay as they are. */
static void put_object(struct buf *out, struct pool *pool, struct members_list list)
{
    const struct live_twin live = live_twin(pool);
    cJSON *annotations = pool->all->archway ? hosts_annotations(pool) : NULL;

    if (annotations && (!live.exists || live.enabled))
        json_set(annotations, OUR_PREFIX "enable", cJSON_CreateString("true"));
    buf_add(out, "{\"apiVersion\":\"v1\",\"kind\":\"Endpoints\",\"metadata\":{");
    json_put_string(out, "name", pool->service);
    json_put_string(out, "namespace", pool->namespace);
    json_put_tree(out, "annotations", json_is_empty(annotations) ? NULL : annotations);
    if (!pool->all->archway)
        put_ownership(out, pool);
    json_close(out, '}');
    put_subsets(out, list);
    json_close(out, '}');
}

static void apply(struct pool *pool, struct members_list list)
{
    struct buf object = { 0 };
    uint64_t hash;

    put_object(&object, pool, list);
    hash = hash_bytes(pool->terminating, object.p, object.len);
    if (pool->twin != TWIN_APPLIED || hash != pool->twin_hash) {
        struct buf *out = sink_open(&pool->all->sink, RECORD_APPLY);

        if (pool->terminating)
            json_put_bool(out, "updateOnly", true);
        json_put_raw(out, "object", buf_span(&object));
        sink_close(&pool->all->sink);
    }
    pool->twin = TWIN_APPLIED;
    pool->twin_hash = hash;
    buf_free(&object);
}

static void release(struct pool *pool)
{
    const struct identity id = object_named(KIND_ENDPOINTS, pool->namespace, pool->service, NULL);

    if (pool->twin != TWIN_UNTOLD)
        sink_release(&pool->all->sink, &id);
    pool->twin = TWIN_UNTOLD;
}

/* Only Endpoints that are seen to carry our labels are removed. One whose creation is still under
 * way comes back here when it is seen. */
void twin_withdraw(struct pool *pool)
{
    const struct live_twin live = live_twin(pool);
    const struct identity id =
        object_named(KIND_ENDPOINTS, pool->namespace, pool->service, live.uid);
    const uint64_t hash = hash_text(0, live.uid);

    if (pool->stance == POOL_LEFT || pool->all->archway || !live.ours) {
        release(pool);
    } else if (pool->twin != TWIN_REMOVED || hash != pool->twin_hash) {
        sink_remove(&pool->all->sink, &id);
        pool->twin = TWIN_REMOVED;
        pool->twin_hash = hash;
    }
}

static bool preset_may_write(struct pool *pool, size_t ready)
{
    const bool taken = live_twin(pool).has_job;

    if (taken && !pool->twin_is_taken)
        pool_notify(pool,
                    (struct notice){ true, "Conflict",
                                     "its Endpoints belong to another endpipe pipeline, and "
                                     "are left alone; stop that one, and delete its objects" });
    pool->twin_is_taken = taken;
    return !taken && (ready > 0 || pool->check.all_down == ALL_DOWN_EMPTY);
}

/* Taking over someone's Endpoints ends their mirroring, so our slices must be serving by then. */
static bool twin_may_write(const struct pool *pool, size_t ready)
{
    const struct live_twin live = live_twin(pool);

    if (!live.exists || live.ours || pool->twin == TWIN_APPLIED)
        return true;
    return ready > 0 && (live_has_slices(pool) || pool->all->once);
}

void twin_publish(struct pool *pool)
{
    struct members_list list;
    size_t ready;

    if (!pool->wants_twin) {
        twin_withdraw(pool);
    } else if (pool->twin_stale) {
        list = choose(pool, &ready);
        if (pool->all->archway ? preset_may_write(pool, ready) : twin_may_write(pool, ready))
            apply(pool, list);
        else
            release(pool);
    }
    pool->twin_stale = false;
}
