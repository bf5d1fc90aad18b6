#include "probe/dns.h"

#include <ares.h>
#include <arpa/nameser.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "check/messages.h"
#include "check/target.h"
#include "stage/loop.h"

#define RESOLV_CONF "/etc/resolv.conf"

enum { TIMEOUT_MS = 2000, TRIES = 2, TICK_MS = 100 };

struct socket_watch {
    UT_hash_handle hh;
    int fd;
    struct event *event;
};

/* TCP has a channel of its own, so that its failure can be told from that of UDP. */
struct channel {
    ares_channel ares; /* NULL while closed */
    struct socket_watch *sockets;
};

static struct channel udp, tcp;
static struct stat resolv_conf; /* as it was when the channels were opened */
static struct timer tick;
static size_t in_flight;

void dns_check_options(void)
{
    const char *servers = prober_settings.dns_servers;
    const struct target_list list = targets_parse(servers ? servers : "");
    bool ok = list.bad_count == 0;

    for (size_t i = 0; i < list.count; i++)
        ok = ok && !list.items[i].name;
    if (!ok)
        diag_die(EXIT_CONFIG, "--dns-server: \"%s\" is not a list of addresses", servers);
}

static void socket_ready(evutil_socket_t fd, short what, void *context)
{
    const struct channel *channel = context;

    ares_process_fd(channel->ares, what & EV_READ ? fd : ARES_SOCKET_BAD,
                    what & EV_WRITE ? fd : ARES_SOCKET_BAD);
}

static void watch_socket(void *context, ares_socket_t fd, int readable, int writable)
{
    struct channel *channel = context;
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

static int open_channel(struct channel *channel)
{
    const struct target_list list =
        targets_parse(prober_settings.dns_servers ? prober_settings.dns_servers : "");
    struct ares_options options = { .flags = channel == &tcp ? ARES_FLAG_USEVC : ARES_FLAG_IGNTC,
                                    .timeout = TIMEOUT_MS,
                                    .tries = TRIES,
                                    .sock_state_cb = watch_socket,
                                    .sock_state_cb_data = channel };
    struct buf servers = { 0 };
    int given = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB |
                ARES_OPT_NOROTATE,
        status;

#ifdef ARES_OPT_QUERY_CACHE
    given |= ARES_OPT_QUERY_CACHE; /* with a time to live of 0, which turns it off */
#endif
    status = ares_init_options(&channel->ares, &options, given);
    if (status != ARES_SUCCESS || list.count == 0)
        return status;
    for (size_t i = 0; i < list.count; i++) {
        struct target server = list.items[i];

        server.port = server.port ? server.port : NS_DEFAULTPORT;
        buf_printf(&servers, "%s%s", i > 0 ? "," : "", target_format(&server));
    }
    return ares_set_servers_ports_csv(channel->ares, buf_to_scratch(&servers));
}

static void replied(void *context, int status, int timeouts, unsigned char *bytes, int len);

static void send_on(struct channel *channel, struct dns_query *query)
{
    const int status = channel->ares ? ARES_SUCCESS : open_channel(channel);

    if (status != ARES_SUCCESS) {
        query->done(query, status, (struct span){ 0 });
        return;
    }
    in_flight++;
    ares_query(channel->ares, query->name, ns_c_in, query->type, replied, query);
}

static void replied(void *context, int status, int timeouts, unsigned char *bytes, int len)
{
    struct dns_query *query = context;
    const bool truncated = bytes && len >= NS_HFIXEDSZ && bytes[2] & 0x02;

    (void)timeouts;
    in_flight--;
    if (truncated && !query->over_tcp) {
        query->over_tcp = true;
        send_on(&tcp, query);
    } else {
        query->done(query, status, (struct span){ (const char *)bytes, bytes ? (size_t)len : 0 });
    }
}

/* c-ares reads the file only when a channel is opened. Queries in flight end as ARES_EDESTRUCTION.
 */
static void reopen_if_servers_changed(void)
{
    struct channel *const channels[] = { &udp, &tcp };
    struct stat now = { 0 };

    if (prober_settings.dns_servers)
        return;
    stat(RESOLV_CONF, &now);
    if (now.st_ino == resolv_conf.st_ino && now.st_size == resolv_conf.st_size &&
        memcmp(&now.st_ctim, &resolv_conf.st_ctim, sizeof now.st_ctim) == 0)
        return;
    resolv_conf = now;
    for (size_t i = 0; i < COUNT_OF(channels); i++) {
        if (channels[i]->ares)
            ares_destroy(channels[i]->ares);
        channels[i]->ares = NULL;
    }
}

void dns_send(struct dns_query *query)
{
    reopen_if_servers_changed();
    query->over_tcp = false;
    send_on(&udp, query);
}

static void expire_queries(struct timer *timer)
{
    (void)timer;
    if (udp.ares)
        ares_process_fd(udp.ares, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    if (tcp.ares)
        ares_process_fd(tcp.ares, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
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
