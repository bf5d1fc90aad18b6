#include "why/print/json.h"

#include "base/clock.h"
#include "why/path/walker.h"

static const char *filled(const char *text)
{
    return *text ? text : NULL;
}

static void put_time(struct buf *out, const char *key, int64_t ms)
{
    json_put_string(out, key, ms > 0 ? time_format(ms) : NULL);
}

static void put_summary(struct buf *out, const struct walk *walk)
{
    static const char *const bases[] = { [BASIS_PUBLISHED] = "published",
                                         [BASIS_PODS] = "pods",
                                         [BASIS_TEMPLATES] = "templates",
                                         [BASIS_ALIAS] = "alias",
                                         [BASIS_NONE] = "none" };
    const struct subject *subject = walk->path->subject;
    const enum verdict_basis basis = subject ? subject->basis : BASIS_NONE;

    json_open(out, "summary", '{');
    json_put_string(out, "verdict", walk->path->verdict);
    json_put_string(out, "outcome", outcome_word(walk->path->outcome));
    json_put_string(out, "basis", bases[basis]);
    if (basis == BASIS_PUBLISHED || basis == BASIS_PODS) {
        json_put_int(out, "ready", (int64_t)subject->ready);
        json_put_int(out, "total", (int64_t)subject->total);
    }
    json_put_int(out, "faults", (int64_t)walk->counts[LEVEL_FAULT]);
    json_put_int(out, "suspicions", (int64_t)walk->counts[LEVEL_SUSPECT]);
    json_put_int(out, "degradations", (int64_t)walk->counts[LEVEL_DEGRADED]);
    json_close(out, '}');
}

static void put_cause(struct buf *out, const struct cause *cause)
{
    json_open(out, NULL, '{');
    json_put_bool(out, "certain", cause->level == LEVEL_FAULT);
    json_put_string(out, "level", level_word(cause->level));
    json_put_string(out, "reason", cause->word);
    json_put_string(out, "kind", cause->kind);
    json_put_string(out, "namespace", filled(cause->namespace));
    json_put_tree(out, "names", cause->names);
    if (cause->item && cause->item->origin.file) {
        json_put_string(out, "file", cause->item->origin.file);
        json_put_int(out, "line", (int64_t)cause->item->origin.line);
    }
    json_put_string(out, "message", cause->message);
    json_put_string(out, "advice", cause->level == LEVEL_NOTE ? "" : cause->advice);
    json_put_string(out, "command", cause->command);
    json_close(out, '}');
}

void report_put_causes(struct buf *out, const struct walk *walk)
{
    json_open(out, "causes", '[');
    for (const struct cause *cause = walk->causes; cause; cause = cause->next)
        put_cause(out, cause);
    json_close(out, ']');
}

void report_put_backends(struct buf *out, const struct walk *walk)
{
    json_open(out, "backends", '[');
    for (const struct path_backend *backend = walk_backends(walk); backend;
         backend = backend->next) {
        json_open(out, NULL, '{');
        json_put_string(out, "namespace", backend->step->namespace);
        json_put_string(out, "service", backend->step->name);
        if (backend->port)
            json_put_int(out, "port", backend->port);
        json_put_raw(out, "share", span_of(scratch_printf("%.4g", backend->share)));
        json_close(out, '}');
    }
    json_close(out, ']');
}

void report_put_walk(struct buf *out, const struct walk *walk)
{
    const struct path_step *first = walk->path;

    json_put_string(out, "namespace", filled(first->namespace));
    json_put_string(out, "service", first->kind == API_SERVICE ? first->name : NULL);
    put_summary(out, walk);
    report_put_causes(out, walk);
    json_open(out, "path", '[');
    for (const struct path_step *step = first; step; step = step->next) {
        json_open(out, NULL, '{');
        json_put_string(out, "kind",
                        step->item ? step->item->kind_name : api_kinds[step->kind].name);
        json_put_string(out, "namespace", filled(step->namespace));
        json_put_string(out, "name", step->name);
        json_put_string(out, "detail", step->detail);
        json_close(out, '}');
    }
    json_close(out, ']');
    report_put_backends(out, walk);
    json_put_tree(out, "notes", walk->notes);
}

static void put_presences(struct buf *out, const enum presence presence[SIDES])
{
    json_put_string(out, "wanted", presence_name(presence[SIDE_WANTED]));
    json_put_string(out, "confirmed", presence_name(presence[SIDE_CONFIRMED]));
}

static void put_row(struct buf *out, const struct why_report *report,
                    const struct endpoint_row *row)
{
    const struct scratch_mark mark = scratch_mark();
    const bool timeline = report->question->timeline;

    json_open(out, NULL, '{');
    if (*row->name) {
        json_put_string(out, "name", row->name);
        json_put_string(out, "kind", row->is_pod ? "pod" : "target");
        json_put_string(out, "address", filled(row->address));
        if (row->port)
            json_put_int(out, "port", row->port);
        if (!report->is_known && !timeline) {
            put_presences(out, (enum presence[SIDES]){ PRESENCE_UNKNOWN, PRESENCE_UNKNOWN });
            json_open(out, "lastKnown", '{');
        }
        put_presences(out, row->presence);
        if (!report->is_known && !timeline)
            json_close(out, '}');
    }
    put_time(out, timeline ? "time" : "since", row->since_ms);
    if (row->since_ms)
        json_put_bool(out, "exact", row->is_exact);
    json_put_string(out, "reason", row->reason);
    json_put_string(out, "detail", report_detail(report, row));
    if (report_unreached(report, row))
        json_put_bool(out, "getsTraffic", false);
    json_close(out, '}');
    scratch_release(mark);
}

void report_put_instant(struct buf *out, const struct why_report *report)
{
    put_time(out, "at", report->model->input == INPUT_FILES ? 0 : report->model->now_ms);
    json_put_bool(out, "known", report->is_known);
    json_open(out, "gaps", '[');
    for (size_t i = 0; i < report->gap_count; i++) {
        const struct recording_gap *gap = report->gaps[i];

        json_open(out, NULL, '{');
        put_time(out, "since", gap->since_ms);
        put_time(out, "until", gap->until_ms);
        json_put_string(out, "resource", filled(gap->resource));
        json_put_string(out, "reason", gap->reason);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_put_tree(out, "notChecked", report->not_checked);
}

void report_put_json(struct buf *out, const struct why_report *report)
{
    json_open(out, NULL, '{');
    report_put_walk(out, report->walk);
    json_open(out, report->question->timeline ? "timeline" : "endpoints", '[');
    for (size_t i = 0; i < report->rows.count; i++)
        put_row(out, report, report->rows.items[i]);
    json_close(out, ']');
    report_put_instant(out, report);
    record_close(out);
}
