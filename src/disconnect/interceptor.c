#include "disconnect/interceptor.h"

#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <nftables/libnftables.h>
#include <stdio.h>

#include "base/mem.h"
#include "disconnect/closer.h"
#include "disconnect/netfilter.h"
#include "stage/loop.h"

enum {
    /* A log group has one listener, so the first free one also gives the table a name that no other
     * running ep-disconnect has. */
    FIRST_GROUP = 25968,
    GROUPS = 16,
    MESSAGE_BYTES = 8192,
    MESSAGES_PER_TURN = 4096,
    /* An element of a set outlasts any round. It expires so that no connection stays intercepted
     * if this process hangs. */
    ELEMENT_TIMEOUT_MS = 2 * CLOSER_ROUND_MS,
};

/* A SYN belongs to a later connection, and passes. The chains run before connection tracking. */
#define TABLE_BODY                                                                                 \
    "set ip_ends { type ipv4_addr . inet_service . ipv4_addr . inet_service; timeout %dms; }\n"    \
    "set ip6_ends { type ipv6_addr . inet_service . ipv6_addr . inet_service; timeout %dms; }\n"   \
    "chain intercept {\n"                                                                          \
    "  log group %d snaplen %d queue-threshold 1\n"                                                \
    "  tcp flags & syn == 0 drop\n"                                                                \
    "}\n"                                                                                          \
    "chain incoming {\n"                                                                           \
    "  type filter hook prerouting priority -310\n"                                                \
    "  ip saddr . tcp sport . ip daddr . tcp dport @ip_ends goto intercept\n"                      \
    "  ip6 saddr . tcp sport . ip6 daddr . tcp dport @ip6_ends goto intercept\n"                   \
    "}\n"                                                                                          \
    "chain outgoing {\n"                                                                           \
    "  type filter hook output priority -310\n"                                                    \
    "  ip saddr . tcp sport . ip daddr . tcp dport @ip_ends goto intercept\n"                      \
    "  ip6 saddr . tcp sport . ip6 daddr . tcp dport @ip6_ends goto intercept\n"                   \
    "  ip daddr . tcp dport . ip saddr . tcp sport @ip_ends notrack\n"                             \
    "  ip6 daddr . tcp dport . ip6 saddr . tcp sport @ip6_ends notrack\n"                          \
    "}\n"

static struct nft_ctx *nft;
static struct mnl_socket *log_socket;
static struct event *log_event;
static void (*listener)(const struct segment *segment);
static char table[32];
static bool has_table;
static struct buf to_add[FAMILY_COUNT], to_delete[FAMILY_COUNT]; /* lists of elements */

/* NULL, or the first line of nftables' complaint, in scratch. */
static const char *run(const char *commands)
{
    const bool failed = nft_run_cmd_from_buffer(nft, commands) != 0;
    const char *complaint = nft_ctx_get_error_buffer(nft);

    return failed ? scratch_copy(complaint, strcspn(complaint, "\n")) : NULL;
}

static int take_packet(const struct nlmsghdr *message, void *context)
{
    const struct nlattr *attribute;
    struct segment segment;

    (void)context;
    mnl_attr_for_each(attribute, message, sizeof(struct nfgenmsg))
        if (mnl_attr_get_type(attribute) == NFULA_PAYLOAD &&
            segment_read(mnl_attr_get_payload(attribute), mnl_attr_get_payload_len(attribute),
                         &segment))
            listener(&segment);
    return MNL_CB_OK;
}

/* A packet that a full socket has lost counts as silence, so its sender is probed again. */
static void log_ready(evutil_socket_t fd, short what, void *context)
{
    void *message = scratch_alloc(MESSAGE_BYTES);

    (void)fd, (void)what, (void)context;
    for (int i = 0; i < MESSAGES_PER_TURN; i++) {
        const ssize_t len = mnl_socket_recvfrom(log_socket, message, MESSAGE_BYTES);

        if (len == -1 && errno == EAGAIN)
            return;
        if (len == -1 && errno != ENOBUFS && errno != ENOSPC && errno != EINTR)
            diag_die(EXIT_TEMPORARY, "cannot read intercepted packets: %s", strerror(errno));
        if (len > 0)
            mnl_cb_run(message, (size_t)len, 0, 0, take_packet, NULL);
    }
}

static bool bind_group(int group)
{
    struct nlmsghdr *request =
        netfilter_request(NFNL_SUBSYS_ULOG, NFULNL_MSG_CONFIG, AF_UNSPEC, (uint16_t)group);
    const struct nfulnl_msg_config_cmd command = { NFULNL_CFG_CMD_BIND };

    mnl_attr_put(request, NFULA_CFG_CMD, sizeof command, &command);
    return netfilter_ask(log_socket, request);
}

/* Returns the log group, or 0 with errno set. */
static int listen_to_log(void)
{
    const int bytes = 4 << 20;
    int group = FIRST_GROUP, fd;

    if (!log_socket)
        log_socket = netfilter_open();
    while (!bind_group(group))
        if (++group == FIRST_GROUP + GROUPS)
            return 0;
    fd = mnl_socket_get_fd(log_socket);
    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof bytes) == -1)
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
    log_event = event_new(loop_base(), fd, EV_READ | EV_PERSIST, log_ready, NULL);
    if (!log_event || event_add(log_event, NULL) == -1)
        mem_exhausted();
    return group;
}

/* Replaces any table that a killed process has left. */
static const char *make_table(int group, const char *flags)
{
    return run(scratch_printf("add table inet %s\ndelete table inet %s\n"
                              "table inet %s {\n%s\n" TABLE_BODY "}\n",
                              table, table, table, flags, ELEMENT_TIMEOUT_MS, ELEMENT_TIMEOUT_MS,
                              group, SEGMENT_HEADER_BYTES));
}

static void delete_table(void)
{
    run(scratch_printf("delete table inet %s", table));
}

/* From Linux 5.12 the kernel deletes an owned table when its process ends, however that happens. */
const char *interceptor_open(void (*hear)(const struct segment *segment))
{
    static int group;
    const char *complaint;

    if (has_table)
        return NULL;
    if (!group && !(group = listen_to_log()))
        return scratch_printf("netfilter's log (nfnetlink_log) cannot be used: %s",
                              strerror(errno));
    listener = hear;
    snprintf(table, sizeof table, "endpipe-disconnect-%d", group - FIRST_GROUP);
    if (!nft)
        nft = nft_ctx_new(NFT_CTX_DEFAULT);
    if (!nft || nft_ctx_buffer_output(nft) != 0 || nft_ctx_buffer_error(nft) != 0)
        mem_exhausted();
    if (make_table(group, "flags owner")) {
        if ((complaint = make_table(group, "")))
            return scratch_printf("nftables refuses endpipe's table: %s", complaint);
        atexit(delete_table);
    }
    has_table = true;
    return NULL;
}

const char *interceptor_table(void)
{
    return has_table ? table : NULL;
}

void interceptor_set(const struct tuple *tuple, bool on)
{
    struct buf *list = &(on ? to_add : to_delete)[tuple->from.ip.family];

    buf_printf(list, "%s . %u . %s . %u,", ip_format(&tuple->from.ip).text,
               ip_port_number(&tuple->from), ip_format(&tuple->to.ip).text,
               ip_port_number(&tuple->to));
}

static void put_command(struct buf *out, const char *verb, enum family family,
                        const struct buf *list)
{
    if (list->len > 0)
        buf_printf(out, "%s element inet %s %s_ends { %s }\n", verb, table,
                   family == FAMILY_IPV4 ? "ip" : "ip6", list->p);
}

/* Deleting an element that has expired would fail the whole change, so each is added first. */
void interceptor_commit(void)
{
    struct buf commands = { 0 };
    const char *complaint;

    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        put_command(&commands, "add", family, &to_delete[family]);
        put_command(&commands, "delete", family, &to_delete[family]);
        put_command(&commands, "add", family, &to_add[family]);
        buf_free(&to_delete[family]);
        buf_free(&to_add[family]);
    }
    if (commands.len > 0 && (complaint = run(buf_to_scratch(&commands))))
        diag_die(EXIT_TEMPORARY, "cannot change the nftables table %s: %s", table, complaint);
}
