#include "probe/dns/resolv_conf.h"

#include <arpa/nameser.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "check/target.h"
#include "probe/dns/c_ares.h"

static int to_reader = -1, from_reader = -1;

static const char *read_servers(void)
{
    struct ares_addr_port_node *servers = NULL;
    struct buf list = { 0 };
    ares_channel channel;

    if (ares_init(&channel) != ARES_SUCCESS)
        return "";
    ares_get_servers_ports(channel, &servers);
    for (const struct ares_addr_port_node *node = servers; node; node = node->next) {
        const bool is_v4 = node->family == AF_INET;
        struct target server = { .addr.family = is_v4 ? FAMILY_IPV4 : FAMILY_IPV6,
                                 .port = node->udp_port ? node->udp_port : NS_DEFAULTPORT };

        memcpy(server.addr.bytes, &node->addr, is_v4 ? NS_INADDRSZ : NS_IN6ADDRSZ);
        if (list.len < PIPE_BUF / 2) /* so that one read gets all of the answer */
            buf_printf(&list, "%s%s", list.len > 0 ? "," : "", target_format(&server));
    }
    ares_free_data(servers);
    ares_destroy(channel);
    return buf_to_scratch(&list);
}

static _Noreturn void serve(int questions, int answers)
{
    const struct scratch_mark mark = scratch_mark();
    char question;

    prctl(PR_SET_NAME, "ep-resolv-conf");
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    while (read(questions, &question, 1) == 1) {
        const char *servers = read_servers();

        if (write(answers, servers, strlen(servers) + 1) == -1)
            break;
        scratch_release(mark);
    }
    _exit(EXIT_DONE);
}

void resolv_conf_start_reader(void)
{
    int questions[2], answers[2];
    pid_t pid;

    if (pipe2(questions, O_CLOEXEC) == -1 || pipe2(answers, O_CLOEXEC) == -1)
        diag_die(EXIT_TEMPORARY, "make a pipe: %s", strerror(errno));
    pid = fork();
    if (pid == -1)
        diag_die(EXIT_TEMPORARY, "start the reader of resolv.conf: %s", strerror(errno));
    close(questions[pid == 0 ? 1 : 0]);
    close(answers[pid == 0 ? 0 : 1]);
    if (pid == 0)
        serve(questions[0], answers[1]);
    to_reader = questions[1];
    from_reader = answers[0];
}

bool resolv_conf_changed(void)
{
    static struct stat known;
    struct stat now = { 0 };

    stat("/etc/resolv.conf", &now);
    if (now.st_ino == known.st_ino && now.st_size == known.st_size &&
        memcmp(&now.st_ctim, &known.st_ctim, sizeof now.st_ctim) == 0)
        return false;
    known = now;
    return true;
}

const char *resolv_conf_servers(void)
{
    char *servers = scratch_array(PIPE_BUF, 1);
    ssize_t got = write(to_reader, "?", 1);

    if (got == 1)
        while ((got = read(from_reader, servers, PIPE_BUF - 1)) == -1 && errno == EINTR)
            continue;
    if (got <= 0)
        diag_die(EXIT_TEMPORARY, "the process that reads /etc/resolv.conf has ended");
    return servers;
}
