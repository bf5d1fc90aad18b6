#include "why/model/events.h"

#include "k8s/derived.h"

/* A controller that keeps failing tries again at least every 1,000 seconds. */
enum { PRESENT_MS = 20 * 60 * 1000 };

/* The two API groups name the members differently. */
static const cJSON *either(const cJSON *event, const char *core_name, const char *newer_name)
{
    return json_get(event, json_get(event, core_name) ? core_name : newer_name);
}

static struct warning read_warning(const cJSON *event)
{
    const cJSON *series = json_get(event, "series");
    const int64_t times[] = { time_of(series, "lastObservedTime"), time_of(event, "lastTimestamp"),
                              time_of(event, "deprecatedLastTimestamp"),
                              time_of(event, "eventTime"),
                              time_of(json_get(event, "metadata"), "creationTimestamp") };
    struct warning warning = { json_text(event, "reason"), event_message(event),
                               .count = json_int(
                                   series, "count",
                                   json_int(event, "count", json_int(event, "deprecatedCount", 1))),
                               .missing_object = event_missing_object(event) };

    for (size_t i = 0; i < COUNT_OF(times) && !warning.last_ms; i++)
        warning.last_ms = times[i];
    return warning;
}

static bool is_about(const cJSON *event, const char *uid, const char *container)
{
    const cJSON *reference = either(event, "involvedObject", "regarding");
    const char *its_uid = json_filled(reference, "uid"),
               *field = json_filled(reference, "fieldPath");

    return (!uid || !its_uid || strcmp(uid, its_uid) == 0) &&
           (!container || !field || strstr(field, scratch_printf("{%s}", container)));
}

struct warning warning_about(const struct model *model, const struct item *item,
                             struct warning_filter filter)
{
    const struct item_link *link =
        model_children(model, API_EVENT, item->kind_name, item->namespace, item->name);
    const char *uid = link ? json_filled(item_metadata(item), "uid") : NULL;
    struct warning newest = { 0 };

    if (!filter.may_be_old && filter.since_ms < model->now_ms - PRESENT_MS)
        filter.since_ms = model->now_ms - PRESENT_MS;
    for (; link; link = link->next) {
        const cJSON *event = item_json(link->item);
        const struct warning warning = read_warning(event);

        if (strcmp(json_text(event, "type"), "Warning") == 0 &&
            is_about(event, uid, filter.container) &&
            (!filter.reason || strcmp(warning.reason, filter.reason) == 0) &&
            (!filter.opening || span_starts_with(span_of(warning.message), filter.opening)) &&
            (!warning.last_ms || warning.last_ms >= filter.since_ms) &&
            (!newest.reason || warning.last_ms > newest.last_ms))
            newest = warning;
    }
    return newest;
}
