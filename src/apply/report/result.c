#include "apply/report/result.h"

#include "stage/stage.h"

void report_result(struct write_report *report)
{
    const struct object_state *item = report->item;
    struct buf *out = stage_out();
    const size_t start = out->len;
    struct identity id = item->id;

    id.uid = item->live.uid;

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
    report->record = (struct span){ out->p + start, out->len - start - 1 };
    observe_result(report);
}

void report_plan(struct object_state *item)
{
    const struct manifest *wanted = &item->want.manifest;
    struct write_report report = { .item = item,
                                   .action = plan_action(item, wanted, false),
                                   .outcome = OUTCOME_PLANNED };
    struct buf body = { 0 };

    if (report.action == ACTION_NONE)
        return;
    plan_body(item, (struct planned_write){ report.action, wanted }, &body);
    report.body = buf_span(&body);
    report_result(&report);
    buf_free(&body);
    stage_flush_if_full();
}
