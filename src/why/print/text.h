/* An answer for people: the verdict, the causes, the Service's own pods, and what was not
 * checked. */
#ifndef WHY_PRINT_TEXT_H
#define WHY_PRINT_TEXT_H

#include "why/print/report.h"

void text_put_report(struct buf *out, const struct why_report *report);

/* A scan also prints these parts. The verdict and the instant make up the first line. */
void text_put_verdict(struct buf *out, const struct question *question, const struct walk *walk);
void text_put_instant(struct buf *out, const struct why_report *report);
void text_put_gaps(struct buf *out, const struct why_report *report);
void text_put_causes(struct buf *out, const struct question *question, const struct walk *walk,
                     size_t limit);
void text_put_not_checked(struct buf *out, const struct why_report *report);

#endif
