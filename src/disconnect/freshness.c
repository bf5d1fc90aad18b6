#include "disconnect/freshness.h"

enum {
    STALLED_MS = 15000,  /* three heartbeats of k8s-watch */
    SILENT_MS = 45000,   /* the server ends each watch after 30 s, which counts as contact */
    CATCHING_UP_MS = 500 /* a resumed watch prints RESUMED before the events that it missed */
};

static bool check_view(const struct view *view, struct error *err)
{
    const struct scopes services = view_scopes(view, KIND_SERVICE);

    for (size_t i = 0; i < services.count; i++)
        if (!coverage_is_whole(view_of(view, KIND_SLICE, services.items[i].namespace)))
            return error_set(err, "the input lacks some or all EndpointSlices, so endpoints would "
                                  "seem to be gone");
    return services.count > 0 || error_set(err, "the input has no Services");
}

bool freshness_check_start(const struct record *start, struct error *err)
{
    struct view view = { 0 };
    bool is_enough;

    view_update(&view, start, 0);
    is_enough = check_view(&view, err);
    view_free(&view);
    return is_enough;
}

void freshness_update(struct freshness *freshness, const struct record *record, int64_t now_ms)
{
    stream_state_update(&freshness->stream, record);
    view_update(&freshness->view, record, now_ms);
    freshness->heard_ms = now_ms;
    if (record->type == RECORD_RESUMED || record->type == RECORD_SYNCED) {
        freshness->synced_ms = now_ms;
    } else if (record->type == RECORD_HEARTBEAT) {
        const int64_t silent_ms = json_int(record_extras(record), "silentMs", -1);

        if (silent_ms >= 0)
            freshness->confirmed_ms = now_ms - silent_ms;
    }
}

static bool is_current(struct coverage coverage, int64_t now_ms)
{
    return coverage.state == VIEW_KNOWN &&
           (!coverage.resumed_ms || now_ms >= coverage.resumed_ms + CATCHING_UP_MS);
}

bool freshness_is_stalled(const struct freshness *freshness, int64_t now_ms)
{
    return freshness->stream.started && now_ms - freshness->heard_ms > STALLED_MS;
}

bool freshness_holds(const struct freshness *freshness, const char *namespace, int64_t now_ms)
{
    if (!freshness->stream.listed || freshness->stream.listing ||
        freshness_is_stalled(freshness, now_ms))
        return false;
    if (now_ms - freshness->confirmed_ms > SILENT_MS && now_ms - freshness->synced_ms > SILENT_MS)
        return false;
    return is_current(view_of(&freshness->view, KIND_SERVICE, namespace), now_ms) &&
           is_current(view_of(&freshness->view, KIND_SLICE, namespace), now_ms);
}

void freshness_free(struct freshness *freshness)
{
    view_free(&freshness->view);
}
