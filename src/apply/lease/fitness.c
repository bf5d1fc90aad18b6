#include "apply/lease/fitness.h"

#include "apply/lease/shortfall.h"

/* Replicas recover from a shared outage at different moments. So a standby volunteers only after it
 * has been free of trouble for this many retry periods. */
enum { STEADY_PERIODS = 3 };

static struct knowledge knowledge_of(const struct fitness *fitness, int64_t now_ms)
{
    return (struct knowledge){ fitness->sight, fitness->verdicts, fitness->retry_ms, now_ms };
}

static bool has_seen_for(const struct replica_sight *sight, int64_t duration_ms, int64_t now_ms)
{
    return !sight->blind_since_ms &&
           (!sight->view.resumed_ms || now_ms - sight->view.resumed_ms >= duration_ms);
}

/* A watch that has just resumed has yet to deliver what it missed. */
bool fitness_sees(const struct fitness *fitness, int64_t now_ms)
{
    return has_seen_for(fitness->sight, fitness->retry_ms / 2, now_ms);
}

static bool is_blind(const struct fitness *fitness, int64_t now_ms)
{
    return fitness->sight->blind_since_ms &&
           now_ms - fitness->sight->blind_since_ms >= fitness->blind_after_ms;
}

/* Whether this replica probes some targets, and none of them answers. */
static bool is_cut_off(const struct verdicts *verdicts)
{
    bool probes = false;

    for (const struct service_verdicts *s = verdicts->services; s; s = s->hh.next) {
        if (verdicts_answer_count(s) > 0)
            return false;
        probes = probes || s->counts[TALLY_UNANSWERED] > 0;
    }
    return probes;
}

uint64_t fitness_alarm(const struct fitness *fitness, int64_t now_ms)
{
    const struct verdicts *verdicts = fitness->verdicts;
    const bool is_waiting = now_ms < verdicts->stranded_ms + fitness_offer_ms(fitness);

    return (uint64_t)(is_waiting ? verdicts->stranded_ms : 0) << 2 |
           (uint64_t)outage_is_open(verdicts->prober_down) << 1 | is_blind(fitness, now_ms);
}

cJSON *fitness_troubles(const struct fitness *fitness, int64_t now_ms)
{
    cJSON *troubles = cJSON_CreateObject();

    if (is_blind(fitness, now_ms))
        json_set(troubles, "blind", cJSON_CreateTrue());
    if (outage_is_open(fitness->verdicts->prober_down))
        json_set(troubles, "proberDown", cJSON_CreateTrue());
    shortfall_put(troubles, knowledge_of(fitness, now_ms));
    if (troubles->child && is_cut_off(fitness->verdicts))
        json_set(troubles, "cutOff", cJSON_CreateTrue());
    return troubles->child ? troubles : NULL;
}

const char *fitness_describe(const struct fitness *fitness, int64_t now_ms)
{
    if (is_blind(fitness, now_ms))
        return "cannot watch the cluster";
    if (outage_is_recent(fitness->verdicts->prober_down, fitness_offer_ms(fitness), now_ms))
        return "has no working prober";
    return shortfall_describe(fitness_troubles(fitness, now_ms), fitness->verdicts);
}

static bool has(const cJSON *troubles, const char *name)
{
    return json_tristate(troubles, name) == TRI_TRUE;
}

static bool admits(const void *restraint, const char *namespace, int64_t now_ms)
{
    return !restraint || restraint_admits(restraint, namespace, now_ms);
}

struct advantage fitness_advantage(const struct fitness *fitness, const cJSON *troubles,
                                   const struct restraint *restraint, int64_t now_ms)
{
    const int64_t steady_ms = STEADY_PERIODS * fitness->retry_ms;
    const bool is_caused_by_tenant = !has(troubles, "proberDown");
    const char *tenant;

    if (!has_seen_for(fitness->sight, steady_ms, now_ms) ||
        outage_is_recent(fitness->verdicts->prober_down, steady_ms, now_ms))
        return (struct advantage){ false };
    /* A standby that reaches no target could remove every endpoint, which is worse than
     * blindness. */
    if (has(troubles, "blind"))
        return (struct advantage){ !is_cut_off(fitness->verdicts) || has(troubles, "cutOff") };
    tenant = shortfall_find_advantage(
        troubles, knowledge_of(fitness, now_ms),
        (struct tenant_filter){ admits, is_caused_by_tenant ? restraint : NULL });
    return (struct advantage){ tenant != NULL, is_caused_by_tenant ? tenant : NULL };
}

const char *fitness_failover_tenant(const struct fitness *fitness, const cJSON *troubles,
                                    int64_t renewed_ms, const struct restraint *restraint,
                                    int64_t now_ms)
{
    for (const char *const *service = fitness->failovers; service && *service; service++) {
        const char *tenant = scratch_copy(*service, strcspn(*service, "/"));

        /* A blind leader may never have heard of the target, so its silence proves nothing. */
        if (restraint_admits(restraint, tenant, now_ms) &&
            (has(troubles, "blind") ||
             !shortfall_is_only_ours(troubles, renewed_ms, knowledge_of(fitness, now_ms),
                                     *service)))
            return tenant;
    }
    return NULL;
}

int64_t fitness_offer_ms(const struct fitness *fitness)
{
    return 2 * fitness->retry_ms;
}

bool fitness_holds_back(const struct fitness *fitness, const char *key, struct tenure tenure,
                        int64_t now_ms)
{
    const struct service_verdicts *service = verdicts_find(fitness->verdicts, key);

    if (!service)
        return false;
    /* This replica's verdicts are older than what the last leader may have published. */
    if (outage_is_open(service->prober_down) &&
        service->prober_down.began_ms <= tenure.took_over_ms)
        return true;
    /* Our own network may be at fault, so give a standby time to report that it reaches the
     * targets. */
    return verdicts_is_stranded(service) &&
           (now_ms < service->lost_ms + fitness_offer_ms(fitness) ||
            now_ms < tenure.leading_ms + fitness_offer_ms(fitness));
}
