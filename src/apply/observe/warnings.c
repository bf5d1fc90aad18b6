#include "apply/observe/warnings.h"

#include <strings.h>

#include "apply/write/events.h"
#include "base/clock.h"
#include "stage/stage.h"
#include "json/scan.h"

static const struct store *store;
static bool writes;

/* The Service that a slice or an Endpoints object stands for; any other object stands for itself.
 */
static struct identity subject_of(const struct object_state *item)
{
    const char *name = item->group->service;
    struct identity id = item->id;
    const struct object_state *known;

    if (id.kind == KIND_ENDPOINTS || (id.kind == KIND_SLICE && name))
        id = object_named(KIND_SERVICE, id.namespace, id.kind == KIND_SLICE ? name : id.name, NULL);
    known = store_find(store, &id);
    if (known && known->live.uid)
        id.uid = known->live.uid;
    return id;
}

static void warn_of_failure(const struct report *report)
{
    struct identity subject;
    const char *message;

    if (!report->is_new_trouble)
        return;
    message = scratch_printf("%s %s: %s", action_name(report->action),
                             object_title(&report->item->id), report->message);
    subject = subject_of(report->item);
    diag_warn("%s", message);
    if (outcome_is_refusal(report->outcome))
        events_send(&subject, &(struct event_text){ true, "FailedToWrite", message });
}

static void warn_of_wrong_case(const struct record *record)
{
    static bool warned[RECORD_TYPES];
    const char *name = json_decode(span_member(record->line, "type"));

    for (enum record_type type = RECORD_START; name && type < RECORD_TYPES; type++) {
        if (warned[type] || strcasecmp(name, record_type_name(type)) != 0)
            continue;
        warned[type] = true;
        diag_warn("a record of type \"%s\" has no effect: write %s", name, record_type_name(type));
    }
}

static void warn_of_input(const struct record *record)
{
    static bool warned_of_check;
    const int64_t age_s =
        record->type == RECORD_START && writes ? stage_input_age_ms(record) / 1000 : 0;

    if (age_s > 0)
        diag_warn("the stream is %lld s old, from %s: what it wants may be out of date",
                  (long long)age_s, time_format(record_time_ms(record, 0)));
    if (record->type == RECORD_UNKNOWN)
        warn_of_wrong_case(record);
    if (record->type == RECORD_CHECK && !warned_of_check &&
        span_is(span_member(record->line, "action"), "\"want\"")) {
        warned_of_check = true;
        diag_warn("checked Services get no endpoints, since nothing has probed them: put ep-health "
                  "between ep-compute and k8s-apply");
    }
}

const struct observer *warnings_observer(const struct store *given, bool dry_run)
{
    static const struct observer observer = { .on_record = warn_of_input,
                                              .on_result = warn_of_failure };

    store = given;
    writes = !dry_run;
    return &observer;
}
