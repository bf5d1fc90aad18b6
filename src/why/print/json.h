/* An answer for programs. endpipe-why(1) describes the members. */
#ifndef WHY_PRINT_JSON_H
#define WHY_PRINT_JSON_H

#include "why/print/report.h"

/* One line. */
void report_put_json(struct buf *out, const struct why_report *report);

/* A scan also prints these: the members for one walk, and those for the instant. */
void report_put_walk(struct buf *out, const struct walk *walk);
void report_put_instant(struct buf *out, const struct why_report *report);

/* The members "causes" and "backends" alone. */
void report_put_causes(struct buf *out, const struct walk *walk);
void report_put_backends(struct buf *out, const struct walk *walk);

#endif
