/* Says how each member stands and why: in VERDICT records, and in Events on its Service. */
#include "pool.h"

static const size_t most_events[2] = { 5, 10 }; /* of good and of bad news, in one change */

static const char *const state_names[] = {
    [STATE_READY] = "ready",
    [STATE_NOT_READY] = "not-ready",
    [STATE_REFUSED] = "refused",
    [STATE_GONE] = "gone",
};

struct outlook verdict_outlook(const struct member *member)
{
    const struct candidate *candidate = &member->candidate;
    struct outlook outlook = { candidate->ready ? STATE_READY : STATE_NOT_READY,
                               member->cause.reason, candidate->health.up };

    if (member->refusal != REASON_OK)
        return (struct outlook){ STATE_REFUSED, member->refusal, false };
    if (member->pod && !member->pod->ready)
        outlook.reason = member->pod->terminating ? REASON_TERMINATING : REASON_POD_NOT_READY;
    else if (candidate->rule != REASON_OK)
        outlook.reason = candidate->rule;
    return outlook;
}

const char *verdict_detail(const struct member *member, enum reason reason)
{
    const struct pool *pool = member->pool;
    const char *recorded = pool->all->replay ? replay_detail(member, reason) : NULL;

    if (recorded)
        return recorded;
    if (member->refusal != REASON_OK)
        return allow_explain(&member->addr);
    if (reason == REASON_ALL_DOWN)
        return scratch_printf("%s (%s)", reason_sentence(reason),
                              result_describe(&member->cause, pool->check.max_lag));
    return reason < OUTCOME_COUNT ? result_describe(&member->cause, pool->check.max_lag)
                                  : reason_sentence(reason);
}

const char *verdict_target(const struct member *member)
{
    return target_format(&(struct target){ member->name, member->addr, member->port });
}

struct buf *verdict_open(struct pool *pool, enum record_type type)
{
    struct buf *out = sink_open(&pool->all->sink, type);

    json_put_string(out, "time", pools_time(pool->all));
    json_put_string(out, "namespace", pool->namespace);
    json_put_string(out, "service", pool->service);
    return out;
}

static void put_verdict(const struct member *member, struct outlook outlook, const char *detail)
{
    const bool is_judged = member->candidate.health.known && outlook.state != STATE_GONE;
    struct buf *out = verdict_open(member->pool, RECORD_VERDICT);

    json_put_string(out, "address", addr_format(&member->addr).text);
    if (member->port)
        json_put_int(out, "port", member->port);
    json_put_string(out, "target", verdict_target(member));
    json_put_string(out, "pod", member->pod ? member->name : NULL);
    json_put_string(out, "uid", member->pod ? member->pod->uid : NULL);
    if (member->candidate.backup)
        json_put_bool(out, "backup", true);
    if (is_judged || outlook.reason != REASON_UNPROBED)
        json_put_bool(out, "healthy", outlook.healthy);
    json_put_string(out, "state", state_names[outlook.state]);
    json_put_string(out, "reason", reason_name(outlook.reason));
    if (outlook.state <= STATE_NOT_READY && outlook.reason != member->cause.reason)
        json_put_string(out, "cause", reason_name(member->cause.reason));
    json_put_string(out, "detail", detail);
    if (is_judged && member->cause.has_height)
        json_put_int(out, "height", member->cause.height);
    sink_close(&member->pool->all->sink);
}

/* Kubernetes itself reports what pods do, and a restart that finds all as it was has no news. */
static bool is_news(const struct member *member, struct outlook now)
{
    if (now.reason == REASON_UNPROBED || now.reason == REASON_WAITING ||
        (member->pod && (now.reason == REASON_UNCHECKED || !member->pod->ready)))
        return false;
    return now.state != member->noticed.state ||
           (now.healthy != member->noticed.healthy && member->told.state != STATE_UNTOLD &&
            member->told_cause != REASON_RISING && member->told_cause != REASON_UNPROBED);
}

static void notify(const struct member *member, struct outlook now, const char *detail,
                   struct news *news)
{
    const char *place = target_format(&(struct target){ NULL, member->addr, member->port });
    const char *who = member->name ? scratch_printf("%s (%s)", place, member->name) : place;
    struct notice notice = { .warning = !now.healthy };

    if (news->counts[notice.warning]++ >= most_events[notice.warning])
        return;
    if (now.state == STATE_REFUSED) {
        notice.reason = "TargetRefused";
        notice.message = scratch_printf("%s is %s", who, detail);
    } else if (now.reason == REASON_ALL_DOWN) {
        notice.reason = "AllTargetsDown";
        notice.message = scratch_printf("%s is %s", who, detail);
    } else {
        notice.reason = now.state == STATE_READY ? "TargetReady" : "TargetNotReady";
        notice.message = scratch_printf("%s is %s: %s", who,
                                        now.state == STATE_READY ? "ready" : "not ready", detail);
    }
    pool_notify(member->pool, notice);
}

void verdict_tell(struct member *member, struct news *news)
{
    const struct outlook now = verdict_outlook(member);
    const char *detail;

    if (now.state == member->told.state && now.reason == member->told.reason &&
        now.healthy == member->told.healthy && member->cause.reason == member->told_cause)
        return;
    detail = verdict_detail(member, now.reason);
    put_verdict(member, now, detail);
    if (is_news(member, now))
        notify(member, now, detail, news);
    if (now.reason != REASON_UNPROBED && now.reason != REASON_WAITING)
        member->noticed = now;
    member->told = now;
    member->told_cause = member->cause.reason;
}

void verdict_tell_gone(const struct member *member, const char *why)
{
    if (member->told.state != STATE_UNTOLD)
        put_verdict(member, (struct outlook){ STATE_GONE, REASON_REMOVED, false }, why);
}

void verdict_sum_up(struct pool *pool, const struct news *news)
{
    for (size_t bad = 0; bad < COUNT_OF(most_events); bad++) {
        if (news->counts[bad] <= most_events[bad])
            continue;
        pool_notify(pool,
                    (struct notice){ bad, "MoreTargets",
                                     scratch_printf("%zu more targets are %s",
                                                    news->counts[bad] - most_events[bad],
                                                    bad ? "unhealthy or refused" : "healthy") });
    }
}
