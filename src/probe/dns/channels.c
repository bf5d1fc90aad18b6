#include "probe/dns/channels.h"

#include "base/hash.h"
#include "stage/loop.h"

enum {
    QUERIES_A_CHANNEL = 64, /* whose answers fit in the smallest usual socket buffer */
    SOCKET_BYTES = 1 << 20, /* or as much as the kernel grants */
    DATAGRAM_BYTES = 1232,  /* offered by EDNS: the most that IPv6 never has to fragment */
};

#ifndef ARES_OPT_QUERY_CACHE
#define ARES_OPT_QUERY_CACHE (1 << 21)
#endif

struct socket_watch {
    UT_hash_handle hh;
    int fd;
    struct event *event;
};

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

/* The library may be newer than its header was. It then reads the cache's time to live from beyond
 * the end of this header's struct, and must find 0 there, which turns the cache off. */
static int open_channel(const struct channel_pool *pool, struct dns_channel *channel)
{
    struct {
        struct ares_options options;
        char newer_members[256];
    } all;
    struct ares_options *options = memset(&all, 0, sizeof all);
    int status;

    options->flags = pool->uses_tcp ? ARES_FLAG_USEVC : ARES_FLAG_IGNTC | ARES_FLAG_EDNS;
    options->ednspsz = DATAGRAM_BYTES;
    options->timeout = DNS_TIMEOUT_MS;
    options->tries = 1;
    options->socket_receive_buffer_size = SOCKET_BYTES;
    options->sock_state_cb = watch_socket;
    options->sock_state_cb_data = channel;
    status =
        ares_init_options(&channel->ares, options,
                          ARES_OPT_FLAGS | ARES_OPT_EDNSPSZ | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES |
                              ARES_OPT_SOCK_RCVBUF | ARES_OPT_SOCK_STATE_CB | ARES_OPT_QUERY_CACHE);
    return status == ARES_SUCCESS ? ares_set_servers_ports_csv(channel->ares, pool->server)
                                  : status;
}

static void close_channel(struct dns_channel *channel)
{
    if (channel->ares)
        ares_destroy(channel->ares);
    *channel = (struct dns_channel){ 0 };
}

static size_t load_of(const struct dns_channel *channel)
{
    return channel->in_flight + (channel->is_retired ? QUERIES_A_CHANNEL : 0);
}

/* Picks the first channel that has room, or else the least busy one. */
int channel_pool_pick(struct channel_pool *pool, struct dns_channel **channel)
{
    struct dns_channel *best = pool->channels;

    for (size_t i = 1; i < CHANNELS_A_POOL && load_of(best) >= QUERIES_A_CHANNEL; i++)
        if (load_of(&pool->channels[i]) < load_of(best))
            best = &pool->channels[i];
    *channel = best;
    return best->ares ? ARES_SUCCESS : open_channel(pool, best);
}

void channel_pool_expire(struct channel_pool *pool)
{
    for (struct dns_channel *one = pool->channels; one < pool->channels + CHANNELS_A_POOL; one++) {
        if (one->in_flight > 0)
            ares_process_fd(one->ares, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
        if (one->is_retired && one->in_flight == 0)
            close_channel(one);
    }
}

void channel_pool_close(struct channel_pool *pool)
{
    for (size_t i = 0; i < CHANNELS_A_POOL; i++)
        close_channel(&pool->channels[i]);
}
