#include "apply/observe/rival.h"

#include "apply/lease/lease.h"
#include "base/clock.h"
#include "k8s/labels.h"

enum { REPEAT_MS = 600000 };

static const struct store *store;
static bool replaces_upstream;
static int64_t quiet_until_ms;

static bool is_listening(void)
{
    return replaces_upstream && store->stream.synced && clock_now_ms() >= quiet_until_ms &&
           lease_has_settled();
}

static void warn(const struct identity *id)
{
    quiet_until_ms = clock_now_ms() + REPEAT_MS;
    diag_warn("WARNING: something else has written %s. If kube-controller-manager still runs the "
              "controller that --manager upstream replaces, turn that off with its --controllers "
              "flag: two writers can drop a ready endpoint",
              object_title(id));
}

/* Whether this new slice was made by Kubernetes' controller for a Service whose slices we
 * manage. */
static bool is_new_from_upstream(const struct identity *id)
{
    const cJSON *labels = json_tree(span_member(id->metadata, "labels"));
    const char *service = json_text(labels, LABEL_SERVICE_NAME);
    const char *manager = json_text(labels, LABEL_SLICE_MANAGER);

    for (const struct object_state *item = store->items;
         strstr(manager, "-controller.k8s.io") && item; item = item->hh.next)
        if (item->want.kind == DESIRED_APPLY && text_equal(item->id.namespace, id->namespace) &&
            text_equal(object_label(item, LABEL_SERVICE_NAME), service) &&
            text_equal(object_label(item, LABEL_SLICE_MANAGER), manager))
            return true;
    return false;
}

/* Whether somebody else wrote this version of the object. That cannot be told while the reply to a
 * write of ours is pending or was lost. */
static bool is_foreign_version(const struct object_state *item, const struct identity *id)
{
    return item->want.kind == DESIRED_APPLY && !item->sync.needs_get &&
           item->sync.source != AWAITING_WATCH && !(item->task && item->task->state == TASK_SENT) &&
           !text_equal(item->live.resource_version, id->resource_version);
}

static void check_record(const struct record *record)
{
    const struct object_state *item;
    struct identity id;
    struct error err;

    if (record->type == RECORD_START)
        replaces_upstream = text_equal(
            json_string(json_at(record_extras(record), "compute.options"), "manager"), "upstream");
    if ((record->type != RECORD_ADDED && record->type != RECORD_MODIFIED) || !is_listening() ||
        !(KIND_BIT(object_kind(record->object)) &
          (KIND_BIT(KIND_SLICE) | KIND_BIT(KIND_ENDPOINTS))) ||
        !object_identify(record->object, &id, &err))
        return;
    item = store_find(store, &id);
    if (item ? is_foreign_version(item, &id) : is_new_from_upstream(&id))
        warn(&id);
}

static void check_result(const struct write_report *report)
{
    if (report->outcome == OUTCOME_CONFLICT && report->action == ACTION_UPDATE &&
        object_lists_endpoints(report->item) && is_listening())
        warn(&report->item->id);
}

const struct observer *rival_observer(const struct store *given)
{
    static const struct observer observer = { .on_record = check_record,
                                              .on_result = check_result };

    store = given;
    return &observer;
}
