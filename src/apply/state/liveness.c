#include "apply/state/liveness.h"

#include "base/mem.h"

static void count_probes(struct liveness *liveness, const cJSON *probes)
{
    const cJSON *count;

    cJSON_ArrayForEach(count, probes) {
        size_t i = 0;

        while (i < liveness->outcomes && strcmp(liveness->probes[i].outcome, count->string) != 0)
            i++;
        if (i == MAX_PROBE_OUTCOMES)
            continue;
        if (i == liveness->outcomes)
            liveness->probes[liveness->outcomes++].outcome = xstrdup(count->string);
        liveness->probes[i].total = json_int(probes, count->string, 0);
    }
}

static void read_heartbeat(struct liveness *liveness, const cJSON *beat, int64_t now_ms)
{
    const int64_t silent_ms = json_int(beat, "silentMs", 0);

    count_probes(liveness, json_object(beat, "probes"));
    if (!text_equal(json_string(beat, "stage"), "k8s-watch"))
        return;
    for (enum record_type type = RECORD_ADDED; type <= RECORD_DELETED; type++)
        liveness->omitted[type] = json_int(json_object(beat, "omitted"), record_type_name(type), 0);
    liveness->beats = true;
    liveness->heard_ms = now_ms;
    liveness->contact_ms = now_ms - (silent_ms > 0 ? silent_ms : 0);
}

void liveness_update(struct liveness *liveness, const struct record *record, bool synced,
                     int64_t now_ms)
{
    liveness->records[record->type]++;
    if (record->type == RECORD_HEARTBEAT) {
        read_heartbeat(liveness, record_extras(record), now_ms);
    } else if (record->type == RECORD_START) {
        liveness->beats = json_array(record_extras(record), "resources") != NULL;
        liveness->heard_ms = liveness->contact_ms = now_ms;
    } else if (record_is_seen(record) || record->type == RECORD_SYNCED) {
        liveness->heard_ms = now_ms;
    } else if (record->type == RECORD_RELIST && synced) {
        liveness->relists++;
    }
}

int64_t liveness_silence_ms(const struct liveness *liveness, int64_t now_ms)
{
    return liveness->beats ? now_ms - liveness->heard_ms : 0;
}
