/* bench-pool postgres|mysql|redis ADDRESS PORT NAME SIZE STATEMENT
 *
 * A pool of SIZE connections, each of which sends STATEMENT again as soon as it has the reply. A ?
 * in the statement stands for a value that is never repeated. As in a pool with stock settings, a
 * member has no timeout, keeps its connection when the server refuses a statement, and connects
 * again only when the connection breaks. It logs in with no password, and ends after ten minutes.
 *
 * Each attempt prints: the member, the value, the milliseconds at which it was sent and at which it
 * ended, and "acknowledged", "refused" or "broken". */
#include <arpa/inet.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/mem.h"

enum { LIFE_S = 600, RETRY_US = 25000, MAX_MESSAGE = 4096 };

enum outcome { ACKNOWLEDGED, REFUSED, BROKEN };

struct protocol {
    const char *name;
    bool (*log_in)(FILE *server);
    enum outcome (*ask)(FILE *server, const char *statement);
};

static bool send_message(FILE *server, struct buf *message)
{
    const bool is_sent = write(fileno(server), message->p, message->len) == (ssize_t)message->len;

    buf_free(message);
    return is_sent;
}

static bool receive(FILE *server, unsigned char *bytes, size_t count)
{
    return count <= MAX_MESSAGE && fread(bytes, 1, count, server) == count;
}

/* The start-up message has no type. */
static enum outcome postgres_exchange(FILE *server, const char *type, struct span body)
{
    uint32_t length = htonl((uint32_t)(body.len + sizeof length));
    enum outcome outcome = ACKNOWLEDGED;
    unsigned char head[5], rest[MAX_MESSAGE];
    struct buf message = { 0 };

    buf_add(&message, type);
    buf_add_span(&message, (struct span){ (const char *)&length, sizeof length });
    buf_add_span(&message, body);
    if (!send_message(server, &message))
        return BROKEN;
    while (receive(server, head, sizeof head)) {
        memcpy(&length, head + 1, sizeof length);
        if (!receive(server, rest, ntohl(length) - sizeof length))
            break;
        if (head[0] == 'E')
            outcome = REFUSED;
        if (head[0] == 'Z')
            return outcome;
    }
    return BROKEN;
}

static bool postgres_log_in(FILE *server)
{
    static const char start_up[] = "\0\3\0\0user\0admin\0database\0postgres\0";

    return postgres_exchange(server, "", (struct span){ start_up, sizeof start_up }) ==
           ACKNOWLEDGED;
}

static enum outcome postgres_ask(FILE *server, const char *statement)
{
    return postgres_exchange(server, "Q", (struct span){ statement, strlen(statement) + 1 });
}

static enum outcome mysql_read(FILE *server)
{
    unsigned char head[4], rest[MAX_MESSAGE] = { 0 };

    if (!receive(server, head, sizeof head) ||
        !receive(server, rest, head[0] | (size_t)head[1] << 8 | (size_t)head[2] << 16))
        return BROKEN;
    return rest[0] == 0xff ? REFUSED : ACKNOWLEDGED;
}

static enum outcome mysql_exchange(FILE *server, char sequence, struct span body)
{
    const char head[] = { (char)(body.len & 0xff), (char)(body.len >> 8), 0, sequence };
    struct buf message = { 0 };

    buf_add_span(&message, (struct span){ head, sizeof head });
    buf_add_span(&message, body);
    return send_message(server, &message) ? mysql_read(server) : BROKEN;
}

/* The capabilities, the largest packet and the character set, and after the filler the user. */
static bool mysql_log_in(FILE *server)
{
    static const char response[32 + sizeof "app" + 1] = {
        1, (char)0x82, [7] = 1, 45, [32] = 'a', 'p', 'p'
    };

    return mysql_read(server) == ACKNOWLEDGED &&
           mysql_exchange(server, 1, (struct span){ response, sizeof response }) == ACKNOWLEDGED;
}

static enum outcome mysql_ask(FILE *server, const char *statement)
{
    return mysql_exchange(server, 0, span_of(scratch_printf("\3%s", statement)));
}

static bool redis_log_in(FILE *server)
{
    (void)server;
    return true;
}

/* No statement of Redis can both write and sleep, so a blocking one follows it. */
static enum outcome redis_ask(FILE *server, const char *statement)
{
    char reply[MAX_MESSAGE], second_reply[MAX_MESSAGE];
    struct buf message = { 0 };

    buf_add(&message, scratch_printf("%s\r\nBLPOP nothing 0.05\r\n", statement));
    if (!send_message(server, &message) || !fgets(reply, sizeof reply, server))
        return BROKEN;
    if (!fgets(second_reply, sizeof second_reply, server) && reply[0] == '-')
        return BROKEN;
    return reply[0] == '-' ? REFUSED : ACKNOWLEDGED;
}

static const struct protocol protocols[] = {
    { "postgres", postgres_log_in, postgres_ask },
    { "mysql", mysql_log_in, mysql_ask },
    { "redis", redis_log_in, redis_ask },
};

struct pool {
    const struct protocol *protocol;
    struct sockaddr_in address;
    const char *statement;
};

/* NULL if the connection or the login fails. */
static FILE *open_session(const struct pool *pool)
{
    FILE *server = fdopen(socket(AF_INET, SOCK_STREAM, 0), "r");

    if (!server)
        diag_die(EXIT_TEMPORARY, "cannot make a socket");
    if (connect(fileno(server), (const struct sockaddr *)&pool->address, sizeof pool->address) ==
            0 &&
        pool->protocol->log_in(server))
        return server;
    fclose(server);
    return NULL;
}

static const char *with_value(const char *statement, const char *value)
{
    const char *mark = strchr(statement, '?');

    return mark ? scratch_printf("%.*s%s%s", (int)(mark - statement), statement, value, mark + 1)
                : statement;
}

static _Noreturn void run_member(const struct pool *pool, const char *member)
{
    static const char *const words[] = { "acknowledged", "refused", "broken" };
    const struct scratch_mark mark = scratch_mark();
    FILE *server = NULL;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (unsigned count = 1;; count++, scratch_release(mark)) {
        const char *value = scratch_printf("%s-%u", member, count);
        enum outcome outcome = BROKEN;
        int64_t sent_ms;

        if (!server)
            server = open_session(pool);
        sent_ms = clock_wall_ms();
        if (server)
            outcome = pool->protocol->ask(server, with_value(pool->statement, value));
        printf("%s %s %" PRId64 " %" PRId64 " %s\n", member, value, sent_ms, clock_wall_ms(),
               words[outcome]);
        fflush(stdout);
        if (outcome == BROKEN && server) {
            fclose(server);
            server = NULL;
        }
        if (outcome != ACKNOWLEDGED)
            usleep(RETRY_US);
    }
}

int main(int argc, char **argv)
{
    struct pool pool = { .address.sin_family = AF_INET };

    diag_init("bench-pool");
    for (size_t i = 0; argc == 7 && i < COUNT_OF(protocols); i++)
        if (strcmp(argv[1], protocols[i].name) == 0)
            pool.protocol = &protocols[i];
    if (!pool.protocol || inet_pton(AF_INET, argv[2], &pool.address.sin_addr) != 1)
        diag_die(EXIT_CONFIG, "usage: postgres|mysql|redis ADDRESS PORT NAME SIZE STATEMENT");
    pool.address.sin_port = htons((uint16_t)strtoul(argv[3], NULL, 10));
    pool.statement = argv[6];
    signal(SIGPIPE, SIG_IGN);
    alarm(LIFE_S);
    for (unsigned long member = strtoul(argv[5], NULL, 10); member > 0; member--)
        if (fork() == 0)
            run_member(&pool, scratch_printf("%s.%lu", argv[4], member));
    wait(NULL);
    return EXIT_TEMPORARY;
}
