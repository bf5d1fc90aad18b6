/* Tells what each write came to: a RESULT record, and for trouble a diagnostic and an Event. */
#ifndef REPORT_H
#define REPORT_H

#include "ledger.h"
#include "outcome.h"

struct report {
    const struct item *item;
    enum action action;
    enum outcome outcome;
    long code;           /* the HTTP status, or 0 */
    const char *message; /* NULL if all went well */
    struct span body;    /* for a dry run, what would be sent */
};

void report_result(const struct report *report);

/* Prints the write that is due, if there is one, as planned. */
void report_plan(struct item *item);

/* For the first of a run of like failures. */
void report_trouble(const struct report *report, const struct ledger *ledger);

#endif
