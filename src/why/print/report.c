#include "why/print/report.h"

const struct unreached *report_unreached(const struct why_report *report,
                                         const struct endpoint_row *row)
{
    const struct subject *subject = report->walk->path->subject;

    if (!subject || report->question->timeline || row_state(row) != PRESENCE_READY)
        return NULL;
    return subject_unreached(subject, row->address);
}

const char *report_detail(const struct why_report *report, const struct endpoint_row *row)
{
    const struct unreached *unreached = report_unreached(report, row);

    if (!unreached || strcmp(row->reason, "no-port") == 0)
        return row->detail;
    return scratch_printf("%s, but %s", row->detail, unreached->why);
}

enum level worst_level(const struct walk *walk)
{
    return walk->causes ? walk->causes->level : LEVEL_NOTE;
}
