#include "disconnect/freshness.h"

#include "base/hash.h"

enum {
    STALLED_MS = 15000,  /* three heartbeats of k8s-watch */
    SILENT_MS = 45000,   /* the server ends each watch after 30 s, which counts as contact */
    CATCHING_UP_MS = 500 /* a resumed watch prints RESUMED before the events that it missed */
};

/* There is at most one for each resource that is watched. */
struct watch_gap {
    enum kind kind;
    char *namespace; /* "" for all */
    int64_t until_ms;
    struct watch_gap *next;
};

static enum kind kind_in(const cJSON *resource)
{
    return kind_of(json_text(resource, "apiVersion"), json_text(resource, "kind"));
}

static bool covers(const char *watched, const char *namespace)
{
    return !*watched || strcmp(watched, namespace) == 0;
}

static bool has_all_slices(const cJSON *resources, const char *namespace)
{
    const cJSON *resource;

    cJSON_ArrayForEach(resource, resources)
        if (kind_in(resource) == KIND_SLICE && !json_filled(resource, "selector") &&
            !json_filled(resource, "fieldSelector") &&
            json_tristate(resource, "onDemand") != TRI_TRUE &&
            covers(json_text(resource, "namespace"), namespace))
            return true;
    return false;
}

bool freshness_check_start(const struct record *start, struct error *err)
{
    const cJSON *resources = json_array(record_extras(start), "resources"), *resource;
    bool has_services = false;

    cJSON_ArrayForEach(resource, resources) {
        if (kind_in(resource) != KIND_SERVICE)
            continue;
        has_services = true;
        if (!has_all_slices(resources, json_text(resource, "namespace")))
            return error_set(err, "the input lacks some or all EndpointSlices, so endpoints would "
                                  "seem to be gone");
    }
    return has_services || error_set(err, "the input has no Services");
}

static void set_gap(struct freshness *freshness, const cJSON *resource, int64_t until_ms)
{
    const enum kind kind = kind_in(resource);
    const char *namespace = json_text(resource, "namespace");
    struct watch_gap *gap = freshness->gaps;

    if (kind != KIND_SERVICE && kind != KIND_SLICE)
        return;
    while (gap && (gap->kind != kind || strcmp(gap->namespace, namespace) != 0))
        gap = gap->next;
    if (!gap) {
        gap = xmalloc(sizeof *gap);
        *gap = (struct watch_gap){ kind, xstrdup(namespace) };
        LL_PREPEND(freshness->gaps, gap);
    }
    gap->until_ms = until_ms;
}

void freshness_update(struct freshness *freshness, const struct record *record, int64_t now_ms)
{
    stream_state_update(&freshness->stream, record);
    freshness->heard_ms = now_ms;
    if (record->type == RECORD_GAP) {
        set_gap(freshness, record_extras(record), INT64_MAX);
    } else if (record->type == RECORD_RESUMED) {
        set_gap(freshness, record_extras(record), now_ms + CATCHING_UP_MS);
        freshness->synced_ms = now_ms;
    } else if (record->type == RECORD_SYNCED) {
        freshness->synced_ms = now_ms;
    } else if (record->type == RECORD_HEARTBEAT) {
        const int64_t silent_ms = json_int(record_extras(record), "silentMs", -1);

        if (silent_ms >= 0)
            freshness->confirmed_ms = now_ms - silent_ms;
    }
}

bool freshness_holds(const struct freshness *freshness, const char *namespace, int64_t now_ms)
{
    if (!freshness->stream.listed || freshness->stream.listing ||
        now_ms - freshness->heard_ms > STALLED_MS)
        return false;
    if (now_ms - freshness->confirmed_ms > SILENT_MS && now_ms - freshness->synced_ms > SILENT_MS)
        return false;
    for (const struct watch_gap *gap = freshness->gaps; gap; gap = gap->next)
        if (now_ms < gap->until_ms && covers(gap->namespace, namespace))
            return false;
    return true;
}

void freshness_free(struct freshness *freshness)
{
    while (freshness->gaps) {
        struct watch_gap *gap = freshness->gaps;

        freshness->gaps = gap->next;
        free(gap->namespace);
        free(gap);
    }
}
