#include "health/emit/status.h"

static void announce(struct printed_status *printed, const struct outlet *outlet,
                     const struct findings *findings)
{
    uint64_t *now = findings->count ? xcalloc(findings->count, sizeof *now) : NULL;

    for (size_t i = 0; i < findings->count; i++) {
        const struct found_problem *finding = &findings->items[i];
        bool is_new = !finding->has_own_events;

        now[i] = hash_text(finding->has_own_events,
                           finding->cause ? finding->cause : finding->problem.message);
        for (size_t k = 0; k < printed->count; k++)
            is_new &= printed->announced[k] != now[i];
        if (is_new)
            outlet_event(outlet, problem_event(finding->problem));
    }
    free(printed->announced);
    printed->announced = now;
    printed->count = findings->count;
}

/* The reasons of the problems that are over, as the elements of a JSON array in scratch. */
static const char *note_endings(struct printed_status *printed, const cJSON *given,
                                const struct findings *findings)
{
    bool is_present[PROBLEM_COUNT + 1] = { 0 };
    struct buf ended = { 0 };
    const cJSON *item;

    cJSON_ArrayForEach(item, given)
        is_present[problem_named(json_text(item, "reason"))] = true;
    for (size_t i = 0; i < findings->count; i++)
        is_present[findings->items[i].problem.type] = true;
    for (enum problem_type type = 0; type < PROBLEM_COUNT; type++) {
        const bool is_open = is_present[type] || (printed->is_open[type] && findings->is_partial);

        if (printed->is_open[type] && !is_open && problem_level(type) != LEVEL_NOTE)
            buf_printf(&ended, "%s\"%s\"", ended.len ? "," : "", problem_name(type));
        printed->is_open[type] = is_open;
    }
    return buf_to_scratch(&ended);
}

void status_emit(struct printed_status *printed, const struct outlet *outlet, const char *given,
                 const struct findings *findings)
{
    const cJSON *given_problems = json_tree(span_of(given)), *item;
    const char *ended = note_endings(printed, given_problems, findings);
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
    json_put_string(&members, "role", role_name(findings->role));
    if (findings->primaries >= 0)
        json_put_int(&members, "primaries", findings->primaries);
    if (findings->interval_ms) {
        json_put_int(&members, "intervalMs", findings->interval_ms);
        json_put_int(&members, "timeoutMs", findings->timeout_ms);
    }
    hash = hash_bytes(0, members.p, members.len);
    if (*ended)
        buf_printf(&members, ",\"ended\":[%s]", ended);
    if (hash != printed->hash || *ended) {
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
