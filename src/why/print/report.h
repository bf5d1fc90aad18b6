/* An answer that is ready to print. It borrows everything. */
#ifndef WHY_PRINT_REPORT_H
#define WHY_PRINT_REPORT_H

#include "why/compare/gaps.h"
#include "why/compare/timeline.h"
#include "why/path/subject.h"

struct why_report {
    const struct question *question;
    const struct model *model;
    const struct recording_gap **gaps; /* that cover the instant; for a timeline, all up to it */
    size_t gap_count;
    bool is_known;            /* no gap covers the instant */
    const cJSON *not_checked; /* phrases */

    /* Not in a scan. */
    const struct walk *walk;
    struct row_array rows; /* by name; for a timeline, by time */
};

/* NULL unless the row is of an address that is ready and gets no traffic. */
const struct unreached *report_unreached(const struct why_report *report,
                                         const struct endpoint_row *row);

/* The row's detail, with why it gets no traffic if it does not. */
const char *report_detail(const struct why_report *report, const struct endpoint_row *row);

/* The most harmful level among a walk's causes; LEVEL_NOTE if it has none. */
enum level worst_level(const struct walk *walk);

#endif
