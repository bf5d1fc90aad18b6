#include "disconnect/netfilter.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <string.h>

#include "base/mem.h"

enum { REQUEST_BYTES = 256, REPLY_BYTES = 8192 };

struct mnl_socket *netfilter_open(void)
{
    struct mnl_socket *socket = mnl_socket_open2(NETLINK_NETFILTER, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (!socket || mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) == -1)
        diag_die(EXIT_TEMPORARY, "cannot open a netlink socket: %s", strerror(errno));
    return socket;
}

struct nlmsghdr *netfilter_request(int subsystem, int type, int family, uint16_t resource)
{
    struct nlmsghdr *request = mnl_nlmsg_put_header(scratch_array(1, REQUEST_BYTES));
    struct nfgenmsg *header = mnl_nlmsg_put_extra_header(request, sizeof *header);

    request->nlmsg_type = (uint16_t)(subsystem << 8 | type);
    request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
    *header = (struct nfgenmsg){ (uint8_t)family, NFNETLINK_V0, htons(resource) };
    return request;
}

/* The kernel has answered by the time that the request has been sent. */
bool netfilter_ask(struct mnl_socket *socket, const struct nlmsghdr *request)
{
    void *reply = scratch_alloc(REPLY_BYTES);
    int step =
        mnl_socket_sendto(socket, request, request->nlmsg_len) == -1 ? MNL_CB_ERROR : MNL_CB_OK;

    while (step == MNL_CB_OK) {
        const ssize_t len = mnl_socket_recvfrom(socket, reply, REPLY_BYTES);

        step = len == -1 ? MNL_CB_ERROR : mnl_cb_run(reply, (size_t)len, 0, 0, NULL, NULL);
    }
    return step == MNL_CB_STOP;
}
