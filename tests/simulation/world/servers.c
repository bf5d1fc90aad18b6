#include "servers.h"

struct server servers[MAX_SERVERS];
int sentinel_votes[SENTINELS];

static struct data acknowledged;
static int reigns, clusters;
static uint64_t instances;

int data_size(const struct data *data)
{
    int size = 0;

    for (int reign = 0; reign < reigns; reign++)
        size += data->writes[reign];
    return size;
}

bool data_contains(const struct data *data, const struct data *part)
{
    for (int reign = 0; reign < reigns; reign++)
        if (data->writes[reign] < part->writes[reign])
            return false;
    return true;
}

static void begin_reign(struct server *server)
{
    if (reigns == MAX_REIGNS)
        diag_die(EXIT_CONFIG, "the model has run out of reigns");
    server->is_primary = true;
    server->source = NOBODY;
    server->reign = reigns++;
}

void servers_begin(int primary)
{
    const struct data first = { .cluster = 1, .timeline = 1, .writes = { 5 } };

    reigns = clusters = 1;
    instances = 0;
    acknowledged = first;
    FOR_EACH_IN(server, all_servers())
        servers[server] = (struct server){ .is_primary = server == primary,
                                           .source = server == primary ? NOBODY : primary,
                                           .instance = ++instances,
                                           .data = first };
    for (int sentinel = 0; sentinel < SENTINELS; sentinel++)
        sentinel_votes[sentinel] = primary;
    network.named_server = primary;
}

bool server_is_replicating(int server)
{
    const struct server *replica = &servers[server];
    const struct server *source = replica->source == NOBODY ? NULL : &servers[replica->source];

    return source && replica->condition != STOPPED && source->condition != STOPPED &&
           source->data.cluster == replica->data.cluster &&
           source->data.timeline >= replica->data.timeline &&
           data_contains(&source->data, &replica->data);
}

static bool is_alive(int server)
{
    return servers[server].condition <= FULL;
}

/* Replication is synchronous, so that a routine failover loses no write. */
static void replicate(void)
{
    FOR_EACH_IN(server, all_servers())
        if (server_is_replicating(server) && is_alive(server) && is_alive(servers[server].source))
            servers[server].data = servers[servers[server].source].data;
}

void server_set_condition(int server, enum condition condition)
{
    static const char *const words[] = { "runs", "is full", "is silent", "is stopped" };
    static const enum event events[] = {
        [FULL] = EVENT_SERVER_FULL, [SILENT] = EVENT_SERVER_SILENT, [STOPPED] = EVENT_SERVER_STOPS
    };

    if (servers[server].condition == condition)
        return;
    if (condition != RUNNING)
        note_event(events[condition]);
    TELL("%c %s", letter_of(server), words[condition]);
    if (servers[server].condition == STOPPED)
        servers[server].instance = ++instances;
    servers[server].condition = condition;
    replicate();
}

void server_promote(int server)
{
    begin_reign(&servers[server]);
    servers[server].data.timeline++;
    TELL("%c is promoted, to timeline %d", letter_of(server), servers[server].data.timeline);
}

/* PostgreSQL becomes a standby only by a restart, which may fall between two probes. */
static void end_reign(struct server *server)
{
    if (server->is_primary && setup.sort == SORT_POSTGRES)
        server->instance = ++instances;
    server->is_primary = false;
}

void server_demote(int server)
{
    TELL("%c is made read-only", letter_of(server));
    end_reign(&servers[server]);
    servers[server].source = NOBODY;
}

void server_follow(int server, int source)
{
    if (servers[server].source != source)
        TELL("%c follows %c", letter_of(server), letter_of(source));
    end_reign(&servers[server]);
    servers[server].source = source;
    servers[server].data = servers[source].data;
}

void server_restore(int server, const struct data *data)
{
    TELL("%c gets a disk of cluster %d, on timeline %d, with %d writes", letter_of(server),
         data->cluster, data->timeline, data_size(data));
    begin_reign(&servers[server]);
    servers[server].data = *data;
    servers[server].disk++;
}

void server_initialize(int server)
{
    server_restore(server, &(struct data){ .cluster = ++clusters, .timeline = 1 });
}

void server_move_disk(int from, int to)
{
    server_restore(to, &servers[from].data);
    servers[to].reign = servers[from].reign;
    reigns--;
    server_demote(from);
    servers[from].data = (struct data){ 0 };
    servers[from].disk++;
}

void server_write(int server)
{
    servers[server].data.writes[servers[server].reign]++;
    replicate();
}

bool client_write(int server)
{
    const bool is_whole = data_contains(&servers[server].data, &acknowledged);

    server_write(server);
    servers_settle_on(server);
    return is_whole;
}

void servers_settle_on(int server)
{
    acknowledged = servers[server].data;
}

int majority_of(const int votes[SENTINELS])
{
    _Static_assert(SENTINELS == 3, "two votes are a majority");

    if (votes[0] == votes[1] || votes[0] == votes[2])
        return votes[0];
    return votes[1] == votes[2] ? votes[1] : NOBODY;
}
