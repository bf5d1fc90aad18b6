/* The model servers: their roles, their data, and the writes that they have acknowledged. A story
 * calls them A, B, C and D. */
#ifndef SIMULATION_WORLD_SERVERS_H
#define SIMULATION_WORLD_SERVERS_H

#include "network.h"

enum { MAX_REIGNS = 24 };

/* What a disk holds. A reign lasts from a promotion to the next demotion. It has one writer, so a
 * count says which of its writes are there. */
struct data {
    int cluster; /* 0 for a server that has no disk */
    int timeline;
    uint16_t writes[MAX_REIGNS];
};

enum condition { RUNNING, FULL, SILENT, STOPPED };

struct server {
    enum condition condition;
    bool is_primary;
    int source; /* that a replica copies from, or NOBODY */
    int reign;  /* in which it writes */
    uint64_t instance;
    struct data data;
    int disk; /* changes whenever its data is replaced from outside */
};

extern struct server servers[MAX_SERVERS];

/* The server that each Sentinel names as the master. */
extern int sentinel_votes[SENTINELS];

/* Where there is a primary, it is this server, and the others follow it. */
void servers_begin(int primary);

static inline char letter_of(int server)
{
    return (char)('A' + server);
}

int data_size(const struct data *data);
/* In PostgreSQL's log, where a promotion writes a record too. */
static inline int data_position(const struct data *data)
{
    return data_size(data) + data->timeline;
}

bool data_contains(const struct data *data, const struct data *part);

void server_set_condition(int server, enum condition condition);
void server_promote(int server);
void server_demote(int server); /* it is then read-only, and copies from nobody */

/* Rewinds or rebuilds the server if it must. */
void server_follow(int server, int source);

/* The server claims the role, with this data or with that of a new and empty cluster. */
void server_restore(int server, const struct data *data);
void server_initialize(int server);

/* Both servers must be stopped. */
void server_move_disk(int from, int to);

/* Whether its link to its source is up. A silent source is not noticed for a long time. */
bool server_is_replicating(int server);

static inline bool server_claims(int server)
{
    return servers[server].is_primary && servers[server].condition != STOPPED;
}

/* A write that does not come through the Service, such as a test in a drill. */
void server_write(int server);

/* A write through the Service. False if the server acknowledged it while it lacked an earlier
 * acknowledged one. */
bool client_write(int server);

/* Gives up the acknowledged writes that this server lacks. */
void servers_settle_on(int server);

/* The server that most Sentinels name, or NOBODY if there is no majority. */
int majority_of(const int votes[SENTINELS]);

#endif
