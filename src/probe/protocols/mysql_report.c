#include "probe/protocols/mysql_report.h"

#include "base/hash.h"
#include "base/limits.h"

#define GALERA_STATE_SQL "SHOW GLOBAL STATUS LIKE 'wsrep_local_state'"

/* MariaDB skips the comment, which MySQL 5.7.5 and later read. A Galera node that rejects clients
 * still answers a query that has no table. */
#define ROLE_SQL                                                                                   \
    "SELECT @@global.read_only, @@global.innodb_read_only /*!50705 , @@global.offline_mode */ "    \
    "FROM (SELECT 1) AS one"

/* The columns of the two identity queries. */
enum { INSTANCE, HAS_BINARY_LOG, GTIDS, IS_REPLICATING, GROUP_NAME };

/* A copy of a disk has the same server_id and server_uuid, and may start in the same second. The
 * end of UUID() still differs: it is a number that the server draws once, and its hardware address.
 * The start time is exact, since Uptime and UNIX_TIMESTAMP() both count to the statement's
 * beginning. */
#define INSTANCE_SQL(uptime)                                                                       \
    "CONCAT_WS(' ', UNIX_TIMESTAMP() - CAST(" uptime " AS UNSIGNED), SUBSTRING(UUID(), 20), "      \
    "@@global.server_id, HEX(@@global.hostname), @@global.port)"

/* The set is cut just above MAX_GTID_BYTES, so that a huge one cannot make the reply too large. */
#define CUT_GTIDS(set) "LEFT(" set ", 8193)"
_Static_assert(MAX_GTID_BYTES + 1 == 8193, "CUT_GTIDS must follow MAX_GTID_BYTES");

// clang-format off
#define MYSQL_IDENTITY_SQL \
    "SELECT " INSTANCE_SQL("variable_value") ", @@global.log_bin, " \
    "IF(@@global.gtid_mode LIKE 'ON%', " CUT_GTIDS("@@global.gtid_executed") ", NULL), NULL, " \
    "(SELECT variable_value FROM performance_schema.global_variables " \
     "WHERE variable_name = 'group_replication_group_name') " \
    "FROM performance_schema.global_status WHERE variable_name = 'Uptime'"

/* gtid_current_pos has only each domain's last transaction, so it cannot show that two servers have
 * gone separate ways. gtid_binlog_state has the last one of each server that ever wrote.
 * Slave_running covers only the unnamed channel, while Slaves_running counts the named ones too. The
 * status is read in a subquery, since MariaDB 10.11 gives 0 for @@log_bin beside an aggregate. Each
 * value is cut short, or the server would make a temporary table on disk for every probe. */
#define STATUS_OF(name) "MAX(IF(variable_name = '" name "', LEFT(variable_value, 20), NULL))"
#define MARIADB_IDENTITY_SQL \
    "SELECT " INSTANCE_SQL("uptime") ", @@global.log_bin, " \
    CUT_GTIDS("CONCAT_WS(',', NULLIF(@@global.gtid_binlog_state, ''), " \
                             "NULLIF(@@global.gtid_slave_pos, ''))") ", " \
    "CASE WHEN unnamed = 'ON' THEN 1 WHEN running = '0' THEN 0 END " \
    "FROM (SELECT " STATUS_OF("UPTIME") " AS uptime, " STATUS_OF("SLAVE_RUNNING") " AS unnamed, " \
                    STATUS_OF("SLAVES_RUNNING") " AS running FROM information_schema.global_status " \
          "WHERE variable_name IN ('UPTIME', 'SLAVE_RUNNING', 'SLAVES_RUNNING')) AS status"

/* There is one row while this server is a working member: its own name, and the primary's. A group
 * in which every member takes writes has no primary to name. */
#define GROUP_SQL \
    "SELECT me.member_host, me.member_port, chosen.member_host, chosen.member_port, " \
    "@@global.group_replication_single_primary_mode, me.member_state = 'ONLINE' " \
    "FROM performance_schema.replication_group_members AS me " \
    "LEFT JOIN performance_schema.replication_group_members AS chosen " \
    "ON chosen.member_role = 'PRIMARY' AND chosen.member_state = 'ONLINE' " \
    "WHERE me.member_id = @@global.server_uuid AND me.member_state IN ('ONLINE', 'RECOVERING') " \
    "LIMIT 1"
enum { OWN_HOST, OWN_PORT, PRIMARY_HOST, PRIMARY_PORT, HAS_ONE_PRIMARY, IS_ONLINE };
// clang-format on

enum mysql_dialect mysql_dialect_of(struct span version)
{
    enum { FIRST_WITH_REPLICA_STATUS = 22 }; /* of the releases of 8.0 */
    const char *text = scratch_copy(version.p, version.len);

    if (strstr(text, "MariaDB"))
        return DIALECT_MARIADB;
    if (span_starts_with(version, "5.") ||
        (span_starts_with(version, "8.0.") &&
         strtol(text + strlen("8.0."), NULL, 10) < FIRST_WITH_REPLICA_STATUS))
        return DIALECT_OLD_MYSQL;
    return DIALECT_MYSQL;
}

const char *mysql_query_text(enum mysql_query query, enum mysql_dialect dialect)
{
    static const char *const channels[] = { [DIALECT_OLD_MYSQL] = "SHOW SLAVE STATUS",
                                            [DIALECT_MYSQL] = "SHOW REPLICA STATUS",
                                            [DIALECT_MARIADB] = "SHOW ALL SLAVES STATUS" };

    switch (query) {
    case MYSQL_GALERA_STATE:
        return GALERA_STATE_SQL;
    case MYSQL_ROLE:
        return ROLE_SQL;
    case MYSQL_IDENTITY:
        return dialect == DIALECT_MARIADB ? MARIADB_IDENTITY_SQL : MYSQL_IDENTITY_SQL;
    case MYSQL_GROUP:
        return GROUP_SQL;
    default:
        return channels[dialect];
    }
}

const char *mysql_grant_note(enum mysql_query query, enum mysql_dialect dialect)
{
    if (query == MYSQL_GROUP)
        return "the user lacks SELECT on performance_schema.replication_group_members, so the "
               "group's view of its members is not known";
    return dialect == DIALECT_MARIADB
               ? "the user lacks SLAVE MONITOR, so the replica's lag is not known"
               : "the user lacks REPLICATION CLIENT, so the replica's link and lag are not known";
}

static bool is_off(const char *value)
{
    return text_equal(value, "0") || text_equal(value, "OFF");
}

static void read_galera_state(struct mysql_findings *findings, struct sql_row row)
{
    findings->needs_no_channel = true;
    findings->is_unsynced = !text_equal(row_column(row, 1), "4");
}

static void read_role(struct mysql_findings *findings, struct self_report *report,
                      struct sql_row row)
{
    const char *read_only = row_column(row, 0), *innodb_read_only = row_column(row, 1);

    if (!read_only || !innodb_read_only)
        return;
    report->role = is_off(read_only) && is_off(innodb_read_only) ? ROLE_PRIMARY : ROLE_REPLICA;
    findings->is_offline = row_column(row, 2) && !is_off(row_column(row, 2));
    findings->needs_no_channel |= !is_off(innodb_read_only);
}

/* MySQL breaks the line after each comma. The copy is in scratch. */
static const char *without_line_breaks(const char *text)
{
    struct buf joined = { 0 };

    for (; *text; text++)
        if (*text != '\n')
            buf_add_char(&joined, *text);
    return buf_to_scratch(&joined);
}

static void read_gtids(struct self_report *report, const char *set, bool has_binary_log)
{
    /* Without a binary log, a server gives no GTID to its own writes. Its set then says what it
     * holds only for as long as it is a replica. */
    if (!set || strlen(set) > MAX_GTID_BYTES ||
        (!has_binary_log && (report->role == ROLE_PRIMARY || !*set)))
        return;
    set = without_line_breaks(set);
    if (gtids_are_valid(set))
        lineage_set(&report->lineage, &(struct lineage){ .gtids = set });
}

/* A server that needs no replication channel may be up to date although none runs. */
static enum tristate replicating_if(const struct mysql_findings *findings, bool a_channel_runs)
{
    return a_channel_runs ? TRI_TRUE : findings->needs_no_channel ? TRI_UNSET : TRI_FALSE;
}

static void read_identity(struct mysql_findings *findings, struct self_report *report,
                          struct sql_row row)
{
    const char *instance = row_column(row, INSTANCE);
    const char *is_replicating = row_column(row, IS_REPLICATING);

    if (instance)
        report->instance = hash_text(0, instance);
    read_gtids(report, row_column(row, GTIDS), !is_off(row_column(row, HAS_BINARY_LOG)));
    if (is_replicating && report->role == ROLE_REPLICA)
        report->replicating = replicating_if(findings, !is_off(is_replicating));
    findings->has_group_name = row_column(row, GROUP_NAME) && *row_column(row, GROUP_NAME);
}

static void read_group(struct mysql_findings *findings, struct self_report *report,
                       struct sql_row row)
{
    if (!is_off(row_column(row, HAS_ONE_PRIMARY))) {
        text_replace(&findings->member,
                     host_and_port(row_column(row, OWN_HOST), row_column(row, OWN_PORT)));
        text_replace(&findings->group_primary,
                     host_and_port(row_column(row, PRIMARY_HOST), row_column(row, PRIMARY_PORT)));
    }
    report->member = findings->member;
    if (report->role == ROLE_REPLICA) {
        report->replicating =
            tristate_of(row_column(row, PRIMARY_HOST) && !is_off(row_column(row, IS_ONLINE)));
        report_set_source(report, findings->group_primary);
    }
}

void mysql_read_column_name(struct mysql_findings *findings, size_t index, struct span name)
{
    static const char *const names[CHANNEL_COLUMNS][2] = {
        [CHANNEL_HOST] = { "Source_Host", "Master_Host" },
        [CHANNEL_PORT] = { "Source_Port", "Master_Port" },
        [CHANNEL_RECEIVES] = { "Replica_IO_Running", "Slave_IO_Running" },
        [CHANNEL_APPLIES] = { "Replica_SQL_Running", "Slave_SQL_Running" },
        [CHANNEL_LAG] = { "Seconds_Behind_Source", "Seconds_Behind_Master" },
    };

    for (size_t i = 0; i < CHANNEL_COLUMNS; i++)
        if (span_is(name, names[i][0]) || span_is(name, names[i][1]))
            findings->channel_positions[i] = index + 1;
}

static const char *channel_column(const struct mysql_findings *findings, struct sql_row row,
                                  size_t column)
{
    const size_t position = findings->channel_positions[column];

    return position ? row_column(row, position - 1) : NULL;
}

/* A server that copies from several sources at once has no single one to name. */
static void read_channel(struct mysql_findings *findings, struct self_report *report,
                         struct sql_row row)
{
    const char *source = host_and_port(channel_column(findings, row, CHANNEL_HOST),
                                       channel_column(findings, row, CHANNEL_PORT));
    const bool runs = text_equal(channel_column(findings, row, CHANNEL_RECEIVES), "Yes") &&
                      text_equal(channel_column(findings, row, CHANNEL_APPLIES), "Yes");

    report_add_lag(report, channel_column(findings, row, CHANNEL_LAG));
    findings->running_channels += runs;
    if (findings->running_channels > 1)
        report_set_source(report, NULL);
    else if (runs || findings->running_channels == 0)
        report_set_source(report, source);
}

void mysql_read_row(struct mysql_findings *findings, struct self_report *report,
                    enum mysql_query query, struct sql_row row)
{
    if (query == MYSQL_GALERA_STATE)
        read_galera_state(findings, row);
    else if (query == MYSQL_ROLE)
        read_role(findings, report, row);
    else if (query == MYSQL_IDENTITY)
        read_identity(findings, report, row);
    else if (query == MYSQL_GROUP)
        read_group(findings, report, row);
    else if (query == MYSQL_CHANNELS)
        read_channel(findings, report, row);
}

void mysql_read_end(const struct mysql_findings *findings, struct self_report *report,
                    enum mysql_query query)
{
    if (query == MYSQL_CHANNELS)
        report->replicating = replicating_if(findings, findings->running_channels > 0);
}
