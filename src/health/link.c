#include "link.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include "mem.h"

static const char *ca_file;
static SSL_CTX *context; /* made on first use: the authorities cost megabytes */

const struct opt link_options[] = { { "probe-ca-file", "FILE",
                                      "probes trust these authorities, not the system's",
                                      .text = &ca_file },
                                    { 0 } };

static void make_context(void)
{
    context = SSL_CTX_new(TLS_client_method());
    if (!context)
        diag_die(EXIT_TEMPORARY, "start TLS: %s", ERR_reason_error_string(ERR_get_error()));
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    /* Without this, a read would not return for as long as a server kept sending tickets. */
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    if (!ca_file)
        SSL_CTX_set_default_verify_paths(context);
    else if (!SSL_CTX_load_verify_locations(context, ca_file, NULL))
        diag_die(EXIT_CONFIG, "--probe-ca-file: %s: %s", ca_file,
                 access(ca_file, R_OK) ? strerror(errno) : "it holds no certificate in PEM form");
}

void links_init(void)
{
    if (ca_file)
        make_context();
}

static enum reason reason_for(int number)
{
    switch (number) {
    case ECONNREFUSED:
        return REASON_CONNECTION_REFUSED;
    case ETIMEDOUT:
        return REASON_TIMEOUT;
    case 0:
    case ECONNRESET:
    case ECONNABORTED:
    case EPIPE:
        return REASON_RESET;
    case EMFILE:
    case ENFILE:
    case ENOBUFS:
    case ENOMEM:
    case ENOSPC:
    case EAGAIN:
    case EADDRINUSE:
    case EADDRNOTAVAIL:
        return REASON_LOCAL;
    default:
        return REASON_UNREACHABLE;
    }
}

void link_blame(struct link *link, int number)
{
    if (number == 0)
        getsockopt(link->fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){ sizeof number });
    link->failure = reason_for(number);
    link->note = link->failure == REASON_LOCAL || link->failure == REASON_UNREACHABLE
                     ? strerror(number)
                     : NULL;
}

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* EADDRNOTAVAIL means that our ports have run out, or that this host has no address from which to
 * reach the target. Only the second also stops a datagram socket, whose connect sends nothing. */
static bool lacks_source(const union socket_address *to)
{
    const int fd = socket(to->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const bool lacks =
        fd != -1 && connect(fd, &to->any, sizeof *to) == -1 && errno == EADDRNOTAVAIL;

    if (fd != -1)
        close(fd);
    return lacks;
}

bool link_dial(struct link *link, const struct addr *addr, uint16_t port)
{
    union socket_address to = { .v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } };
    int number;

    if (addr->family == FAMILY_IPV4) {
        to.v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
        memcpy(&to.v4.sin_addr, addr->bytes, sizeof to.v4.sin_addr);
    } else {
        memcpy(&to.v6.sin6_addr, addr->bytes, sizeof to.v6.sin6_addr);
    }
    link->fd = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->fd != -1) {
        /* The handshake's last packet then rides with the request; after a TCP check it is never
         * sent, so the server accepts nothing and logs nothing. */
        setsockopt(link->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){ 0 }, sizeof(int));
        if (connect(link->fd, &to.any, sizeof to) == 0 || errno == EINPROGRESS || errno == EINTR)
            return true;
    }
    number = errno;
    link_blame(link, number);
    if (number == EADDRNOTAVAIL && lacks_source(&to))
        link->failure = REASON_UNREACHABLE;
    return false;
}

void link_secure(struct link *link, const struct check *check, const char *host)
{
    static const unsigned char h2[] = "\2h2";
    struct addr literal;
    bool ok;

    if (!context)
        make_context();
    link->tls = SSL_new(context);
    ok = link->tls && SSL_set_fd(link->tls, link->fd);
    if (ok && addr_parse(host, &literal))
        ok = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(link->tls), host);
    else if (ok)
        ok = SSL_set_tlsext_host_name(link->tls, host) &&
             X509_VERIFY_PARAM_set1_host(SSL_get0_param(link->tls), host, 0);
    if (!ok || (check->kind == CHECK_GRPC && SSL_set_alpn_protos(link->tls, h2, sizeof h2 - 1)))
        mem_exhausted();
    SSL_set_verify(link->tls, check->tls == TLS_VERIFY ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    SSL_set_connect_state(link->tls);
    /* Or the request would wait for the acknowledgement of the handshake's last message. */
    setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

static enum link_step tls_step(struct link *link, int returned)
{
    const int number = errno, what = SSL_get_error(link->tls, returned);
    const long verified = SSL_get_verify_result(link->tls);

    if (what == SSL_ERROR_WANT_READ || what == SSL_ERROR_WANT_WRITE)
        return LINK_BLOCKED;
    if (what == SSL_ERROR_ZERO_RETURN)
        return LINK_ENDED;
    if (what == SSL_ERROR_SYSCALL) {
        link_blame(link, number);
    } else {
        link->failure = REASON_TLS;
        link->note = verified != X509_V_OK && SSL_get_verify_mode(link->tls) != SSL_VERIFY_NONE
                         ? X509_verify_cert_error_string(verified)
                         : ERR_reason_error_string(ERR_peek_error());
    }
    ERR_clear_error();
    return LINK_FAILED;
}

static enum link_step step_after(struct link *link, ssize_t returned)
{
    if (returned > 0)
        return LINK_MOVED;
    if (link->tls)
        return tls_step(link, (int)returned);
    if (returned == 0)
        return LINK_ENDED;
    if (errno == EAGAIN)
        return LINK_BLOCKED;
    link_blame(link, errno);
    return LINK_FAILED;
}

static void forget_errors(const struct link *link)
{
    if (link->tls)
        ERR_clear_error();
    errno = 0;
}

enum link_step link_write(struct link *link, struct buf *out)
{
    while (out->len > 0) {
        ssize_t sent;

        forget_errors(link);
        sent = link->tls ? SSL_write(link->tls, out->p, (int)out->len)
                         : send(link->fd, out->p, out->len, 0);
        if (sent <= 0)
            return step_after(link, sent);
        buf_shift(out, (size_t)sent);
    }
    return LINK_MOVED;
}

bool link_wants_room(const struct link *link)
{
    return !link->tls || SSL_want_write(link->tls);
}

enum link_step link_read(struct link *link, struct span *bytes)
{
    static char space[16 << 10]; /* a whole TLS record, so that none waits where epoll cannot see */
    ssize_t got;

    forget_errors(link);
    got = link->tls ? SSL_read(link->tls, space, sizeof space)
                    : recv(link->fd, space, sizeof space, 0);
    *bytes = (struct span){ space, got > 0 ? (size_t)got : 0 };
    return step_after(link, got);
}

int64_t link_quiet_ms(const struct link *link)
{
    struct tcp_info info = { 0 };

    getsockopt(link->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info });
    return info.tcpi_last_data_recv;
}

/* With a reset, or thousands of probes a second would fill the host's ports with TIME_WAIT. */
void link_close(struct link *link)
{
    if (link->tls && SSL_is_init_finished(link->tls) && link->failure == REASON_OK)
        SSL_shutdown(link->tls);
    SSL_free(link->tls);
    if (link->fd != -1) {
        setsockopt(link->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
                   sizeof(struct linger));
        close(link->fd);
    }
    *link = (struct link){ .fd = -1 };
}
