#include "replies.h"

#include "base/buf.h"

static enum reason reason_of_role(const struct server *server)
{
    if (setup.sort == SORT_PLAIN)
        return REASON_OK;
    if (setup.sort == SORT_READERS)
        return server->is_primary ? REASON_PRIMARY : REASON_OK;
    if (server->is_primary)
        return REASON_OK;
    return setup.sort == SORT_AGENT ? REASON_STATUS : REASON_REPLICA;
}

static enum reason reason_at(int address)
{
    const int server = network.server_at[address];

    if (server == NOBODY || !is_in(network.addresses[server], address))
        return REASON_TIMEOUT;
    if (is_in(network.failed_poolers, address) || servers[server].condition == STOPPED)
        return REASON_CONNECTION_REFUSED;
    if (servers[server].condition == RUNNING)
        return reason_of_role(&servers[server]);
    if (servers[server].condition == FULL && setup.sort != SORT_PLAIN && setup.sort != SORT_AGENT)
        return REASON_FULL;
    return REASON_TIMEOUT;
}

/* A Sentinel falls silent with the host that it shares. */
static void ask_sentinel(struct reply *reply)
{
    const int sentinel = sentinel_at(reply->address);

    if (sentinel == NOBODY ||
        (setup.sentinels_share_hosts && servers[sentinel].condition == SILENT))
        reply->reason = REASON_TIMEOUT;
    else
        reply->named_address = address_of(sentinel_votes[sentinel]);
}

static void ask_server(struct reply *reply)
{
    const int server = network.server_at[reply->address];

    reply->reason = reason_at(reply->address);
    if (!reply_is_answer(reply))
        return;
    reply->server = servers[server];
    reply->is_replicating = !has_primary() || server_is_replicating(server);
    if (servers[server].source != NOBODY)
        reply->named_address = address_of(servers[server].source);
}

struct reply reply_from(int address, bool is_of_sentinel)
{
    struct reply reply = { address, is_of_sentinel, history.now_ms, REASON_OK };

    if (is_of_sentinel)
        ask_sentinel(&reply);
    else
        ask_server(&reply);
    return reply;
}

static const char *gtids_of(const struct data *data)
{
    struct buf text = { 0 };

    for (int reign = 0; reign < MAX_REIGNS; reign++)
        if (data->writes[reign])
            buf_printf(&text, "%s3e11fa47-71ca-11e1-9e33-c80aa94295%02d:1-%d", text.len ? "," : "",
                       reign, data->writes[reign]);
    return text.len ? buf_to_scratch(&text) : "";
}

static struct lineage lineage_of(const struct server *server)
{
    if (setup.sort == SORT_MYSQL)
        return (struct lineage){ .gtids = gtids_of(&server->data) };
    return (struct lineage){
        .cluster = UINT64_C(7000000000000000000) + (uint64_t)server->data.cluster,
        .timeline = server->is_primary ? (uint32_t)server->data.timeline : 0,
        .position = 0x1000000 + 128 * (uint64_t)data_position(&server->data),
    };
}

/* A replica names its source's own address, which is not that of a pooler. */
static const char *named_endpoint(const struct reply *reply)
{
    if (!reply->named_address)
        return NULL;
    return scratch_printf("%s.%d:%d", setup.listing == LISTING_POOLERS ? "203.0.113" : "192.0.2",
                          reply->named_address, SERVER_PORT);
}

/* Without grants, a PostgreSQL replica tells only whether it replicates, and a MySQL one not even
 * that. Redis needs no grant. */
static void add_replication(struct self_report *report, const struct reply *reply)
{
    const bool tells_all =
        setup.has_grants || setup.sort == SORT_REDIS || setup.sort == SORT_SENTINEL;

    if (tells_all || setup.sort != SORT_MYSQL)
        report->replicating = tristate_of(reply->is_replicating);
    if (tells_all && (reply->is_replicating || setup.sort != SORT_POSTGRES))
        report->source = named_endpoint(reply);
}

static struct self_report self_report_of(const struct reply *reply)
{
    struct self_report report = { .role = reply->server.is_primary ? ROLE_PRIMARY : ROLE_REPLICA };

    if (has_lineage() || setup.sort == SORT_READERS) {
        report.instance = reply->server.instance;
        report.lineage = lineage_of(&reply->server);
    }
    if (!reply->server.is_primary)
        add_replication(&report, reply);
    return report;
}

struct result reply_result(const struct reply *reply)
{
    struct result result = { .reason = reply->reason, .passed = reply->reason == REASON_OK };

    if (!reply_is_answer(reply) || setup.sort == SORT_PLAIN)
        return result;
    if (reply->is_of_sentinel)
        result.master = named_endpoint(reply);
    else if (setup.sort == SORT_AGENT)
        result.status = result.passed ? 200 : 503;
    else
        result.server = self_report_of(reply);
    return result;
}
