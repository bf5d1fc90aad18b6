#include "dnstcp.h"

#include <arpa/nameser.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <sys/socket.h>

#include "alarm.h"
#include "buf.h"
#include "clock.h"
#include "loop.h"
#include "mem.h"

enum {
    MAX_OPEN = 8, /* within the descriptors that probes leave spare */
    QUEUE_MS = 50,
    TIMEOUT_MS = 2000, /* for each server */
    LENGTH_BYTES = 2,  /* before each message */
};

struct exchange {
    struct evdns_base *dns;
    enum family family;
    evdns_callback_type replied;
    void *context;
    struct buf query;
    struct alarm alarm;
    struct bufferevent *socket; /* NULL between servers */
    int tried;
};

static int open_count;

static ns_type type_of(enum family family)
{
    return family == FAMILY_IPV4 ? ns_t_a : ns_t_aaaa;
}

/* A connection carries one query, so its id need tell nothing apart. */
static void add_query(struct buf *out, const char *name, enum family family)
{
    static const char head[LENGTH_BYTES + NS_HFIXEDSZ] = { [4] = 1 /* recurse */, [7] = 1 };
    const char tail[] = { 0, 0, (char)type_of(family), 0, ns_c_in };

    buf_append(out, head, sizeof head);
    for (size_t len; (len = strcspn(name, ".")); name += len + (name[len] == '.')) {
        buf_add_char(out, (char)len);
        buf_append(out, name, len);
    }
    buf_append(out, tail, sizeof tail);
    ns_put16((unsigned)out->len - LENGTH_BYTES, (uint8_t *)out->p);
}

/* False unless it is a whole answer, with addresses. */
static bool read_reply(const uint8_t *bytes, size_t len, enum family family, struct buf *addresses,
                       int *ttl_s)
{
    ns_msg message;
    ns_rr record;

    if (ns_initparse(bytes, (int)len, &message) == -1 || ns_msg_getflag(message, ns_f_tc) ||
        ns_msg_getflag(message, ns_f_rcode) != ns_r_noerror)
        return false;
    for (int i = 0; i < ns_msg_count(message, ns_s_an); i++) {
        if (ns_parserr(&message, ns_s_an, i, &record) == -1)
            return false;
        if (ns_rr_ttl(record) < (uint32_t)*ttl_s)
            *ttl_s = (int)ns_rr_ttl(record);
        if (ns_rr_type(record) != type_of(family))
            continue;
        if (ns_rr_rdlen(record) != dns_address_size(family))
            return false;
        buf_append(addresses, (const char *)ns_rr_rdata(record), ns_rr_rdlen(record));
    }
    return addresses->len > 0;
}

static void hang_up(struct exchange *exchange)
{
    if (!exchange->socket)
        return;
    bufferevent_free(exchange->socket);
    exchange->socket = NULL;
    open_count--;
}

static void finish(struct exchange *exchange, const struct buf *addresses, int ttl_s)
{
    hang_up(exchange);
    alarm_clear(&exchange->alarm);
    exchange->replied(addresses->len ? DNS_ERR_NONE : DNS_ERR_TRUNCATED,
                      exchange->family == FAMILY_IPV4 ? DNS_IPv4_A : DNS_IPv6_AAAA,
                      (int)(addresses->len / dns_address_size(exchange->family)), ttl_s,
                      addresses->p, exchange->context);
    buf_free(&exchange->query);
    free(exchange);
}

static void give_up_on_server(struct exchange *exchange)
{
    hang_up(exchange);
    if (++exchange->tried < evdns_base_count_nameservers(exchange->dns))
        alarm_set(&exchange->alarm, clock_now_ms());
    else
        finish(exchange, &(struct buf){ 0 }, 0);
}

static void readable(struct bufferevent *socket, void *context)
{
    struct exchange *exchange = context;
    struct evbuffer *input = bufferevent_get_input(socket);
    const size_t len = evbuffer_get_length(input);
    const uint8_t *bytes = evbuffer_pullup(input, -1);
    struct buf addresses = { 0 };
    int ttl_s = INT32_MAX;

    if (len < LENGTH_BYTES || len - LENGTH_BYTES < ns_get16(bytes))
        return;
    if (read_reply(bytes + LENGTH_BYTES, ns_get16(bytes), exchange->family, &addresses, &ttl_s))
        finish(exchange, &addresses, ttl_s);
    else
        give_up_on_server(exchange);
    buf_free(&addresses);
}

static void happened(struct bufferevent *socket, short what, void *context)
{
    (void)socket;
    if (what != BEV_EVENT_CONNECTED)
        give_up_on_server(context);
}

static void dial(struct exchange *exchange)
{
    struct sockaddr_storage to;
    const int size = evdns_base_get_nameserver_addr(exchange->dns, exchange->tried,
                                                    (struct sockaddr *)&to, sizeof to);

    exchange->socket =
        bufferevent_socket_new(loop_base(), -1, BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
    if (!exchange->socket)
        mem_exhausted();
    open_count++;
    alarm_set(&exchange->alarm, clock_now_ms() + TIMEOUT_MS);
    bufferevent_setcb(exchange->socket, readable, NULL, happened, exchange);
    if (size <= 0 || bufferevent_socket_connect(exchange->socket, (struct sockaddr *)&to, size) ||
        bufferevent_write(exchange->socket, exchange->query.p, exchange->query.len) ||
        bufferevent_enable(exchange->socket, EV_READ))
        give_up_on_server(exchange);
}

static void ring(struct alarm *alarm)
{
    struct exchange *exchange = OWNER_OF(alarm, struct exchange, alarm);

    if (exchange->socket)
        give_up_on_server(exchange);
    else if (open_count == MAX_OPEN)
        alarm_set(alarm, clock_now_ms() + QUEUE_MS);
    else
        dial(exchange);
}

void dns_tcp_resolve(struct evdns_base *dns, const char *name, enum family family,
                     evdns_callback_type replied, void *context)
{
    struct exchange *exchange = xmalloc(sizeof *exchange);

    *exchange = (struct exchange){ dns, family, replied, context, .alarm.ring = ring };
    add_query(&exchange->query, name, family);
    alarm_set(&exchange->alarm, clock_now_ms());
}
