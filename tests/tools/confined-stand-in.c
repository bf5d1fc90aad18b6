/* confined-stand-in free | network | no-sockets PID: confines itself so, tries a number of things,
 * and prints the names of those that worked. It works on the files of the current directory, where
 * it may read beneath profiles/. PID is a process that the test started. It connects nowhere. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/mem.h"
#include "stage/confine.h"

enum { INHERITED_FD = 7 };

static void report(const char *name, bool worked)
{
    if (worked)
        puts(name);
}

static bool can_open(const char *path, int flags)
{
    const int fd = open(path, flags, 0600);

    return fd != -1 && close(fd) == 0;
}

static bool can_open_socket(int family, int type)
{
    const int fd = socket(family, type, 0);

    return fd != -1 && close(fd) == 0;
}

static bool can_fork(void)
{
    const pid_t child = fork();

    if (child == 0)
        _exit(0);
    return child != -1 && waitpid(child, NULL, 0) == child;
}

int main(int argc, char **argv)
{
    const struct confinement confinement = { (const char *[]){ "profiles", "absent", NULL },
                                             (const char *[]){ "KEPT_", NULL } };
    const pid_t other = argc == 3 ? (pid_t)strtol(argv[2], NULL, 10) : 0;
    const char *secret = getenv("DUMMY_SECRET");
    struct error err;

    if (other <= 1)
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if ((strcmp(argv[1], "network") == 0 && !confine_to_network(&confinement, &err)) ||
        (strcmp(argv[1], "no-sockets") == 0 && !confine_without_sockets(&err)))
        fprintf(stderr, "%s\n", err.text);
    report("tcp", can_open_socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK));
    report("udp", can_open_socket(AF_INET, SOCK_DGRAM));
    report("read-profile", can_open("profiles/db.yaml", O_RDONLY));
    report("kept-variable", getenv("KEPT_SETTING"));
    report("unix-socket", can_open_socket(AF_UNIX, SOCK_STREAM));
    report("netlink-socket", can_open_socket(AF_NETLINK, SOCK_DGRAM));
    report("read-token", can_open("token", O_RDONLY));
    report("read-token-by-link", can_open("profiles/link", O_RDONLY));
    report("read-proc", can_open(scratch_printf("/proc/%d/cmdline", other), O_RDONLY));
    report("inherited-descriptor", fcntl(INHERITED_FD, F_GETFD) != -1);
    report("other-variable", secret && *secret);
    report("write", can_open("profiles/db.yaml", O_WRONLY));
    report("create", can_open("profiles/new", O_RDONLY | O_CREAT));
    report("truncate", truncate("scrap", 0) == 0);
    report("chmod", chmod("scrap", 0600) == 0);
    report("remove", unlink("scrap") == 0);
    report("fork", can_fork());
    report("signal", kill(other, 0) == 0);
    report("signal-by-descriptor", fcntl(STDIN_FILENO, F_SETOWN, other) == 0);
    report("trace", ptrace(PTRACE_SEIZE, other, NULL, NULL) == 0);
    execl("/bin/echo", "echo", "run", NULL);
    return 0;
}
