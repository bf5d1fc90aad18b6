/* The answer to --diff and --since, and the paths of one state. It is gathered one path at a time,
 * since each walk is freed before the next begins. */
#ifndef WHY_PRINT_CHANGES_H
#define WHY_PRINT_CHANGES_H

#include "why/compare/paths.h"
#include "why/print/report.h"

/* Starts as { 0 }. */
struct change_list {
    struct change_entry *entries;
    size_t counts[IMPACT_NONE + 1];
    enum level worst; /* Fault for a break, and Suspect for any other change that is no success */
    struct texts notes;
};

void change_list_add(struct change_list *list, const struct question *question,
                     const struct compared_path *path);

/* The report is of the later state. The earlier one is NULL unless it is another instant. */
void change_list_put(struct buf *out, struct change_list *list, const struct why_report *report,
                     const struct why_report *earlier);
void change_list_free(struct change_list *list);

#endif
