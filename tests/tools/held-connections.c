/* Holds TCP connections open, and prints a line for what happens to each: "open", "answered",
 * "reset" or "closed", and then the port of its client. It ends after ten minutes.
 *
 *   held-connections serve ADDRESS PORT          echoes what it is sent
 *   held-connections idle ADDRESS PORT COUNT     sends one byte on each at the start, and at
 * SIGUSR1 held-connections flood ADDRESS PORT COUNT    sends without a pause
 */
#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/mem.h"

enum { MAX_FD = 65536, LIFE_S = 600 };

static struct {
    unsigned port; /* 0 unless it is open */
    bool has_answered;
} held[MAX_FD];
static int poller;
static bool serves, floods;

static int checked(int result, const char *action)
{
    if (result == -1)
        diag_die(EXIT_TEMPORARY, "%s: %s", action, strerror(errno));
    return result;
}

static void watch(int fd, uint32_t events)
{
    checked(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events, { .fd = fd } }),
            "watch");
}

static void hold(int fd)
{
    struct sockaddr_in6 client = { 0 }; /* both families have the port in one place */
    socklen_t len = sizeof client;

    checked(serves ? getpeername(fd, (struct sockaddr *)&client, &len)
                   : getsockname(fd, (struct sockaddr *)&client, &len),
            "find the port");
    held[fd].port = ntohs(client.sin6_port);
    held[fd].has_answered = false;
    watch(fd, floods ? EPOLLIN | EPOLLOUT : EPOLLIN);
    if (serves)
        printf("open %u\n", held[fd].port);
}

static void drop(int fd, const char *how)
{
    printf("%s %u\n", how, held[fd].port);
    held[fd].port = 0;
    close(fd);
}

static void put(int fd, size_t len)
{
    static const char zeros[1 << 16];

    if (held[fd].port && send(fd, zeros, len, MSG_DONTWAIT | MSG_NOSIGNAL) == -1 &&
        errno == ECONNRESET)
        drop(fd, "reset");
}

static void take(int fd)
{
    static char bytes[1 << 16];
    const ssize_t len = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);

    if (len == 0 || (len == -1 && errno != EAGAIN))
        drop(fd, len == -1 && errno == ECONNRESET ? "reset" : "closed");
    else if (len > 0 && serves)
        put(fd, (size_t)len);
    else if (len > 0 && !(floods && held[fd].has_answered))
        printf("%s %u\n", held[fd].has_answered ? "answered" : "open", held[fd].port);
    held[fd].has_answered |= len > 0;
    if (floods)
        put(fd, sizeof bytes);
}

/* The server's socket, or -1 for a client. */
static int begin(const struct addrinfo *place, long count)
{
    for (long i = 0; serves || i < count; i++) {
        const int fd = checked(socket(place->ai_family, SOCK_STREAM, 0), "make a socket");

        if (serves) {
            setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
            checked(bind(fd, place->ai_addr, place->ai_addrlen), "bind");
            checked(listen(fd, SOMAXCONN), "listen");
            watch(fd, EPOLLIN);
            puts("listening");
            return fd;
        }
        checked(connect(fd, place->ai_addr, place->ai_addrlen), "connect");
        hold(fd);
        put(fd, 1);
    }
    return -1;
}

static int catch_signal(void)
{
    sigset_t set;
    int fd;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    fd = checked(signalfd(-1, &set, 0), "catch SIGUSR1");
    watch(fd, EPOLLIN);
    return fd;
}

static _Noreturn void run(int listener, int signals)
{
    for (;;) {
        struct epoll_event events[256];
        struct signalfd_siginfo signal;
        int count;

        fflush(stdout);
        count = epoll_wait(poller, events, COUNT_OF(events), -1);
        for (int i = 0; i < count; i++) {
            const int fd = events[i].data.fd;

            if (fd == listener)
                hold(checked(accept(fd, NULL, NULL), "accept"));
            else if (fd == signals && read(fd, &signal, sizeof signal) > 0)
                for (int each = 0; each < MAX_FD; each++)
                    put(each, 1);
            else if (held[fd].port)
                take(fd);
        }
    }
}

int main(int argc, char **argv)
{
    const struct addrinfo hints = { AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
    struct addrinfo *place;
    struct rlimit limit;
    char namespace[64] = "";
    int signals, listener;

    diag_init("held-connections");
    if (readlink("/proc/self/ns/net", namespace, sizeof namespace - 1) == -1 ||
        !text_equal(getenv("CLUSTER_NETNS"), namespace))
        diag_die(EXIT_CONFIG, "this runs only in a test's network namespace");
    serves = argc == 4 && strcmp(argv[1], "serve") == 0;
    if ((argc != 5 && !serves) || getaddrinfo(argv[2], argv[3], &hints, &place) != 0)
        diag_die(EXIT_CONFIG, "usage: serve|idle|flood ADDRESS PORT [COUNT]");
    floods = strcmp(argv[1], "flood") == 0;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < MAX_FD ? limit.rlim_max : MAX_FD;
    setrlimit(RLIMIT_NOFILE, &limit);
    alarm(LIFE_S);
    poller = checked(epoll_create1(0), "make an epoll set");
    signals = catch_signal();
    listener = begin(place, serves ? 0 : strtol(argv[4], NULL, 10));
    freeaddrinfo(place);
    run(listener, signals);
}
