#include "health/emit/status.h"

static void announce(struct printed_status *printed, const struct outlet *outlet,
                     const struct findings *findings)
{
    uint64_t *now = findings->count ? xcalloc(findings->count, sizeof *now) : NULL;

    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        bool is_new = !finding->has_own_events;

        now[i] = hash_text(finding->has_own_events, finding->problem.message);
        for (size_t k = 0; k < printed->count; k++)
            is_new &= printed->announced[k] != now[i];
        if (is_new)
            outlet_event(outlet, problem_event(finding->problem));
    }
    free(printed->announced);
    printed->announced = now;
    printed->count = findings->count;
}

void status_emit(struct printed_status *printed, const struct outlet *outlet, const char *given,
                 const struct findings *findings)
{
    const cJSON *given_problems = json_tree(span_of(given)), *item;
    struct buf members = { 0 };
    uint64_t hash;

    announce(printed, outlet, findings);
    json_put_bool(&members, "checked", findings->is_checked);
    json_open(&members, "problems", '[');
    cJSON_ArrayForEach(item, given_problems)
        json_add_tree(&members, item);
    for (size_t i = 0; i < findings->count; i++)
        problem_add(&members, findings->items[i].problem);
    json_close(&members, ']');
    if (findings->primaries >= 0)
        json_put_int(&members, "primaries", findings->primaries);
    if (findings->interval_ms) {
        json_put_int(&members, "intervalMs", findings->interval_ms);
        json_put_int(&members, "timeoutMs", findings->timeout_ms);
    }
    hash = hash_bytes(0, members.p, members.len);
    if (hash != printed->hash) {
        json_add_raw(outlet_begin(outlet, RECORD_STATUS), buf_span(&members));
        emit_end(outlet->emitter);
    }
    printed->hash = hash;
    buf_free(&members);
}

void status_emit_gone(struct printed_status *printed, const struct outlet *outlet)
{
    if (printed->hash) {
        json_put_string(outlet_begin(outlet, RECORD_STATUS), "state", "gone");
        emit_end(outlet->emitter);
    }
    free(printed->announced);
    *printed = (struct printed_status){ 0 };
}
