#include "apply/observe/warnings.h"

#include <ctype.h>
#include <strings.h>

#include "apply/plan/quota.h"
#include "apply/report/log.h"
#include "apply/write/events.h"
#include "base/clock.h"
#include "stage/stage.h"
#include "json/scan.h"

static const struct store *store;
static bool writes;
static struct quota server_warnings = { .burst = 1, .refill_ms = 86400000 };

/* The uid of the Service that owns a slice, or "". */
static const char *owner_uid_of(const struct object_state *item)
{
    const struct manifest *manifest =
        item->want.kind == DESIRED_APPLY ? &item->want.manifest : &item->live.manifest;
    const cJSON *owner = object_controller(json_tree(manifest_metadata(manifest)));

    return text_equal(json_string(owner, "kind"), "Service") ? json_text(owner, "uid") : "";
}

/* The object that an Event is about: the Service, for a slice or an Endpoints object, and otherwise
 * the object itself. */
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
    else if (name)
        id.uid = owner_uid_of(item);
    return id;
}

static void warn_of_failure(const struct write_report *report)
{
    struct identity subject;
    const char *message;

    if (!report->is_new_failure)
        return;
    message = scratch_printf("%s %s: %s", action_name(report->action),
                             object_title(&report->item->id), report->message);
    subject = subject_of(report->item);
    /* The memory Leases all fail for the same reason, so they share one limit on log lines. */
    if (report->item->task->lane == LANE_MEMORY) {
        log_about(subject.namespace, "Leases", message);
        return;
    }
    log_about(subject.namespace, subject.name, message);
    if (outcome_is_refusal(report->outcome))
        events_send(&subject, &(struct event_text){ true, "FailedToWrite", message });
}

/* The header is: 299 - "TEXT", with JSON's escapes for a quote and a backslash. */
static const char *warning_text(const char *header)
{
    const char *quote = strchr(header, '"');
    const char *text = quote ? cJSON_GetStringValue(json_parse(span_of(quote), NULL)) : NULL;

    return text ? text : header;
}

/* One misspelt field gives a warning for each endpoint, and these differ only in an index. */
static const char *without_digits(const char *text)
{
    struct buf rest = { 0 };

    for (const char *p = text; *p; p++)
        if (!isdigit((unsigned char)*p))
            buf_add_char(&rest, *p);
    return buf_to_scratch(&rest);
}

/* Logs the server's Warning headers. The warning that Endpoints are deprecated is left out, since
 * the user can do nothing about it. */
static void pass_on_warnings(const struct write_report *report)
{
    const struct identity *id = &report->item->id;
    char *rest =
        report->warnings.len ? scratch_copy(report->warnings.p, report->warnings.len) : NULL;

    for (const char *header; (header = strsep(&rest, "\n"));) {
        const char *text = warning_text(header);

        if (*text && !span_starts_with(span_of(text), "v1 Endpoints is deprecated") &&
            quota_take(&server_warnings, without_digits(text), clock_now_ms()))
            log_about(id->namespace, object_service_name(report->item),
                      scratch_printf("%s: the server warns: %s", object_title(id), text));
    }
}

static void warn_of_result(const struct write_report *report)
{
    pass_on_warnings(report);
    warn_of_failure(report);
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

static void log_ended_problems(const cJSON *status)
{
    const char *namespace = json_text(status, "namespace"), *name = json_text(status, "service");
    const cJSON *reason;

    cJSON_ArrayForEach(reason, json_array(status, "ended"))
        if (cJSON_IsString(reason))
            log_about(namespace, name,
                      scratch_printf("Service %s/%s: the problem %s is over", namespace, name,
                                     reason->valuestring));
}

static void warn_of_input(const struct record *record)
{
    static bool warned_of_check;
    const int64_t age_s =
        record->type == RECORD_START && writes ? stage_input_age_ms(record) / 1000 : 0;

    if (age_s > 0)
        diag_warn("the stream is %lld s old, from %s: what it wants may be out of date",
                  (long long)age_s, time_format(record_time_ms(record, 0)));
    if (record->type == RECORD_STATUS)
        log_ended_problems(record_extras(record));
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
                                              .on_result = warn_of_result };

    store = given;
    writes = !dry_run;
    return &observer;
}
