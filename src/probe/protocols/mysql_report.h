/* What a MySQL or MariaDB server is asked about itself, and what its rows mean. */
#ifndef PROBE_MYSQL_REPORT_H
#define PROBE_MYSQL_REPORT_H

#include "probe/protocols/wire.h"

/* The queries, in the order in which they are sent. Only MYSQL_ROLE must succeed. */
enum mysql_query {
    MYSQL_GALERA_STATE,
    MYSQL_ROLE,
    MYSQL_IDENTITY,
    MYSQL_GROUP,    /* needs a grant, and so is asked only of a server that is set up for a group */
    MYSQL_CHANNELS, /* needs a grant, and so is asked only of a replica */
    MYSQL_QUERY_COUNT,
};

/* An old MySQL is one from before 8.0.22, which has no SHOW REPLICA STATUS. */
enum mysql_dialect { DIALECT_OLD_MYSQL, DIALECT_MYSQL, DIALECT_MARIADB };

/* The columns that are read of a replication channel's row. */
enum {
    CHANNEL_HOST,
    CHANNEL_PORT,
    CHANNEL_RECEIVES,
    CHANNEL_APPLIES,
    CHANNEL_LAG,
    CHANNEL_COLUMNS
};

/* What has been learnt so far, beside the report itself. Starts as { .dialect = ... }. */
struct mysql_findings {
    enum mysql_dialect dialect;
    bool is_unsynced;      /* a Galera node that is not Synced */
    bool is_offline;       /* it lets in only users who may administer connections */
    bool needs_no_channel; /* it gets its data from Galera, or from storage that it shares */
    bool has_group_name;   /* it is set up for Group Replication */
    char *group_primary;   /* HOST:PORT, as its group names it, or NULL */
    char *member;          /* its own HOST:PORT in the group; the owner frees both texts */
    size_t channel_positions[CHANNEL_COLUMNS]; /* each column's index plus one, or 0 */
    unsigned running_channels;
};

/* Takes the version from the server's greeting. */
enum mysql_dialect mysql_dialect_of(struct span version);

const char *mysql_query_text(enum mysql_query query, enum mysql_dialect dialect);

/* A note that names the grant which MYSQL_GROUP or MYSQL_CHANNELS needs. */
const char *mysql_grant_note(enum mysql_query query, enum mysql_dialect dialect);

/* These take the parts of a query's result, in order. A part that makes no sense is ignored. */
void mysql_read_column_name(struct mysql_findings *findings, size_t index, struct span name);
void mysql_read_row(struct mysql_findings *findings, struct self_report *report,
                    enum mysql_query query, struct sql_row row);
void mysql_read_end(const struct mysql_findings *findings, struct self_report *report,
                    enum mysql_query query);

#endif
