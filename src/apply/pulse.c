#include "pulse.h"

#include "mem.h"

static void count_probes(struct pulse *pulse, const cJSON *probes)
{
    const cJSON *count;

    cJSON_ArrayForEach(count, probes) {
        size_t i = 0;

        while (i < pulse->outcomes && strcmp(pulse->probes[i].outcome, count->string) != 0)
            i++;
        if (i == MAX_PROBE_OUTCOMES)
            continue;
        if (i == pulse->outcomes)
            pulse->probes[pulse->outcomes++].outcome = xstrdup(count->string);
        pulse->probes[i].total = json_int(probes, count->string, 0);
    }
}

static void take_heartbeat(struct pulse *pulse, const cJSON *beat, int64_t now_ms)
{
    const int64_t silent_ms = json_int(beat, "silentMs", 0);

    count_probes(pulse, json_object(beat, "probes"));
    if (!text_equal(json_string(beat, "stage"), "k8s-watch"))
        return;
    pulse->beats = true;
    pulse->heard_ms = now_ms;
    pulse->contact_ms = now_ms - (silent_ms > 0 ? silent_ms : 0);
}

void pulse_take(struct pulse *pulse, const struct record *record, int64_t now_ms)
{
    pulse->records[record->type]++;
    if (record->type == RECORD_HEARTBEAT) {
        take_heartbeat(pulse, record_extras(record), now_ms);
    } else if (record->type == RECORD_START) {
        pulse->beats = json_array(record_extras(record), "resources") != NULL;
        pulse->heard_ms = pulse->contact_ms = now_ms;
    } else if (record_is_seen(record) || record->type == RECORD_SYNCED) {
        pulse->heard_ms = now_ms;
    } else if (record->type == RECORD_RELIST && pulse->synced) {
        pulse->relists++;
    }
    if (!pulse->records[RECORD_START] ||
        (record->type == RECORD_COMMIT && pulse->records[RECORD_SYNCED]))
        pulse->synced = true;
}

int64_t pulse_silence_ms(const struct pulse *pulse, int64_t now_ms)
{
    return pulse->beats ? now_ms - pulse->heard_ms : 0;
}
