#include "probe/connection/conn.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/mem.h"
#include "prober_api/messages.h"

static SSL_CTX *context; /* made on first use, since the authorities take megabytes */

/* It holds a whole TLS record, so that no bytes stay inside OpenSSL, unseen by epoll. */
static char space[16 << 10];

static void make_context(void)
{
    const char *ca_file = prober_settings.ca_file;

    context = SSL_CTX_new(TLS_client_method());
    if (!context)
        diag_die(EXIT_TEMPORARY, "start TLS: %s", ERR_reason_error_string(ERR_get_error()));
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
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

void conn_load_authorities(void)
{
    if (prober_settings.ca_file)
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

void conn_set_failure(struct conn *conn, int number)
{
    if (number == 0)
        getsockopt(conn->fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){ sizeof number });
    conn->failure = reason_for(number);
    conn->note = conn->failure == REASON_LOCAL || conn->failure == REASON_UNREACHABLE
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

bool conn_connect(struct conn *conn, const struct ip *addr, uint16_t port)
{
    union socket_address to = { .v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } };
    const int type = conn->is_datagram ? SOCK_DGRAM : SOCK_STREAM;
    int number;

    if (addr->family == FAMILY_IPV4) {
        to.v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
        memcpy(&to.v4.sin_addr, addr->bytes, sizeof to.v4.sin_addr);
    } else {
        memcpy(&to.v6.sin6_addr, addr->bytes, sizeof to.v6.sin6_addr);
    }
    conn->fd = socket(to.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (conn->fd != -1) {
        /* The handshake's last packet then rides with the request; after a TCP check it is never
         * sent, so the server accepts nothing and logs nothing. */
        if (!conn->is_datagram)
            setsockopt(conn->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){ 0 }, sizeof(int));
        if (connect(conn->fd, &to.any, sizeof to) == 0 || errno == EINPROGRESS || errno == EINTR)
            return true;
    }
    number = errno;
    conn_set_failure(conn, number);
    if (number == EADDRNOTAVAIL && lacks_source(&to))
        conn->failure = REASON_UNREACHABLE;
    return false;
}

void conn_acknowledge(const struct conn *conn)
{
    setsockopt(conn->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){ 1 }, sizeof(int));
}

/* A failure is kept in conn->failure, and the next read or write reports it. */
static void use_profile(struct conn *conn, const struct profile *profile)
{
    conn->has_own_authorities = profile->authorities != NULL;
    if (profile->authorities && !SSL_set1_verify_cert_store(conn->tls, profile->authorities))
        mem_exhausted();
    if (profile->certificate &&
        !SSL_use_cert_and_key(conn->tls, profile->certificate, profile->key, profile->chain, 1)) {
        conn->failure = REASON_PROFILE;
        conn->note =
            "OpenSSL refuses the certificate in cert-file as too weak, or of an unknown type";
    }
}

void conn_start_tls(struct conn *conn, const struct tls_plan *plan)
{
    const char *host = plan->host, *alpn = plan->alpn;
    const char *offer = alpn ? scratch_printf("%c%s", (int)strlen(alpn), alpn) : NULL;
    struct ip literal;
    bool ok;

    if (!context)
        make_context();
    conn->tls = SSL_new(context);
    ok = conn->tls && SSL_set_fd(conn->tls, conn->fd);
    if (ok && ip_parse(host, &literal))
        ok = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(conn->tls), host);
    else if (ok)
        ok = SSL_set_tlsext_host_name(conn->tls, host) &&
             X509_VERIFY_PARAM_set1_host(SSL_get0_param(conn->tls), host, 0);
    if (!ok || (offer && SSL_set_alpn_protos(conn->tls, (const unsigned char *)offer,
                                             (unsigned)strlen(offer))))
        mem_exhausted();
    SSL_set_verify(conn->tls, plan->verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    if (plan->profile)
        use_profile(conn, plan->profile);
    SSL_set_connect_state(conn->tls);
    /* Without this, the request would wait until the handshake's last message is acknowledged. */
    setsockopt(conn->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

/* Whether the server's alert is about the certificate that we showed. */
static bool refuses_our_certificate(const struct conn *conn)
{
    switch (ERR_GET_REASON(ERR_peek_error()) - SSL_AD_REASON_OFFSET) {
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_REVOKED:
    case SSL_AD_CERTIFICATE_EXPIRED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_CERTIFICATE_REQUIRED:
    case SSL_AD_UNKNOWN_CA:
    case SSL_AD_ACCESS_DENIED:
        return SSL_get_certificate(conn->tls) != NULL;
    default:
        return false;
    }
}

static bool means_other_signer(long verified)
{
    switch (verified) {
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE: /* an authority of the same name, with another key */
        return true;
    default:
        return false;
    }
}

static struct certificate_fault verification_fault(const struct conn *conn)
{
    const long verified = SSL_get_verify_result(conn->tls);

    if (verified == X509_V_OK)
        return (struct certificate_fault){ REASON_OK };
    return (struct certificate_fault){ conn->has_own_authorities && means_other_signer(verified)
                                           ? REASON_UNTRUSTED
                                           : REASON_TLS,
                                       X509_verify_cert_error_string(verified) };
}

/* A server that is full, as Redis is at maxclients, cannot say so before the handshake, and drops
 * the connection. So a drop at that stage is a failure of TLS, and not the server's no. */
static bool was_dropped_in_handshake(const struct conn *conn, int what, int number)
{
    return !SSL_is_init_finished(conn->tls) &&
           (what == SSL_ERROR_ZERO_RETURN ||
            (what == SSL_ERROR_SYSCALL &&
             (number == 0 || number == ECONNRESET || number == EPIPE)));
}

static enum conn_step tls_step(struct conn *conn, int returned)
{
    const int number = errno, what = SSL_get_error(conn->tls, returned);
    const struct certificate_fault fault = verification_fault(conn);

    if (what == SSL_ERROR_WANT_READ || what == SSL_ERROR_WANT_WRITE)
        return CONN_BLOCKED;
    if (was_dropped_in_handshake(conn, what, number)) {
        conn->failure = REASON_TLS;
        conn->note = "the server ended the connection during the handshake";
    } else if (what == SSL_ERROR_ZERO_RETURN) {
        return CONN_ENDED;
    } else if (what == SSL_ERROR_SYSCALL) {
        conn_set_failure(conn, number);
    } else if (fault.reason != REASON_OK && SSL_get_verify_mode(conn->tls) != SSL_VERIFY_NONE) {
        conn->failure = fault.reason;
        conn->note = fault.note;
    } else {
        conn->failure = refuses_our_certificate(conn) ? REASON_AUTH : REASON_TLS;
        conn->note = ERR_reason_error_string(ERR_peek_error());
    }
    ERR_clear_error();
    return CONN_FAILED;
}

static enum conn_step step_after(struct conn *conn, ssize_t returned)
{
    if (returned > 0)
        return CONN_MOVED;
    if (conn->tls)
        return tls_step(conn, (int)returned);
    if (returned == 0)
        return conn->is_datagram ? CONN_BLOCKED : CONN_ENDED;
    if (errno == EAGAIN)
        return CONN_BLOCKED;
    conn_set_failure(conn, errno);
    return CONN_FAILED;
}

static void forget_errors(const struct conn *conn)
{
    if (conn->tls)
        ERR_clear_error();
    errno = 0;
}

enum conn_step conn_write(struct conn *conn, struct buf *out)
{
    if (conn->failure != REASON_OK)
        return CONN_FAILED;
    while (out->len > 0) {
        ssize_t sent;

        forget_errors(conn);
        sent = conn->tls ? SSL_write(conn->tls, out->p, (int)out->len)
                         : send(conn->fd, out->p, out->len, 0);
        if (sent <= 0)
            return step_after(conn, sent);
        buf_shift(out, (size_t)sent);
    }
    return CONN_MOVED;
}

enum conn_step conn_shake_hands(struct conn *conn)
{
    if (conn->failure != REASON_OK)
        return CONN_FAILED;
    forget_errors(conn);
    return step_after(conn, SSL_do_handshake(conn->tls));
}

struct certificate_fault conn_certificate_fault(const struct conn *conn)
{
    if (!SSL_get0_peer_certificate(conn->tls))
        return (struct certificate_fault){ REASON_TLS, "the server showed no certificate" };
    return verification_fault(conn);
}

bool conn_wants_room(const struct conn *conn, bool has_output)
{
    return conn->tls ? SSL_want_write(conn->tls) : has_output;
}

enum conn_step conn_read(struct conn *conn, struct span *bytes)
{
    ssize_t got;

    *bytes = (struct span){ space, 0 };
    if (conn->failure != REASON_OK)
        return CONN_FAILED;
    forget_errors(conn);
    got = conn->tls ? SSL_read(conn->tls, space, sizeof space)
                    : recv(conn->fd, space, sizeof space, 0);
    bytes->len = got > 0 ? (size_t)got : 0;
    return step_after(conn, got);
}

int64_t conn_quiet_ms(const struct conn *conn)
{
    struct tcp_info info = { 0 };

    getsockopt(conn->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof info });
    return info.tcpi_last_data_recv;
}

/* A connection is usually closed with a reset. Otherwise thousands of probes a second would fill
 * the host's ports with sockets in TIME_WAIT. */
void conn_close(struct conn *conn)
{
    if (conn->tls && SSL_is_init_finished(conn->tls) && conn->failure == REASON_OK)
        SSL_shutdown(conn->tls);
    SSL_free(conn->tls);
    if (conn->fd != -1) {
        if (conn->closes_gently) /* unread bytes would turn the FIN into a reset */
            recv(conn->fd, space, sizeof space, 0);
        else if (!conn->is_datagram)
            setsockopt(conn->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
                       sizeof(struct linger));
        close(conn->fd);
    }
    *conn = (struct conn){ .fd = -1 };
}
