#include "disconnect/conntrack.h"

#include <errno.h>
#include <ifaddrs.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack_tcp.h>

#include "base/buf.h"
#include "base/mem.h"

static struct nfct_handle *table;
static struct nfct_filter_dump *translated_only;

struct dump {
    flow_visitor *visit;
    struct ifaddrs *own_addresses;
};

static _Noreturn void fail(const char *action)
{
    if (errno == EPERM)
        diag_die(EXIT_CONFIG,
                 "cannot %s the connection table: that needs the capability NET_ADMIN; in a pod, "
                 "also hostNetwork and user 0",
                 action);
    diag_die(EXIT_TEMPORARY, "cannot %s the connection table: %s", action, strerror(errno));
}

static struct ip ip_from(int family, const void *bytes)
{
    struct ip ip = { .family = family == AF_INET ? FAMILY_IPV4 : FAMILY_IPV6 };

    memcpy(ip.bytes, bytes, family == AF_INET ? 4 : 16);
    return ip;
}

static bool is_own(const struct ifaddrs *own, const struct ip *ip)
{
    for (; own; own = own->ifa_next) {
        const int family = own->ifa_addr ? own->ifa_addr->sa_family : AF_UNSPEC;
        struct ip other;

        if (family == AF_INET)
            other = ip_from(family, &((const struct sockaddr_in *)own->ifa_addr)->sin_addr);
        else if (family == AF_INET6)
            other = ip_from(family, &((const struct sockaddr_in6 *)own->ifa_addr)->sin6_addr);
        else
            continue;
        if (memcmp(&other, ip, sizeof other) == 0)
            return true;
    }
    return false;
}

static struct ip_port address_in(const struct nf_conntrack *entry, enum nf_conntrack_attr ipv4,
                                 enum nf_conntrack_attr ipv6, enum nf_conntrack_attr port)
{
    const int family = nfct_get_attr_u8(entry, ATTR_L3PROTO);

    return ip_port_of(ip_from(family, nfct_get_attr(entry, family == AF_INET ? ipv4 : ipv6)),
                      ntohs(nfct_get_attr_u16(entry, port)));
}

static bool is_open_and_translated(const struct nf_conntrack *entry)
{
    const uint8_t state = nfct_get_attr_u8(entry, ATTR_TCP_STATE);

    return nfct_get_attr_u8(entry, ATTR_L4PROTO) == IPPROTO_TCP &&
           nfct_get_attr_u32(entry, ATTR_STATUS) & IPS_DST_NAT &&
           state != TCP_CONNTRACK_TIME_WAIT && state != TCP_CONNTRACK_CLOSE;
}

/* Leaves to_this_node false. */
static struct flow flow_of(const struct nf_conntrack *entry)
{
    const uint16_t zone = nfct_get_attr_u16(entry, ATTR_ZONE);
    const uint32_t id = nfct_get_attr_u32(entry, ATTR_ID);
    struct flow flow = {
        address_in(entry, ATTR_ORIG_IPV4_SRC, ATTR_ORIG_IPV6_SRC, ATTR_ORIG_PORT_SRC),
        address_in(entry, ATTR_ORIG_IPV4_DST, ATTR_ORIG_IPV6_DST, ATTR_ORIG_PORT_DST),
        address_in(entry, ATTR_REPL_IPV4_SRC, ATTR_REPL_IPV6_SRC, ATTR_REPL_PORT_SRC),
        address_in(entry, ATTR_REPL_IPV4_DST, ATTR_REPL_IPV6_DST, ATTR_REPL_PORT_DST),
    };

    memcpy(flow.zone, &zone, sizeof zone);
    memcpy(flow.id, &id, sizeof id);
    return flow;
}

static int visit_entry(enum nf_conntrack_msg_type type, struct nf_conntrack *entry, void *context)
{
    const struct dump *dump = context;
    struct flow flow;

    (void)type;
    if (!is_open_and_translated(entry))
        return NFCT_CB_CONTINUE;
    flow = flow_of(entry);
    flow.to_this_node = is_own(dump->own_addresses, &flow.frontend.ip);
    dump->visit(&flow);
    return NFCT_CB_CONTINUE;
}

void conntrack_each(flow_visitor *visit)
{
    struct dump dump = { visit };

    if (getifaddrs(&dump.own_addresses) == -1)
        diag_die(EXIT_TEMPORARY, "cannot list this node's addresses: %s", strerror(errno));
    if (nfct_callback_register(table, NFCT_T_ALL, visit_entry, &dump) == -1 ||
        nfct_query(table, NFCT_Q_DUMP_FILTER, translated_only) == -1)
        fail("read");
    nfct_callback_unregister(table);
    freeifaddrs(dump.own_addresses);
}

/* Asks about the entry that has this end's addresses, in either of its directions. Returns 0 or an
 * errno. A deletion names the entry's id too, so that it cannot hit a later connection. */
static int query(enum nf_conntrack_query what, const struct flow *flow, enum side side)
{
    const struct tuple tuple = flow_sent_by(flow, side);
    const bool is_ipv4 = tuple.from.ip.family == FAMILY_IPV4;
    struct nf_conntrack *key = nfct_new();
    uint32_t from[4], to[4], id;
    uint16_t zone;
    int error;

    if (!key)
        mem_exhausted();
    memcpy(from, tuple.from.ip.bytes, sizeof from);
    memcpy(to, tuple.to.ip.bytes, sizeof to);
    memcpy(&zone, flow->zone, sizeof zone);
    memcpy(&id, flow->id, sizeof id);
    nfct_set_attr_u8(key, ATTR_L3PROTO, is_ipv4 ? AF_INET : AF_INET6);
    nfct_set_attr(key, is_ipv4 ? ATTR_IPV4_SRC : ATTR_IPV6_SRC, from);
    nfct_set_attr(key, is_ipv4 ? ATTR_IPV4_DST : ATTR_IPV6_DST, to);
    nfct_set_attr_u8(key, ATTR_L4PROTO, IPPROTO_TCP);
    nfct_set_attr_u16(key, ATTR_PORT_SRC, htons(ip_port_number(&tuple.from)));
    nfct_set_attr_u16(key, ATTR_PORT_DST, htons(ip_port_number(&tuple.to)));
    if (zone)
        nfct_set_attr_u16(key, ATTR_ZONE, zone);
    if (what == NFCT_Q_DESTROY)
        nfct_set_attr_u32(key, ATTR_ID, id);
    error = nfct_query(table, what, key) == -1 ? errno : 0;
    nfct_destroy(key);
    return error;
}

struct search {
    const struct flow *flow;
    enum entry_state state;
};

static int judge_entry(enum nf_conntrack_msg_type type, struct nf_conntrack *entry, void *context)
{
    struct search *search = context;
    const struct flow found = flow_of(entry);

    (void)type;
    if (memcmp(&found, search->flow, offsetof(struct flow, to_this_node)) != 0)
        search->state = ENTRY_OTHER;
    else if (!is_open_and_translated(entry))
        search->state = ENTRY_NONE;
    else if (nfct_get_attr_u32(entry, ATTR_STATUS) & IPS_OFFLOAD)
        search->state = ENTRY_OFFLOADED;
    else if (nfct_get_attr_u8(entry, ATTR_TCP_STATE) == TCP_CONNTRACK_SYN_SENT)
        search->state = ENTRY_OPENING;
    else
        search->state = ENTRY_OPEN;
    return NFCT_CB_CONTINUE;
}

enum entry_state conntrack_find(const struct flow *flow, enum side side)
{
    struct search search = { flow, ENTRY_NONE };

    if (nfct_callback_register(table, NFCT_T_ALL, judge_entry, &search) == -1)
        fail("read");
    errno = query(NFCT_Q_GET, flow, side);
    if (errno != 0 && errno != ENOENT)
        fail("read");
    nfct_callback_unregister(table);
    return search.state;
}

bool conntrack_delete(const struct flow *flow)
{
    errno = query(NFCT_Q_DESTROY, flow, SIDE_CLIENT);
    if (errno != 0 && errno != ENOENT && errno != EBUSY)
        fail("change");
    return errno != EBUSY;
}

static void ignore(const struct flow *flow)
{
    (void)flow;
}

void conntrack_open(void)
{
    table = nfct_open(CONNTRACK, 0);
    translated_only = nfct_filter_dump_create();
    if (!table || !translated_only)
        fail("open");
    /* This only saves work: a kernel before 5.15 ignores it. */
    nfct_filter_dump_set_attr(translated_only, NFCT_FILTER_DUMP_STATUS,
                              &(struct nfct_filter_dump_mark){ IPS_DST_NAT, IPS_DST_NAT });
    conntrack_each(ignore);
}
