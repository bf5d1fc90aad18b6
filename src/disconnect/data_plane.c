#include "disconnect/data_plane.h"

#include <net/if.h>
#include <netinet/in.h>
#include <unistd.h>

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include "base/buf.h"
#include "base/mem.h"
#include "disconnect/netfilter.h"

/* These data planes keep tables of their own. Each is known by an interface that it makes. */
static const struct {
    const char *interface, *why;
} other_planes[] = {
    { "kube-ipvs0", "kube-proxy is in IPVS mode" },
    { "cilium_host", "Cilium balances Services in eBPF" },
    { "bpfin.cali", "Calico balances Services in eBPF" },
};

static bool has_chain(struct mnl_socket *socket, int family, const char *table, const char *chain)
{
    struct nlmsghdr *request = netfilter_request(NFNL_SUBSYS_NFTABLES, NFT_MSG_GETCHAIN, family, 0);

    mnl_attr_put_strz(request, NFTA_CHAIN_TABLE, table);
    mnl_attr_put_strz(request, NFTA_CHAIN_NAME, chain);
    return netfilter_ask(socket, request);
}

/* The legacy iptables can only be read whole, and may be huge. So a node that has a nat table there
 * gets the benefit of the doubt, as does one whose list of tables only root may read. */
static bool may_have_legacy_nat(const char *path)
{
    struct buf names = { 0 };
    struct error err;
    const bool may_have = buf_read_file(&names, path, 4096, &err)
                              ? strstr(buf_span(&names).p, "nat\n") != NULL
                              : access(path, F_OK) == 0;

    buf_free(&names);
    return may_have;
}

static bool has_proxy_rules(void)
{
    static const int families[] = { NFPROTO_IPV4, NFPROTO_IPV6 };
    struct mnl_socket *socket = netfilter_open();
    bool found = false;

    for (size_t i = 0; i < COUNT_OF(families) && !found; i++)
        found = has_chain(socket, families[i], "kube-proxy", "services") ||
                has_chain(socket, families[i], "nat", "KUBE-SERVICES");
    mnl_socket_close(socket);
    return found || may_have_legacy_nat("/proc/net/ip_tables_names") ||
           may_have_legacy_nat("/proc/net/ip6_tables_names");
}

const char *data_plane_why_uncovered(void)
{
    for (size_t i = 0; i < COUNT_OF(other_planes); i++)
        if (if_nametoindex(other_planes[i].interface) != 0)
            return other_planes[i].why;
    return has_proxy_rules() ? NULL : "kube-proxy has no rules in nftables or iptables";
}
