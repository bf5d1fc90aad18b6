#include "probe/protocols/postgres_report.h"

#include "base/hash.h"

enum { TIMELINE_DIGITS = 8 };

/* The second column is true if the configuration makes the server read-only. The same setting on
 * the probe's own user says nothing about the server. */
#define ROLE_SQL                                                                                   \
    "SELECT pg_catalog.pg_is_in_recovery(), "                                                      \
    "pg_catalog.current_setting('default_transaction_read_only')::bool AND "                       \
    "(SELECT source IN ('configuration file', 'command line') FROM pg_catalog.pg_settings "        \
    "WHERE name = 'default_transaction_read_only')"

static void read_role(struct self_report *report, struct sql_row row)
{
    const char *in_recovery = row_column(row, 0), *is_read_only = row_column(row, 1);

    if (text_equal(in_recovery, "t")) {
        report->role = ROLE_REPLICA;
    } else if (text_equal(in_recovery, "f") && text_equal(is_read_only, "t")) {
        report->role = ROLE_REPLICA;
        report->replicating = TRI_FALSE;
    } else if (text_equal(in_recovery, "f") && text_equal(is_read_only, "f")) {
        report->role = ROLE_PRIMARY;
    }
}

/* The start time is asked in its binary form, which no time zone or date style changes. */
#define IDENTITY_SQL                                                                               \
    "SELECT system_identifier, pg_catalog.encode("                                                 \
    "pg_catalog.timestamptz_send(pg_catalog.pg_postmaster_start_time()), 'hex') "                  \
    "FROM pg_catalog.pg_control_system()"

static void read_identity(struct self_report *report, struct sql_row row)
{
    const char *identifier = row_column(row, 0), *start_time = row_column(row, 1);

    if (!identifier || !start_time)
        return;
    report->lineage.cluster = (uint64_t)strtoll(identifier, NULL, 10);
    report->instance = hash_text(report->lineage.cluster, start_time);
}

/* What is flushed survives a crash, and what is only written may not. The name of a WAL file starts
 * with the timeline; the timeline in pg_control lags after a promotion. */
#define POSITION_SQL                                                                               \
    "SELECT CASE WHEN pg_catalog.pg_is_in_recovery() "                                             \
    "THEN GREATEST(pg_catalog.pg_last_wal_receive_lsn(), pg_catalog.pg_last_wal_replay_lsn()) "    \
    "ELSE pg_catalog.pg_current_wal_flush_lsn() END, "                                             \
    "CASE WHEN NOT pg_catalog.pg_is_in_recovery() "                                                \
    "THEN pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_flush_lsn()) END"

/* A position is two halves in hexadecimal, as in 16/B374D848. */
static uint64_t position_of(const char *text)
{
    char *slash;
    const uint64_t high = strtoull(text, &slash, 16);

    return *slash == '/' ? high << 32 | (uint32_t)strtoull(slash + 1, NULL, 16) : 0;
}

static void read_position(struct self_report *report, struct sql_row row)
{
    const char *position = row_column(row, 0), *wal_file = row_column(row, 1);

    if (position)
        report->lineage.position = position_of(position);
    /* A standby that was promoted between the queries is a replica until the next probe. */
    if (wal_file && report->role == ROLE_PRIMARY)
        report->lineage.timeline =
            (uint32_t)strtoul(scratch_copy(wal_file, strnlen(wal_file, TIMELINE_DIGITS)), NULL, 16);
}

/* The view has a row while the WAL receiver is connected, but shows only its pid to a user without
 * pg_read_all_stats. A standby whose history has forked from its source's stays connected and gets
 * nothing. It is recognised by having replayed more than it has received. */
#define RECEIVER_SQL                                                                               \
    "SELECT pid IS NOT NULL AND "                                                                  \
    "pg_catalog.pg_last_wal_replay_lsn() <= pg_catalog.pg_last_wal_receive_lsn(), "                \
    "sender_host, sender_port "                                                                    \
    "FROM (SELECT) AS one LEFT JOIN pg_catalog.pg_stat_wal_receiver ON true "                      \
    "WHERE pg_catalog.pg_is_in_recovery()"

static void read_receiver(struct self_report *report, struct sql_row row)
{
    report->replicating = text_equal(row_column(row, 0), "t") ? TRI_TRUE : TRI_FALSE;
    report_set_source(report, host_and_port(row_column(row, 1), row_column(row, 2)));
}

/* The age of the last replayed transaction is a lag only while there is more to replay. WAL that
 * ends with a page may end in half a record, which cannot be replayed, so it shows nothing. */
#define REPLAY_SQL                                                                                 \
    "SELECT replayed, CASE WHEN replayed >= received THEN 0 WHEN (received - '0/0') % 8192 > 0 "   \
    "THEN EXTRACT(epoch FROM pg_catalog.now() - COALESCE("                                         \
    "pg_catalog.pg_last_xact_replay_timestamp(), pg_catalog.pg_postmaster_start_time())) END "     \
    "FROM pg_catalog.pg_last_wal_receive_lsn() AS received, "                                      \
    "pg_catalog.pg_last_wal_replay_lsn() AS replayed WHERE pg_catalog.pg_is_in_recovery()"

static void read_replay(struct self_report *report, struct sql_row row)
{
    if (row_column(row, 0))
        report->offset = position_of(row_column(row, 0));
    report_add_lag(report, row_column(row, 1));
}

#define HISTORY_SQL ROLE_SQL "; " IDENTITY_SQL "; " POSITION_SQL "; " RECEIVER_SQL

const char *postgres_queries(const struct check *check)
{
    static const char *const queries[] = { [ROLE_NONE] = ROLE_SQL,
                                           [ROLE_PRIMARY] = HISTORY_SQL,
                                           [ROLE_REPLICA] = HISTORY_SQL "; " REPLAY_SQL };

    return queries[check->role];
}

void postgres_read_row(struct self_report *report, enum postgres_query query, struct sql_row row)
{
    static void (*const readers[POSTGRES_QUERY_COUNT])(struct self_report *, struct sql_row) = {
        [POSTGRES_ROLE] = read_role,         [POSTGRES_IDENTITY] = read_identity,
        [POSTGRES_POSITION] = read_position, [POSTGRES_RECEIVER] = read_receiver,
        [POSTGRES_REPLAY] = read_replay,
    };

    if (query < POSTGRES_QUERY_COUNT)
        readers[query](report, row);
}
