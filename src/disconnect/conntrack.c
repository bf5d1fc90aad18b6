#include "disconnect/conntrack.h"

#include <errno.h>
#include <ifaddrs.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack_tcp.h>

#include "base/buf.h"
#include "base/mem.h"

/* A socket that is in the middle of a dump can take no other request. */
static struct nfct_handle *dumper, *deleter;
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

static int visit_entry(enum nf_conntrack_msg_type type, struct nf_conntrack *entry, void *context)
{
    const struct dump *dump = context;
    struct flow flow;

    (void)type;
    if (!is_open_and_translated(entry))
        return NFCT_CB_CONTINUE;
    flow.client = address_in(entry, ATTR_ORIG_IPV4_SRC, ATTR_ORIG_IPV6_SRC, ATTR_ORIG_PORT_SRC);
    flow.frontend = address_in(entry, ATTR_ORIG_IPV4_DST, ATTR_ORIG_IPV6_DST, ATTR_ORIG_PORT_DST);
    flow.backend = address_in(entry, ATTR_REPL_IPV4_SRC, ATTR_REPL_IPV6_SRC, ATTR_REPL_PORT_SRC);
    flow.to_this_node = is_own(dump->own_addresses, &flow.frontend.ip);
    dump->visit(&flow, entry);
    return NFCT_CB_CONTINUE;
}

void conntrack_each(flow_visitor *visit)
{
    struct dump dump = { visit };

    if (getifaddrs(&dump.own_addresses) == -1)
        diag_die(EXIT_TEMPORARY, "cannot list this node's addresses: %s", strerror(errno));
    if (nfct_callback_register(dumper, NFCT_T_ALL, visit_entry, &dump) == -1 ||
        nfct_query(dumper, NFCT_Q_DUMP_FILTER, translated_only) == -1)
        fail("read");
    nfct_callback_unregister(dumper);
    freeifaddrs(dump.own_addresses);
}

bool conntrack_delete(const struct nf_conntrack *entry)
{
    if (nfct_query(deleter, NFCT_Q_DESTROY, entry) == 0)
        return true;
    if (errno != ENOENT)
        fail("change");
    return false;
}

static void ignore(const struct flow *flow, const struct nf_conntrack *entry)
{
    (void)flow, (void)entry;
}

void conntrack_open(void)
{
    dumper = nfct_open(CONNTRACK, 0);
    deleter = nfct_open(CONNTRACK, 0);
    translated_only = nfct_filter_dump_create();
    if (!dumper || !deleter || !translated_only)
        fail("open");
    /* This only saves work: a kernel before 5.15 ignores it. */
    nfct_filter_dump_set_attr(translated_only, NFCT_FILTER_DUMP_STATUS,
                              &(struct nfct_filter_dump_mark){ IPS_DST_NAT, IPS_DST_NAT });
    conntrack_each(ignore);
}
