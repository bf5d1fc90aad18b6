/* Which endpoints a pool has. A member is one address with one port or one pod: when any of those
 * changes it is another member, and inherits nothing. */
#include "pool.h"

enum { POD_RANK = MAX_TARGETS, FIRST_BACKUP_RANK };

void member_touch(struct member *member)
{
    struct members_list *dirty = &member->pool->dirty;

    pool_enqueue(member->pool);
    if (member->dirty)
        return;
    if (dirty->count == dirty->room) {
        dirty->room = dirty->room ? dirty->room * 2 : 8;
        dirty->items = xreallocarray(dirty->items, dirty->room, sizeof(struct member *));
    }
    dirty->items[dirty->count++] = member;
    member->dirty = true;
}

bool member_is_probed(const struct member *member)
{
    const enum check_kind kind = member->pool->check.kind;

    return kind != CHECK_NONE && !(kind == CHECK_DEFAULT && member->pod);
}

/* As after a restart: what is published stands, and nothing else is known. */
void member_restart(struct member *member)
{
    struct health *health = &member->candidate.health;

    rounds_stop(member);
    *health = (struct health){ .known = health->known,
                               .up = health->up && (member->candidate.incumbent ||
                                                    (member->pod && member->pod->terminating)) };
    member->cause = member->latest = (struct result){ .reason = REASON_UNPROBED };
    member->settled = false;
    member->fresh = true;
    member_touch(member);
}

static struct member *find(const struct pool *pool, uint64_t id)
{
    struct member *member;

    HASH_FIND(hh, pool->members, &id, sizeof id, member);
    return member;
}

static struct member *add(struct pool *pool, uint64_t id, const struct addr *addr)
{
    struct member *member = xcalloc(1, sizeof *member);

    member->id = id;
    member->pool = pool;
    member->addr = *addr;
    HASH_ADD(hh, pool->members, id, sizeof id, member);
    pool->unsorted = true;
    return member;
}

static void retire(struct member *member)
{
    rounds_stop(member);
    HASH_DEL(member->pool->members, member);
    if (member->pool->witness == member)
        member->pool->witness = NULL;
    member->gone = true;
    member_touch(member);
}

void member_free(struct member *member)
{
    if (member->pod) {
        free(member->pod->uid);
        free(member->pod->endpoint);
        free(member->pod);
    }
    port_set_release(member->pool, member->ports);
    free(member->name);
    free(member);
}

void members_retire_all(struct pool *pool)
{
    while (pool->members)
        retire(pool->members);
}

static void mark(struct pool *pool, bool pods)
{
    for (struct member *member = pool->members; member; member = member->hh.next)
        member->marked = (member->pod != NULL) == pods;
}

static void sweep(struct pool *pool)
{
    struct member *member, *next;

    HASH_ITER(hh, pool->members, member, next) {
        if (member->marked)
            retire(member);
    }
}

static void set_ports(struct member *member, struct ports ports)
{
    struct port_set *set = port_set_hold(member->pool, ports);

    if (set != member->ports)
        member_restart(member);
    port_set_release(member->pool, member->ports);
    member->ports = set;
    member->marked = false;
    member_touch(member);
}

static void take_pod_endpoint(struct pool *pool, uint64_t id, const cJSON *pod, const cJSON *json)
{
    const struct endpoint endpoint = endpoint_read(json);
    const char *uid = endpoint.target.uid ? endpoint.target.uid : "";
    struct member *member = find(pool, id);
    struct buf text = { 0 };
    struct addr addr;

    if (!addr_parse(endpoint.address, &addr))
        return;
    if (member && (!member->pod || memcmp(&member->addr, &addr, sizeof addr) != 0 ||
                   strcmp(member->pod->uid, uid) != 0)) {
        retire(member);
        member = NULL;
    }
    if (!member) {
        member = add(pool, id, &addr);
        member->rank = POD_RANK;
        member->name = xstrdup(json_text(pod, "name"));
        member->candidate.pod = hash_text(1, member->name);
        member->pod = xcalloc(1, sizeof *member->pod);
        member->pod->uid = xstrdup(uid);
    }
    endpoint_add(&text, &endpoint);
    text_replace(&member->pod->endpoint, text.p);
    buf_free(&text);
    member->pod->ready = endpoint_is_ready(&endpoint);
    member->pod->serving = endpoint.serving != TRI_FALSE;
    member->pod->terminating = endpoint.terminating == TRI_TRUE;
    set_ports(member, ports_read(json_array(pod, "ports")));
}

void members_take_pod(struct pool *pool, const cJSON *pod)
{
    const cJSON *by_family[FAMILY_COUNT] = { 0 }, *json;

    cJSON_ArrayForEach(json, json_array(pod, "endpoints"))
        by_family[strchr(endpoint_read(json).address, ':') ? FAMILY_IPV6 : FAMILY_IPV4] = json;
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        const uint64_t id = hash_text(hash_text(family, "pod"), json_text(pod, "name"));
        struct member *member = find(pool, id);

        if (by_family[family])
            take_pod_endpoint(pool, id, pod, by_family[family]);
        else if (member)
            retire(member);
    }
}

void members_take_pods(struct pool *pool, const cJSON *pods)
{
    const cJSON *pod;

    mark(pool, true);
    cJSON_ArrayForEach(pod, pods)
        members_take_pod(pool, pod);
    sweep(pool);
}

static uint64_t listed_id(const struct addr *addr, uint16_t port)
{
    return hash_number(hash_bytes(0, addr, sizeof *addr), port);
}

/* A target's own port takes the place of the Service's first. */
static struct ports ports_for(struct ports shared, uint16_t own)
{
    struct port *items;

    if (!own)
        return shared;
    items = scratch_array(shared.count + 1, sizeof *items);
    items[0] = (struct port){ .name = "", .protocol = "TCP" };
    memcpy(items, shared.items, shared.count * sizeof *items);
    items[0].number = own;
    return (struct ports){ items, shared.count ? shared.count : 1 };
}

/* An edit of targetPort can make "ADDRESS:PORT" the same server as "ADDRESS", or no longer so. */
static struct member *find_listed(struct pool *pool, const struct addr *addr, uint16_t own,
                                  int32_t first_port)
{
    const uint64_t id = listed_id(addr, own);
    struct member *member = find(pool, id);

    if (member)
        return member;
    member = find(pool, listed_id(addr, own ? 0 : (uint16_t)first_port));
    if (!member || !member->marked || member->ports->count == 0 ||
        member->ports->items[0].number != (own ? own : first_port))
        return add(pool, id, addr);
    HASH_DEL(pool->members, member);
    if (pool->packer)
        packer_drop(pool->packer, member->id);
    member->id = id;
    HASH_ADD(hh, pool->members, id, sizeof id, member);
    return member;
}

/* False if the address is in the list already. */
static bool take_listed(struct pool *pool, const struct listing *listing, const struct addr *addr,
                        struct ports shared, uint32_t place)
{
    const struct scratch_mark scratch = scratch_mark();
    const int32_t first_port = shared.count ? shared.items[0].number : 0;
    const uint16_t own = listing->target.port == first_port ? 0 : listing->target.port;
    struct member *member = find_listed(pool, addr, own, first_port);

    if (member->ports && !member->marked)
        return false;
    if (!text_equal(member->name, listing->target.name))
        member_restart(member); /* the name goes into Host and SNI */
    text_replace(&member->name, listing->target.name);
    member->port = listing->target.port;
    member->rank = listing->backup ? FIRST_BACKUP_RANK + place : place;
    member->candidate.backup = listing->backup;
    pool->has_own_ports |= own != 0;
    set_ports(member, ports_for(shared, own));
    scratch_release(scratch);
    return true;
}

void members_relist(struct pool *pool)
{
    const struct ports shared = ports_read(json_tree(span_of(pool->ports)));
    bool overflows = false;
    uint32_t place = 0;

    mark(pool, false);
    pool->has_own_ports = false;
    for (size_t n = 0; n < pool->listing_count; n++) {
        const struct listing *listing = &pool->listings[n];
        const struct answer *answer = listing->host ? &listing->host->lookup.last : NULL;

        for (size_t i = 0; i < (answer ? answer->count : 1); i++) {
            overflows |= place == MAX_TARGETS;
            if (!overflows)
                place += take_listed(pool, listing,
                                     answer ? &answer->addresses[i] : &listing->target.addr, shared,
                                     place);
        }
    }
    sweep(pool);
    if (overflows && !pool->overflows)
        pool_notify(pool, (struct notice){ true, "LimitExceeded",
                                           scratch_printf("only the first %d addresses are used: "
                                                          "that is the limit",
                                                          MAX_TARGETS) });
    pool->overflows = overflows;
    pool->unsorted = true;
    pool->relist = false;
}

static int in_list_order(const struct member *a, const struct member *b)
{
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return text_equal(a->name, b->name) ? a->addr.family - b->addr.family
                                        : strcmp(a->name, b->name);
}

void members_sort(struct pool *pool)
{
    if (pool->unsorted)
        HASH_SRT(hh, pool->members, in_list_order);
    pool->unsorted = false;
}
