#include "probe/dns/dns.h"

#include <ares.h>
#include <arpa/nameser.h>

#include "base/hash.h"
#include "check/messages.h"
#include "check/target.h"
#include "probe/dns/resolv_conf.h"
#include "stage/loop.h"

enum {
    TIMEOUT_MS = 2000,
    TRIES = 2,
    TICK_MS = 100,
    UDP_CHANNELS = 32,
    QUERIES_A_CHANNEL = 64, /* whose answers fit in the smallest usual socket buffer */
    SOCKET_BYTES = 1 << 20, /* or as much as the kernel grants */
};

struct socket_watch {
    UT_hash_handle hh;
    int fd;
    struct event *event;
};

struct dns_channel {
    ares_channel ares; /* NULL while closed */
    struct socket_watch *sockets;
    size_t in_flight;
};

/* A server may answer all its backlog at once, which one socket could not hold. So queries are
 * spread over channels, each with its own sockets. The last is for TCP, so that its failure can be
 * told from that of UDP. */
static struct dns_channel channels[UDP_CHANNELS + 1];
static struct dns_channel *const tcp = &channels[UDP_CHANNELS];
static char *servers; /* as c-ares takes them */
static struct timer tick;
static size_t in_flight;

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
        servers = xstrdup(buf_to_scratch(&text));
    } else {
        prober_settings.dns_servers = NULL;
        resolv_conf_start_reader();
    }
}

static void socket_ready(evutil_socket_t fd, short what, void *context)
{
    const struct dns_channel *channel = context;

    ares_process_fd(channel->ares, what & EV_READ ? fd : ARES_SOCKET_BAD,
                    what & EV_WRITE ? fd : ARES_SOCKET_BAD);
}

static void watch_socket(void *context, ares_socket_t fd, int readable, int writable)
{
    struct dns_channel *channel = context;
    struct socket_watch *watch;

    HASH_FIND_INT(channel->sockets, &fd, watch);
    if (watch) {
        HASH_DEL(channel->sockets, watch);
        event_free(watch->event);
        free(watch);
    }
    if (!readable && !writable)
        return;
    watch = xcalloc(1, sizeof *watch);
    watch->fd = fd;
    watch->event = event_new(
        loop_base(), fd, (short)(EV_PERSIST | (readable ? EV_READ : 0) | (writable ? EV_WRITE : 0)),
        socket_ready, channel);
    if (!watch->event || event_add(watch->event, NULL) == -1)
        mem_exhausted();
    HASH_ADD_INT(channel->sockets, fd, watch);
}

static int open_channel(struct dns_channel *channel)
{
    struct ares_options options = { .flags = channel == tcp ? ARES_FLAG_USEVC : ARES_FLAG_IGNTC,
                                    .timeout = TIMEOUT_MS,
                                    .tries = TRIES,
                                    .socket_receive_buffer_size = SOCKET_BYTES,
                                    .sock_state_cb = watch_socket,
                                    .sock_state_cb_data = channel };
    int given = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB |
                ARES_OPT_NOROTATE | ARES_OPT_SOCK_RCVBUF,
        status;

#ifdef ARES_OPT_QUERY_CACHE
    given |= ARES_OPT_QUERY_CACHE; /* with a time to live of 0, which turns it off */
#endif
    status = ares_init_options(&channel->ares, &options, given);
    return status == ARES_SUCCESS ? ares_set_servers_ports_csv(channel->ares, servers) : status;
}

static void replied(void *context, int status, int timeouts, unsigned char *bytes, int len);

static void send_on(struct dns_channel *channel, struct dns_query *query)
{
    const int status = channel->ares ? ARES_SUCCESS : open_channel(channel);

    if (status != ARES_SUCCESS) {
        query->done(query, status, (struct span){ 0 });
        return;
    }
    in_flight++;
    channel->in_flight++;
    query->channel = channel;
    ares_query(channel->ares, query->name, ns_c_in, query->type, replied, query);
}

static void replied(void *context, int status, int timeouts, unsigned char *bytes, int len)
{
    struct dns_query *query = context;
    const bool truncated = bytes && len >= NS_HFIXEDSZ && bytes[2] & 0x02;

    (void)timeouts;
    in_flight--;
    query->channel->in_flight--;
    if (truncated && !query->over_tcp) {
        query->over_tcp = true;
        send_on(tcp, query);
    } else {
        query->done(query, status, (struct span){ (const char *)bytes, bytes ? (size_t)len : 0 });
    }
}

/* Queries in flight end as ARES_EDESTRUCTION. */
static void follow_resolv_conf(void)
{
    if (prober_settings.dns_servers || !(resolv_conf_changed() || !servers) ||
        !text_replace(&servers, resolv_conf_servers()))
        return;
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        if (channels[i].ares)
            ares_destroy(channels[i].ares);
        channels[i].ares = NULL;
    }
}

/* The first that has room, or else the least busy. */
static struct dns_channel *pick_udp_channel(void)
{
    struct dns_channel *best = channels;

    for (size_t i = 1; i < UDP_CHANNELS && best->in_flight >= QUERIES_A_CHANNEL; i++)
        if (channels[i].in_flight < best->in_flight)
            best = &channels[i];
    return best;
}

void dns_send(struct dns_query *query)
{
    follow_resolv_conf();
    query->over_tcp = false;
    send_on(pick_udp_channel(), query);
}

static void expire_queries(struct timer *timer)
{
    (void)timer;
    for (size_t i = 0; i < COUNT_OF(channels); i++)
        if (channels[i].in_flight > 0)
            ares_process_fd(channels[i].ares, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
}

/* A steady tick, since asking c-ares for its next timeout walks every query. */
void dns_arm(void)
{
    if (in_flight == 0)
        return;
    if (!tick.event)
        timer_init(&tick, expire_queries);
    if (!timer_running(&tick))
        timer_start(&tick, TICK_MS);
}
