/* A connection that never blocks, with or without TLS. */
#ifndef PROBE_CONN_H
#define PROBE_CONN_H

#include <openssl/types.h>

#include "base/ip.h"
#include "check/reason.h"
#include "probe/profiles/profile.h"

/* Dies if --probe-ca-file cannot be used. */
void conn_load_authorities(void);

struct conn {
    int fd; /* -1 while closed */
    SSL *tls;
    bool is_datagram;         /* set before conn_connect */
    bool closes_gently;       /* with a FIN, and not with a reset */
    bool has_own_authorities; /* it trusts the authorities in a profile's ca-file */
    enum reason failure;      /* after CONN_FAILED */
    const char *note;         /* a constant, or NULL */
};

enum conn_step {
    CONN_MOVED,   /* bytes were sent or received */
    CONN_BLOCKED, /* the socket is not ready */
    CONN_ENDED,   /* the peer has closed the connection */
    CONN_FAILED,
};

/* Starts to connect. The socket becomes writable once the attempt has succeeded or failed. */
bool conn_connect(struct conn *conn, const struct ip *addr, uint16_t port);

/* Sends the last packet of the TCP handshake now. A server that speaks first would otherwise wait
 * 200 ms for that packet. */
void conn_acknowledge(const struct conn *conn);

/* Sets failure and note from an errno value, or from the socket if that is 0. */
void conn_set_failure(struct conn *conn, int number);

struct tls_plan {
    const char *host; /* a name or an address: what the certificate must be for */
    const char *alpn; /* or NULL */
    bool verifies;
    const struct profile *profile; /* for its authorities and its certificate; or NULL */
};

/* Switches the connection to TLS. The next reads and writes carry out the handshake. */
void conn_start_tls(struct conn *conn, const struct tls_plan *plan);

/* Carries the TLS handshake on when there is nothing to write. */
enum conn_step conn_shake_hands(struct conn *conn);

/* Why the server's certificate is not to be trusted. The reason is "ok" if it may be. */
struct certificate_fault {
    enum reason reason;
    const char *note; /* a constant */
};

/* Call only after the TLS handshake. */
struct certificate_fault conn_certificate_fault(const struct conn *conn);

/* Removes the bytes that were sent from out. CONN_MOVED means that all of them were sent. */
enum conn_step conn_write(struct conn *conn, struct buf *out);

/* Whether the next step needs the socket to be writable, rather than readable. */
bool conn_wants_room(const struct conn *conn, bool has_output);

/* The bytes last until the next read of any connection. */
enum conn_step conn_read(struct conn *conn, struct span *bytes);

/* How long ago the peer last sent anything or accepted the connection, as the kernel saw it. */
int64_t conn_quiet_ms(const struct conn *conn);

void conn_close(struct conn *conn);

#endif
