#include "stream/state.h"

#include "json/scan.h"

static void start(struct stream_state *state, const struct record *record)
{
    struct start start;
    struct error err;

    record_read_start(record, &start, &err);
    *state = (struct stream_state){
        .started = true, .once = start.once, .dump = start.dump, .listing = true
    };
}

bool stream_state_end_quiet_change(struct stream_state *state)
{
    if (state->change != CHANGE_ONLY_SEEN)
        return false;
    state->change = CHANGE_NONE;
    return true;
}

static bool update_change(struct stream_state *state, const struct record *record)
{
    const enum record_type type = record->type;

    if (type == RECORD_COMMIT) {
        state->change = CHANGE_NONE;
        state->synced = true;
        return true;
    }
    if (type == RECORD_HEARTBEAT && span_is(span_member(record->line, "stage"), "\"k8s-watch\""))
        return stream_state_end_quiet_change(state);
    if (record_is_want(record) || type == RECORD_SYNCED || type == RECORD_CHECK ||
        type == RECORD_EVENT)
        state->change = CHANGE_OPEN;
    else if (record_is_seen(record) && state->change == CHANGE_NONE &&
             !(KIND_BIT(object_kind(record->object)) & KINDS_ONLY_READ))
        state->change = CHANGE_ONLY_SEEN;
    return false;
}

bool stream_state_update(struct stream_state *state, const struct record *record)
{
    if (record->type == RECORD_START) {
        start(state, record);
    } else if (record->type == RECORD_RELIST) {
        state->listing = true;
        state->change = CHANGE_NONE; /* whatever was open is committed after the next SYNCED */
    } else if (record->type == RECORD_SYNCED) {
        state->listing = false;
        state->listed = true;
    }
    if (!state->started)
        state->synced = true;
    return !state->started || (!state->listing && update_change(state, record));
}
