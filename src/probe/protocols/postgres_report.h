/* What a PostgreSQL server is asked about itself, and what its rows mean. */
#ifndef PROBE_POSTGRES_REPORT_H
#define PROBE_POSTGRES_REPORT_H

#include "probe/protocols/wire.h"

/* The queries are sent as one message, and an error skips the rest of them. Only the first is
 * required, and those that managed databases refuse come last. */
enum postgres_query {
    POSTGRES_ROLE,
    POSTGRES_IDENTITY,
    POSTGRES_POSITION,
    POSTGRES_RECEIVER,
    POSTGRES_REPLAY,
    POSTGRES_QUERY_COUNT,
};

/* A check with no role asks only the first, and only the role replica asks the last. */
const char *postgres_queries(const struct check *check);

/* Adds what a row of that query says to the report. A row that makes no sense adds nothing. */
void postgres_read_row(struct self_report *report, enum postgres_query query, struct sql_row row);

#endif
