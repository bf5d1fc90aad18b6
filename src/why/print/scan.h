/* The answer for many objects: the most harmful first, with the victims of one cause together. */
#ifndef WHY_PRINT_SCAN_H
#define WHY_PRINT_SCAN_H

#include "why/print/report.h"

struct scan_tally {
    size_t scanned;
    size_t counts[LEVEL_FAULT + 1]; /* of the objects, by their worst level */
};

/* Starts as { 0 }. */
struct scan_result {
    struct scan_entry *entries;
    struct scan_entry *groups; /* the first entry of each shared cause */
    struct scan_tally services;
    struct scan_tally routes; /* with webhook configurations and APIServices */
};

/* Keeps what it needs of the walk. */
void scan_result_add(struct scan_result *result, const struct question *question,
                     const struct walk *walk);
void scan_result_put(struct buf *out, struct scan_result *result, const struct why_report *report);
void scan_result_free(struct scan_result *result);

#endif
