/* The answer for many objects: the most harmful first, with the victims of one cause together. */
#ifndef WHY_PRINT_SCAN_H
#define WHY_PRINT_SCAN_H

#include "why/print/report.h"

/* Starts as { 0 }. */
struct scan_result {
    struct scan_entry *entries;
    struct scan_entry *groups; /* the first entry of each shared cause */
    size_t scanned;
    size_t counts[LEVEL_FAULT + 1]; /* of the objects, by their worst level */
};

/* Keeps what it needs of the walk. */
void scan_result_add(struct scan_result *result, const struct question *question,
                     const struct walk *walk);
void scan_result_put(struct buf *out, struct scan_result *result, const struct report *report);
void scan_result_free(struct scan_result *result);

#endif
