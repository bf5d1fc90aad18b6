/* Takes health and addresses from recorded VERDICT and DNS records, in place of the network. A
 * record may come before the CHECK that it belongs to, so each is remembered under its key. */
#include "pool.h"

struct memory {
    UT_hash_handle hh;
    char *record; /* JSON */
    char key[];
};

static const char *verdict_key(const char *pool, const char *address, int64_t port, const char *uid)
{
    return scratch_printf("%s %s %d %s", pool, address, (int)port, uid);
}

static const char *name_key(const char *pool, const char *name)
{
    return scratch_printf("%s %s", pool, name);
}

static struct memory *find(const struct pools *all, const char *key)
{
    struct memory *memory;

    HASH_FIND_STR(all->memories, key, memory);
    return memory;
}

static const cJSON *recall(const struct pools *all, const char *key)
{
    const struct memory *memory = find(all, key);

    return memory ? json_tree(span_of(memory->record)) : NULL;
}

static const cJSON *recall_verdict(const struct member *member)
{
    return recall(member->pool->all,
                  verdict_key(member->pool->key, addr_format(&member->addr).text, member->port,
                              member->pod ? member->pod->uid : ""));
}

static void forget(struct pools *all, struct memory *memory)
{
    HASH_DEL(all->memories, memory);
    free(memory->record);
    free(memory);
}

void replay_forget_all(struct pools *all)
{
    while (all->memories)
        forget(all, all->memories);
}

void pools_recall(struct pools *all, const struct record *record)
{
    const cJSON *said = record_extras(record);
    const char *pool_key = table_key(json_text(said, "namespace"), json_text(said, "service"));
    const char *key = record->type == RECORD_DNS
                          ? name_key(pool_key, json_text(said, "name"))
                          : verdict_key(pool_key, json_text(said, "address"),
                                        json_int(said, "port", 0), json_text(said, "uid"));
    struct memory *memory = find(all, key);
    struct pool *pool;

    if (memory)
        forget(all, memory);
    if (!text_equal(json_string(said, "state"), "gone")) {
        memory = xcalloc(1, sizeof *memory + strlen(key) + 1);
        stpcpy(memory->key, key);
        memory->record = span_dup(record->line);
        TABLE_ADD(all->memories, memory->key, memory);
    }
    HASH_FIND_STR(all->by_key, pool_key, pool);
    if (pool)
        pool_enqueue(pool);
}

void replay_recall_answers(struct pool *pool)
{
    for (struct host *host = pool->hosts; host; host = host->hh.next) {
        const cJSON *dns = recall(pool->all, name_key(pool->key, host->name));

        if (dns)
            host_take_answer(host, hosts_read_answer(json_array(dns, "addresses")),
                             json_string(dns, "error"));
    }
}

static void take_verdict(struct member *member, const cJSON *verdict)
{
    const enum tristate healthy = json_tristate(verdict, "healthy");
    const enum reason reason = reason_named(json_text(verdict, "reason"));
    enum reason cause =
        json_get(verdict, "cause") ? reason_named(json_text(verdict, "cause")) : reason;
    struct health *health = &member->candidate.health;

    if (cause > REASON_FALLING)
        cause = healthy == TRI_TRUE ? REASON_OK : REASON_UNREACHABLE;
    *health = (struct health){ .known = healthy != TRI_UNSET,
                               .up = healthy == TRI_TRUE,
                               .probed = cause != REASON_UNPROBED };
    health->passing =
        health->up && health->probed && cause != REASON_FALLING && reason != REASON_WAITING;
    member->cause = (struct result){ .reason = cause,
                                     .has_height = json_get(verdict, "height") != NULL,
                                     .height = json_int(verdict, "height", 0) };
    member->candidate.incumbent = text_equal(json_string(verdict, "state"), "ready");
}

/* True if the member was ready only because everything was failing. */
static bool recall_member(struct member *member)
{
    const struct scratch_mark mark = scratch_mark();
    const cJSON *verdict = recall_verdict(member);
    const enum reason reason = reason_named(json_text(verdict, "reason"));

    if (reason == REASON_NOT_ALLOWED && !member->pool->all->allow_given) {
        member->refusal = reason;
        member_touch(member);
    } else if (verdict && reason != REASON_NOT_ALLOWED) {
        if (!member->pool->all->allow_given)
            member->refusal = pools_allow(member->pool->all, &member->addr);
        if (member->refusal == REASON_OK && member_is_probed(member))
            take_verdict(member, verdict);
        member_touch(member);
    }
    scratch_release(mark);
    return reason == REASON_ALL_DOWN;
}

/* A failure below fall leaves no record, but a member kept by all-down proves that none passes. */
void replay_recall_verdicts(struct pool *pool)
{
    bool all_failing = false;
    struct member *member;

    for (member = pool->members; member; member = member->hh.next)
        all_failing |= recall_member(member);
    for (member = pool->members; member && all_failing; member = member->hh.next)
        member->candidate.health.passing = !member_is_probed(member);
}

/* The recorded run wrote nothing before its first verdict, and slices' names follow from that. */
bool replay_has_begun(const struct pool *pool)
{
    bool needs_one = !hosts_are_known(pool);

    for (const struct member *member = pool->members; member; member = member->hh.next) {
        if (recall_verdict(member))
            return true;
        needs_one |= member_is_probed(member) || (!member->pod && !pool->all->allow_given);
    }
    return !needs_one;
}

const char *replay_detail(const struct member *member, enum reason reason)
{
    const cJSON *verdict = recall_verdict(member);

    return reason_named(json_text(verdict, "reason")) == reason ? json_string(verdict, "detail")
                                                                : NULL;
}
