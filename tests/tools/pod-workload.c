/* The only program in the image that the real node's own pods run. It is linked statically for
 * that, and so uses nothing but the C library. It ends after an hour.
 *
 *   pod-workload                        waits, as the first process of a pod's sandbox does
 *   pod-workload serve PORT STATUS      answers every HTTP request with that status
 *   pod-workload crash                  exits with status 3
 *   pod-workload fill-memory            writes to 256 MiB of memory, and then waits
 *   pod-workload ask ADDRESS            prints the address of the PostgreSQL server that answers
 *   pod-workload pool ADDRESS COUNT     holds that many idle sessions with PostgreSQL
 *
 * A member of the pool prints "open SERVER", and sends nothing more. When its session ends it
 * prints "reset SERVER" or "closed SERVER", and opens another.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LIFE_S = 3600, POSTGRES_PORT = 5432, FILLED_BYTES = 256 << 20, PAGE_BYTES = 4096 };

/* The kernel drops a signal for process 1 unless it has a handler. */
static void leave(int signal_number)
{
    (void)signal_number;
    _exit(0);
}

static uint16_t number(const char *text)
{
    return (uint16_t)strtoul(text, NULL, 10);
}

static int serve(uint16_t port, const char *status)
{
    const struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
    const int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    char request[4096];

    /* A restarted container finds the last run's connections in its pod, in TIME_WAIT. */
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        bind(listener, (const struct sockaddr *)&address, sizeof address) || listen(listener, 16)) {
        perror("cannot listen");
        return 1;
    }
    for (;;) {
        const int client = accept(listener, NULL, NULL);

        if (read(client, request, sizeof request) > 0)
            dprintf(client, "HTTP/1.0 %s Test\r\nContent-Length: 0\r\n\r\n", status);
        close(client);
    }
}

static void fill_memory(void)
{
    static volatile char memory[FILLED_BYTES];

    for (size_t i = 0; i < sizeof memory; i += PAGE_BYTES)
        memory[i] = 1;
}

/* Sends a message of PostgreSQL's protocol. The first of a session has no type. */
static bool send_message(int fd, const char *type, const char *body, size_t size)
{
    const uint32_t length = htonl((uint32_t)(sizeof length + size));

    return send(fd, type, strlen(type), MSG_MORE) >= 0 &&
           send(fd, &length, sizeof length, MSG_MORE) > 0 && send(fd, body, size, 0) > 0;
}

/* Reads until the server is ready for a query. A row's first value goes into `value`. */
static bool read_reply(int fd, char value[INET_ADDRSTRLEN])
{
    enum { VALUE_OFFSET = 6 }; /* after the number of values, and the length of the first */
    char type = 0, body[1024];
    uint32_t length;

    while (type != 'Z') {
        if (recv(fd, &type, 1, 0) != 1 || recv(fd, &length, 4, MSG_WAITALL) != 4)
            return false;
        length = ntohl(length) - 4;
        if (type == 'E' || length > sizeof body || recv(fd, body, length, MSG_WAITALL) != length)
            return false;
        if (type == 'D' && length > VALUE_OFFSET)
            snprintf(value, INET_ADDRSTRLEN, "%.*s", (int)length - VALUE_OFFSET,
                     body + VALUE_OFFSET);
    }
    return true;
}

/* Returns the socket of a new session, or -1. The server must trust the user "admin". */
static int open_session(const char *host, char server[INET_ADDRSTRLEN])
{
    static const char startup[] =
        "\0\3\0\0user\0admin\0database\0postgres\0application_name\0pool\0";
    static const char query[] = "SELECT host(inet_server_addr())";
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(POSTGRES_PORT) };
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (inet_pton(AF_INET, host, &address.sin_addr) == 1 &&
        connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
        send_message(fd, "", startup, sizeof startup) && read_reply(fd, server) &&
        send_message(fd, "Q", query, sizeof query) && read_reply(fd, server))
        return fd;
    close(fd);
    return -1;
}

static int ask(const char *host)
{
    char server[INET_ADDRSTRLEN] = "";

    if (open_session(host, server) < 0)
        return 1;
    puts(server);
    return 0;
}

static void be_pool_member(const char *host)
{
    alarm(LIFE_S);
    for (;; sleep(1)) {
        char server[INET_ADDRSTRLEN] = "", byte;
        const int fd = open_session(host, server);

        if (fd < 0)
            continue;
        printf("open %s\n", server);
        printf("%s %s\n", read(fd, &byte, 1) < 0 && errno == ECONNRESET ? "reset" : "closed",
               server);
        close(fd);
    }
}

static void start_pool(const char *host, int count)
{
    for (int i = 0; i < count; i++)
        if (fork() == 0)
            be_pool_member(host);
}

int main(int argc, char **argv)
{
    const char *command = argc > 1 ? argv[1] : "";

    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, leave);
    signal(SIGALRM, leave);
    alarm(LIFE_S);
    if (argc == 4 && strcmp(command, "serve") == 0)
        return serve(number(argv[2]), argv[3]);
    if (argc == 3 && strcmp(command, "ask") == 0)
        return ask(argv[2]);
    if (argc == 2 && strcmp(command, "crash") == 0)
        return 3;
    if (argc == 2 && strcmp(command, "fill-memory") == 0) {
        fill_memory();
    } else if (argc == 4 && strcmp(command, "pool") == 0) {
        start_pool(argv[2], number(argv[3]));
    } else if (argc > 1) {
        fputs("pod-workload: unknown command, or wrong number of arguments\n", stderr);
        return 2;
    }
    for (;;)
        pause();
}
