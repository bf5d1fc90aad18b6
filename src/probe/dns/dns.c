#include "probe/dns/dns.h"

#include <arpa/nameser.h>

#include "base/clock.h"
#include "base/mem.h"
#include "check/target.h"
#include "probe/dns/channels.h"
#include "probe/dns/resolv_conf.h"
#include "prober_api/messages.h"
#include "stage/loop.h"

enum {
    TRIES = 2, /* of each server */
    TICK_MS = 100,

    /* A server may leave records out of a datagram without marking it as truncated. Consul keeps
     * three, or with EDNS as many as fit. So a list this long is asked for again over TCP. */
    DOUBTFUL_RECORDS = 3,
    TCP_AVOIDED_MS = 60000, /* after TCP has failed, as a firewall may pass only UDP */
};

struct name_server {
    struct channel_pool udp, tcp;
    int64_t tcp_avoided_until_ms;
};

static char *server_list; /* with commas */
static struct name_server *servers;
static size_t server_count;
static struct timer tick;
static size_t in_flight;

/* Queries in flight end as ARES_EDESTRUCTION. */
static void use_servers(const char *list)
{
    char *words = scratch_printf("%s", list), *rest, *word;

    if (!text_replace(&server_list, list))
        return;
    for (size_t i = 0; i < server_count; i++) {
        channel_pool_close(&servers[i].udp);
        channel_pool_close(&servers[i].tcp);
        free((char *)servers[i].udp.server);
    }
    free(servers);
    server_count = 1;
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++)
        server_count++;
    servers = xcalloc(server_count, sizeof *servers);
    for (server_count = 0; (word = strtok_r(words, ",", &rest)); words = NULL) {
        struct name_server *server = &servers[server_count++];

        server->udp.server = server->tcp.server = xstrdup(word);
        server->tcp.uses_tcp = true;
    }
}

void dns_init(void)
{
    const char *given = prober_settings.dns_servers;
    const struct target_list list = targets_parse(given ? given : "");
    struct buf text = { 0 };
    bool ok = list.bad_count == 0;

    for (size_t i = 0; i < list.count; i++) {
        struct target server = list.items[i];

        ok = ok && !server.name;
        server.port = server.port ? server.port : NS_DEFAULTPORT;
        buf_printf(&text, "%s%s", i > 0 ? "," : "", target_format(&server));
    }
    if (!ok)
        diag_die(EXIT_CONFIG, "--dns-server: \"%s\" is not a list of addresses", given);
    if (list.count > 0) {
        use_servers(buf_to_scratch(&text));
    } else {
        prober_settings.dns_servers = NULL;
        resolv_conf_start_reader();
    }
}

static struct name_server *server_of(const struct dns_query *query)
{
    return &servers[query->failures % server_count];
}

static void replied(void *context, int status, int timeouts, unsigned char *bytes, int len);

static void send_query(struct dns_query *query)
{
    struct name_server *server = server_of(query);
    const int status = channel_pool_pick(
        query->transport == DNS_OVER_UDP ? &server->udp : &server->tcp, &query->channel);

    if (status != ARES_SUCCESS) {
        query->done(query, status, (struct span){ 0 });
        return;
    }
    in_flight++;
    query->channel->in_flight++;
    ares_query(query->channel->ares, query->name, ns_c_in, query->type, replied, query);
}

static void begin_attempt(struct dns_query *query, enum dns_transport transport)
{
    query->transport = transport;
    query->attempt_began_ms = clock_now_ms();
    send_query(query);
}

static unsigned record_count(struct span reply)
{
    return reply.len < NS_HFIXEDSZ ? 0 : (unsigned)(uint8_t)reply.p[6] << 8 | (uint8_t)reply.p[7];
}

static bool is_truncated(struct span reply)
{
    return reply.len >= NS_HFIXEDSZ && reply.p[2] & 0x02;
}

/* How to get the complete list after this datagram. DNS_OVER_UDP means that the datagram counts as
 * complete. */
static enum dns_transport transport_after(const struct dns_query *query, struct span datagram)
{
    const bool is_doubtful = record_count(datagram) >= DOUBTFUL_RECORDS;

    if (is_truncated(datagram) || (is_doubtful && query->datagram_was_short))
        return DNS_NEEDS_TCP;
    return is_doubtful && clock_now_ms() >= server_of(query)->tcp_avoided_until_ms ? DNS_TRIES_TCP
                                                                                   : DNS_OVER_UDP;
}

static void take_answer(struct dns_query *query, int status, struct span reply)
{
    if (query->transport == DNS_OVER_UDP) {
        const enum dns_transport next = transport_after(query, reply);

        query->records_in_datagram = record_count(reply);
        if (next != DNS_OVER_UDP) {
            begin_attempt(query, next);
            return;
        }
    }
    query->datagram_was_short = record_count(reply) > query->records_in_datagram;
    query->done(query, status, reply);
}

static void take_failure(struct dns_query *query, int status)
{
    if (query->transport == DNS_TRIES_TCP) {
        server_of(query)->tcp_avoided_until_ms = clock_now_ms() + TCP_AVOIDED_MS;
        begin_attempt(query, DNS_OVER_UDP);
    } else if (++query->failures < server_count * TRIES) {
        begin_attempt(query, query->transport);
    } else {
        query->done(query, status, (struct span){ 0 });
    }
}

/* From 1.32 on, c-ares waits as little as 250 ms for a server that has been quick. A new channel
 * knows nothing of the server's speed, and waits for the whole timeout. */
static bool has_given_up_early(const struct dns_query *query, int status)
{
    return status == ARES_ETIMEOUT &&
           clock_now_ms() - query->attempt_began_ms < DNS_TIMEOUT_MS - TICK_MS;
}

static void replied(void *context, int status, int timeouts, unsigned char *bytes, int len)
{
    struct dns_query *query = context;
    const struct span reply = { (const char *)bytes, bytes ? (size_t)len : 0 };

    (void)timeouts;
    in_flight--;
    query->channel->in_flight--;
    if (status == ARES_EDESTRUCTION) {
        query->done(query, status, reply);
    } else if (status == ARES_SUCCESS || status == ARES_ENOTFOUND || status == ARES_ENODATA) {
        take_answer(query, status, reply);
    } else if (has_given_up_early(query, status)) {
        query->channel->is_retired = true;
        send_query(query);
    } else {
        take_failure(query, status);
    }
}

void dns_send(struct dns_query *query)
{
    if (!prober_settings.dns_servers && (resolv_conf_changed() || !server_list))
        use_servers(resolv_conf_servers());
    query->failures = 0;
    query->transport = DNS_OVER_UDP;
    if (server_count > 0)
        begin_attempt(query, DNS_OVER_UDP);
    else
        query->done(query, ARES_ECONNREFUSED, (struct span){ 0 });
}

static void expire_queries(struct timer *timer)
{
    (void)timer;
    for (size_t i = 0; i < server_count; i++) {
        channel_pool_expire(&servers[i].udp);
        channel_pool_expire(&servers[i].tcp);
    }
}

/* Timeouts are checked at a fixed interval, since c-ares walks every query to find the time of the
 * next timeout. */
void dns_arm(void)
{
    if (in_flight == 0)
        return;
    if (!tick.event)
        timer_init(&tick, expire_queries);
    if (!timer_running(&tick))
        timer_start(&tick, TICK_MS);
}
