#include "why/model/checks.h"

#include <inttypes.h>

#include "why/model/published.h"

static struct check_state *find(const struct check_state *states, const char *key)
{
    struct check_state *state;

    HASH_FIND_STR(states, key, state);
    return state;
}

const struct check_state *check_state_of(const struct check_state *states, const char *namespace,
                                         const char *service)
{
    return find(states, table_key(namespace, service));
}

const char *check_finding_endpoint(const cJSON *members)
{
    const char *pod = json_filled(members, "pod"), *address = json_string(members, "address");

    return endpoint_key(pod ? pod : address ? address : json_text(members, "name"), pod != NULL);
}

static void remove_finding(struct check_state *state, struct check_finding *finding)
{
    HASH_DEL(state->findings, finding);
    free(finding->endpoint);
    free(finding->line);
    free(finding);
}

void check_states_update(struct check_state **states, const struct record *record, unsigned run,
                         int64_t now_ms)
{
    const cJSON *json = record_extras(record);
    const char *key = table_key(json_text(json, "namespace"), json_text(json, "service"));
    const bool is_gone = strcmp(json_text(json, "state"), "gone") == 0;
    struct check_state *state = find(*states, key);
    struct check_finding *finding;

    if (!state) {
        state = xcalloc(1, sizeof *state + strlen(key) + 1);
        stpcpy(state->key, key);
        TABLE_ADD(*states, state->key, state);
    }
    if (record->type == RECORD_STATUS) {
        free(state->status);
        state->status = is_gone ? NULL : span_dup(record->line);
        state->status_run = run;
        return;
    }
    key = scratch_printf("%s %s %" PRId64 " %s", check_finding_endpoint(json),
                         json_text(json, "address"), json_int(json, "port", 0),
                         json_text(json, "uid"));
    HASH_FIND_STR(state->findings, key, finding);
    if (finding)
        remove_finding(state, finding);
    if (is_gone)
        return;
    finding = xcalloc(1, sizeof *finding + strlen(key) + 1);
    stpcpy(finding->key, key);
    finding->type = record->type;
    finding->endpoint = xstrdup(check_finding_endpoint(json));
    finding->line = span_dup(record->line);
    finding->time_ms = record_time_ms(record, now_ms);
    finding->run = run;
    TABLE_ADD(state->findings, finding->key, finding);
}

void check_states_free(struct check_state **states)
{
    while (*states) {
        struct check_state *state = *states;

        while (state->findings)
            remove_finding(state, state->findings);
        HASH_DEL(*states, state);
        free(state->status);
        free(state);
    }
}
