/* odd-server ADDRESS FIRST-PORT < SCRIPTS: serves the nth line of its input on the nth port, to
 * play servers that no real one can be made to be on demand. A script is steps with " | " between
 * them, and the connection is closed after the last. Texts take \r, \n, \t and \0.
 *
 *     read            up to the end of the request's head
 *     skip N          reads that many bytes
 *     keep FILE       reads once, and appends what came to the file
 *     say TEXT
 *     hex DIGITS      says these bytes
 *     repeat N TEXT   says it N times; 0 is for ever
 *     drip TEXT       says it a byte at a time
 *     sleep MS
 *     hold            waits until the client closes
 *     shut            sends a FIN
 *     reset           has the close send a reset
 *     tls NAME [1.0 | 1.2] [ask | need]   with NAME.crt and NAME.key; the last words are about
 *                                         the client's certificate
 *     renegotiate     or, in TLS 1.3, update the keys
 *     notify          sends TLS's close_notify
 *     clear           goes on without TLS
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/mem.h"

enum { MAX_SCRIPTS = 256, LIFETIME_S = 60, BATCH_BYTES = 64 << 10 };

static int client;
static SSL *tls;

static void say(const char *bytes, size_t len)
{
    if ((tls ? SSL_write(tls, bytes, (int)len) : write(client, bytes, len)) <= 0)
        _exit(0);
}

static bool hear(char *byte)
{
    return (tls ? SSL_read(tls, byte, 1) : read(client, byte, 1)) > 0;
}

static struct span unescape(char *text)
{
    static const char letters[] = "rnt0", meanings[] = "\r\n\t";
    char *to = text;

    for (const char *from = text; *from; from++) {
        const char *letter = *from == '\\' && from[1] ? strchr(letters, *++from) : NULL;

        *to++ = *(letter ? &meanings[letter - letters] : from);
    }
    return (struct span){ text, (size_t)(to - text) };
}

static void read_request(void)
{
    char byte;

    for (int line_ends = 0; line_ends < 2 && hear(&byte);)
        if (byte != '\r')
            line_ends = byte == '\n' ? line_ends + 1 : 0;
}

static void skip(long count)
{
    char byte;

    while (count-- > 0 && hear(&byte))
        continue;
}

static void keep(const char *path)
{
    char bytes[BATCH_BYTES];
    const ssize_t len =
        tls ? SSL_read(tls, bytes, sizeof bytes) : read(client, bytes, sizeof bytes);
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);

    if (len <= 0 || write(fd, bytes, (size_t)len) != len)
        _exit(0);
    close(fd);
}

static void say_hex(const char *digits)
{
    long len = 0;
    unsigned char *bytes = OPENSSL_hexstr2buf(digits, &len);

    if (!bytes)
        diag_die(EXIT_CONFIG, "\"%s\" is not pairs of hexadecimal digits", digits);
    say((const char *)bytes, (size_t)len);
    OPENSSL_free(bytes);
}

static void repeat(char *argument)
{
    const long count = strtol(argument, &argument, 10);
    const struct span text = unescape(argument + 1);
    struct buf batch = { 0 };

    for (long i = 1; count == 0 || i <= count; i++) {
        buf_add_span(&batch, text);
        if (batch.len >= BATCH_BYTES || i == count) {
            say(batch.p, batch.len);
            buf_cut(&batch, 0);
        }
    }
    buf_free(&batch);
}

static void drip(struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        say(text.p + i, 1);
        usleep(2000);
    }
}

static void accept_tls(const char *words)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    const char *name = scratch_copy(words, strcspn(words, " "));

    SSL_CTX_set_security_level(context, 0);
    SSL_CTX_set_min_proto_version(context, TLS1_VERSION);
    SSL_CTX_set_max_proto_version(context, strstr(words, " 1.0")   ? TLS1_VERSION
                                           : strstr(words, " 1.2") ? TLS1_2_VERSION
                                                                   : TLS1_3_VERSION);
    if (strstr(words, " ask"))
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (strstr(words, " need"))
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    if (!SSL_CTX_use_certificate_chain_file(context, scratch_printf("%s.crt", name)) ||
        !SSL_CTX_use_PrivateKey_file(context, scratch_printf("%s.key", name), SSL_FILETYPE_PEM))
        diag_die(EXIT_CONFIG, "cannot use %s.crt and %s.key", name, name);
    tls = SSL_new(context);
    if (!SSL_set_fd(tls, client) || SSL_accept(tls) != 1)
        _exit(0);
}

/* As IIS does, it sends no reply until the second handshake is over. */
static void renegotiate(void)
{
    char byte;

    if (SSL_version(tls) == TLS1_3_VERSION) {
        SSL_key_update(tls, SSL_KEY_UPDATE_REQUESTED);
        return;
    }
    SSL_clear_mode(tls, SSL_MODE_AUTO_RETRY);
    if (!SSL_renegotiate(tls) || SSL_do_handshake(tls) != 1)
        _exit(0);
    while (SSL_renegotiate_pending(tls))
        if (SSL_get_error(tls, SSL_peek(tls, &byte, 1)) != SSL_ERROR_WANT_READ)
            _exit(0);
}

static void take_step(const char *verb, char *argument)
{
    const struct span text = strcmp(verb, "repeat") == 0 ? span_of("") : unescape(argument);
    char byte;

    if (strcmp(verb, "read") == 0)
        read_request();
    else if (strcmp(verb, "skip") == 0)
        skip(strtol(argument, NULL, 10));
    else if (strcmp(verb, "keep") == 0)
        keep(argument);
    else if (strcmp(verb, "hex") == 0)
        say_hex(argument);
    else if (strcmp(verb, "say") == 0)
        say(text.p, text.len);
    else if (strcmp(verb, "repeat") == 0)
        repeat(argument);
    else if (strcmp(verb, "drip") == 0)
        drip(text);
    else if (strcmp(verb, "sleep") == 0)
        usleep((useconds_t)strtol(argument, NULL, 10) * 1000);
    else if (strcmp(verb, "hold") == 0)
        while (hear(&byte))
            continue;
    else if (strcmp(verb, "shut") == 0)
        shutdown(client, SHUT_WR);
    else if (strcmp(verb, "reset") == 0)
        setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
    else if (strcmp(verb, "tls") == 0)
        accept_tls(argument);
    else if (strcmp(verb, "renegotiate") == 0)
        renegotiate();
    else if (strcmp(verb, "notify") == 0)
        SSL_shutdown(tls);
    else if (strcmp(verb, "clear") == 0)
        tls = NULL;
    else
        diag_die(EXIT_CONFIG, "unknown step \"%s\"", verb);
}

static _Noreturn void serve(char *script)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(LIFETIME_S);
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    for (char *step = script, *next; step; step = next) {
        char *argument;

        next = strstr(step, " | ");
        if (next) {
            *next = '\0';
            next += strlen(" | ");
        }
        argument = step + strcspn(step, " ");
        if (*argument)
            *argument++ = '\0';
        take_step(step, argument);
    }
    _exit(0);
}

static int listen_on(const char *address, long port)
{
    struct sockaddr_in at = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };
    const int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (fd == -1 || inet_pton(AF_INET, address, &at.sin_addr) != 1 ||
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == -1 ||
        bind(fd, (struct sockaddr *)&at, sizeof at) == -1 || listen(fd, 16) == -1)
        diag_die(EXIT_CONFIG, "cannot listen on %s:%ld", address, port);
    return fd;
}

int main(int argc, char **argv)
{
    static struct pollfd listeners[MAX_SCRIPTS];
    static char *scripts[MAX_SCRIPTS];
    size_t count = 0;

    diag_init("odd-server");
    if (argc != 3)
        diag_die(EXIT_CONFIG, "usage: odd-server ADDRESS FIRST-PORT < SCRIPTS");
    signal(SIGCHLD, SIG_IGN);
    for (; count < MAX_SCRIPTS && getline(&scripts[count], &(size_t){ 0 }, stdin) > 0; count++) {
        scripts[count][strcspn(scripts[count], "\n")] = '\0';
        listeners[count].fd = listen_on(argv[1], strtol(argv[2], NULL, 10) + (long)count);
        listeners[count].events = POLLIN;
    }
    while (poll(listeners, count, -1) > 0) {
        for (size_t i = 0; i < count; i++) {
            if (!listeners[i].revents || (client = accept(listeners[i].fd, NULL, NULL)) == -1)
                continue;
            if (fork() == 0)
                serve(scripts[i]);
            close(client);
        }
    }
    return EXIT_TEMPORARY;
}
