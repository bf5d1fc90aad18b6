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
    bool is_datagram; /* set before conn_connect */
    bool closes_gently;
    bool has_own_authorities; /* from a profile's ca-file */
    enum reason failure;      /* after CONN_FAILED */
    const char *note;         /* a constant, or NULL */
};

enum conn_step { CONN_MOVED, CONN_BLOCKED, CONN_ENDED, CONN_FAILED };

/* Starts to connect: the socket becomes writable once that is over. */
bool conn_connect(struct conn *conn, const struct ip *addr, uint16_t port);

/* For a server that speaks first, which otherwise waits 200 ms for the end of the TCP handshake. */
void conn_acknowledge(const struct conn *conn);

/* Sets failure and note from an errno value, or from the socket if that is 0. */
void conn_set_failure(struct conn *conn, int number);

struct tls_plan {
    const char *host; /* a name or an address: what the certificate must be for */
    const char *alpn; /* or NULL */
    bool verifies;
    const struct profile *profile; /* for its authorities and its certificate; or NULL */
};

/* Reading and writing then carry out the handshake. */
void conn_start_tls(struct conn *conn, const struct tls_plan *plan);

/* Opens the handshake when there is nothing to write. */
enum conn_step conn_shake_hands(struct conn *conn);

/* Why the server's certificate is not to be trusted. The reason is "ok" if it may be. */
struct certificate_fault {
    enum reason reason;
    const char *note; /* a constant */
};

/* After the handshake. */
struct certificate_fault conn_certificate_fault(const struct conn *conn);

/* Takes from out whatever was sent. CONN_MOVED means all of it. */
enum conn_step conn_write(struct conn *conn, struct buf *out);

/* Whether what comes next waits for room to write, and not for bytes. */
bool conn_wants_room(const struct conn *conn, bool has_output);

/* The bytes last until the next read of any connection. */
enum conn_step conn_read(struct conn *conn, struct span *bytes);

/* How long ago the peer last sent anything or accepted the connection, as the kernel saw it. */
int64_t conn_quiet_ms(const struct conn *conn);

void conn_close(struct conn *conn);

#endif
