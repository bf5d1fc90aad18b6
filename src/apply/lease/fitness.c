#include "apply/lease/fitness.h"

#include <inttypes.h>

enum {
    MAX_NAMED = 32, /* unreached Services, in the Lease */
    /* Replicas recover from a shared outage at different moments, so being first proves nothing. */
    STEADY_PERIODS = 3,
};

/* A watch that has just resumed has yet to deliver what it missed. */
bool fitness_sees(const struct fitness *fitness, int64_t now_ms)
{
    const struct gaps *gaps = fitness->gaps;

    return !gaps->blind_since_ms &&
           (!gaps->resumed_ms || now_ms - gaps->resumed_ms >= fitness->retry_ms / 2);
}

static bool is_blind(const struct fitness *fitness, int64_t now_ms)
{
    return fitness->gaps->blind_since_ms &&
           now_ms - fitness->gaps->blind_since_ms >= fitness->blind_after_ms;
}

static bool is_cut_off(const struct verdicts *verdicts)
{
    return verdicts->unreached_count > 0 && verdicts->reached_count == 0;
}

uint64_t fitness_troubles_version(const struct fitness *fitness, int64_t now_ms)
{
    const struct verdicts *verdicts = fitness->verdicts;

    return (verdicts->unreached ? verdicts->unreached_changes : 0) << 2 |
           (uint64_t)(verdicts->prober_down_count > 0) << 1 | is_blind(fitness, now_ms);
}

cJSON *fitness_troubles(const struct fitness *fitness, int64_t now_ms)
{
    const struct verdicts *verdicts = fitness->verdicts;
    const struct checked_service *service = verdicts->unreached;
    cJSON *troubles, *names;

    if (fitness_troubles_version(fitness, now_ms) == 0)
        return NULL;
    troubles = cJSON_CreateObject();
    if (is_blind(fitness, now_ms))
        json_set(troubles, "blind", cJSON_CreateTrue());
    if (verdicts->prober_down_count > 0)
        json_set(troubles, "proberDown", cJSON_CreateTrue());
    if (is_cut_off(verdicts))
        json_set(troubles, "cutOff", cJSON_CreateTrue());
    if (!service)
        return troubles;
    json_set(troubles, "unreached", cJSON_CreateNumber((double)verdicts->unreached_count));
    json_set(troubles, "services", names = cJSON_CreateArray());
    for (int named = 0; service && named < MAX_NAMED; service = service->next, named++)
        cJSON_AddItemToArray(names, cJSON_CreateString(service->key));
    return troubles;
}

static bool has(const cJSON *troubles, const char *name)
{
    return json_tristate(troubles, name) == TRI_TRUE;
}

const char *troubles_describe(const cJSON *troubles)
{
    const char *first =
        cJSON_GetStringValue(cJSON_GetArrayItem(json_array(troubles, "services"), 0));
    const int64_t count = json_int(troubles, "unreached", 0);

    if (has(troubles, "blind"))
        return "cannot watch the cluster";
    if (has(troubles, "proberDown"))
        return "has no working prober";
    if (count == 1 && first)
        return scratch_printf("reaches no target of %s", first);
    return scratch_printf("reaches no target of %" PRId64 " Services", count);
}

bool troubles_affect_all(const cJSON *troubles)
{
    return has(troubles, "blind") || has(troubles, "proberDown") || has(troubles, "cutOff");
}

static bool is_long_ago(const struct fitness *fitness, int64_t then_ms, int64_t now_ms)
{
    return !then_ms || now_ms - then_ms >= STEADY_PERIODS * fitness->retry_ms;
}

static bool reaches_one_of(const struct fitness *fitness, const cJSON *names, int64_t now_ms)
{
    const cJSON *name;

    cJSON_ArrayForEach(name, names) {
        const struct checked_service *service =
            cJSON_IsString(name) ? verdicts_find(fitness->verdicts, name->valuestring) : NULL;

        if (service && service->counts[TALLY_ANSWERING] > 0 &&
            is_long_ago(fitness, service->answered_ms, now_ms))
            return true;
    }
    return false;
}

bool fitness_is_better(const struct fitness *fitness, const cJSON *troubles, int64_t now_ms)
{
    const struct verdicts *verdicts = fitness->verdicts;

    if (!fitness->is_running || fitness->gaps->blind_since_ms || verdicts->prober_down_count > 0 ||
        !is_long_ago(fitness, fitness->gaps->resumed_ms, now_ms) ||
        !is_long_ago(fitness, verdicts->prober_back_ms, now_ms))
        return false;
    /* Such a leader's count is out of date. Even it is better than one that would empty all. */
    if (has(troubles, "blind") || has(troubles, "proberDown"))
        return !is_cut_off(verdicts) || has(troubles, "cutOff");
    return (int64_t)verdicts->unreached_count < json_int(troubles, "unreached", 0) &&
           reaches_one_of(fitness, json_array(troubles, "services"), now_ms);
}

int64_t fitness_offer_ms(const struct fitness *fitness)
{
    return 2 * fitness->retry_ms;
}

bool fitness_holds_back(const struct fitness *fitness, const char *key, struct tenure tenure,
                        int64_t now_ms)
{
    const struct checked_service *service = verdicts_find(fitness->verdicts, key);

    if (!service)
        return false;
    /* Its verdicts are older than what the last leader may have published. */
    if (service->prober_down_ms && service->prober_down_ms <= tenure.took_over_ms)
        return true;
    /* Its write empties nothing, and may be a failover to those endpoints. */
    if (service->counts[TALLY_BORROWED] > 0)
        return false;
    /* The fault may lie in our own network, so a standby gets time to say that it has none. */
    return service->unreached_ms && (now_ms < service->unreached_ms + fitness_offer_ms(fitness) ||
                                     now_ms < tenure.leading_ms + fitness_offer_ms(fitness));
}
