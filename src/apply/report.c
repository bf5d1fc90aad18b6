#include "report.h"

#include "events.h"
#include "kin.h"
#include "metrics.h"
#include "recorder.h"
#include "stage.h"

void report_result(const struct report *report)
{
    const struct item *item = report->item;
    struct buf *out = stage_out();
    const size_t start = out->len;
    struct identity id = item->id;

    id.uid = item->live.uid;
    metrics_count_write(report->action, report->outcome);
    record_open_now(out, RECORD_RESULT);
    json_put_string(out, "action", action_name(report->action));
    json_put_string(out, "outcome", outcome_name(report->outcome));
    if (report->code)
        json_put_int(out, "code", report->code);
    json_put_string(out, "message", report->message);
    if (report->outcome == OUTCOME_OK && report->action != ACTION_DELETE)
        json_put_string(out, "resourceVersion", item->live.resource_version);
    if (report->body.p && report->action != ACTION_DELETE)
        json_put_raw(out, "object", report->body);
    else
        object_put_reference(out, "object", &id);
    record_close(out);
    recorder_take_result((struct span){ out->p + start, out->len - start - 1 });
}

void report_plan(struct item *item)
{
    const struct doc *wanted = &item->want.doc;
    struct report report = { .item = item,
                             .action = plan_action(item, wanted, false),
                             .outcome = OUTCOME_PLANNED };
    struct buf body = { 0 };

    if (report.action == ACTION_NONE)
        return;
    plan_body(item, report.action, wanted, &body);
    report.body = buf_span(&body);
    report_result(&report);
    buf_free(&body);
    stage_flush_if_full();
}

/* The Service that a slice or an Endpoints object stands for; any other object stands for itself.
 */
static struct identity subject_of(const struct item *item, const struct ledger *ledger)
{
    const char *name = item->kin->service;
    struct identity id = item->id;
    const struct item *known;

    if (id.kind == KIND_ENDPOINTS || (id.kind == KIND_SLICE && name))
        id = object_named(KIND_SERVICE, id.namespace, id.kind == KIND_SLICE ? name : id.name, NULL);
    known = ledger_find(ledger, &id);
    if (known && known->live.uid)
        id.uid = known->live.uid;
    return id;
}

void report_trouble(const struct report *report, const struct ledger *ledger)
{
    const char *message = scratch_printf("%s %s: %s", action_name(report->action),
                                         object_title(&report->item->id), report->message);
    const struct identity subject = subject_of(report->item, ledger);

    diag_warn("%s", message);
    if (outcome_is_refusal(report->outcome))
        events_send(&subject, &(struct notice){ true, "FailedToWrite", message });
}
