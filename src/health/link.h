/* A connection that never blocks, with or without TLS. */
#ifndef LINK_H
#define LINK_H

#include <openssl/types.h>

#include "addr.h"
#include "check.h"
#include "opts.h"
#include "reason.h"

extern const struct opt link_options[];

/* Dies if --probe-ca-file cannot be used. */
void links_init(void);

struct link {
    int fd; /* -1 while closed */
    SSL *tls;
    enum reason failure; /* after LINK_FAILED */
    const char *note;    /* a constant, or NULL */
};

enum link_step { LINK_MOVED, LINK_BLOCKED, LINK_ENDED, LINK_FAILED };

/* Starts to connect: the socket becomes writable once that is over. */
bool link_dial(struct link *link, const struct addr *addr, uint16_t port);

/* Sets failure and note from an errno value, or from the socket if that is 0. */
void link_blame(struct link *link, int number);

/* The host, a name or an address, is what the certificate must be for. Reading and writing then
 * carry out the handshake. */
void link_secure(struct link *link, const struct check *check, const char *host);

/* Takes from out whatever was sent. LINK_MOVED means all of it. */
enum link_step link_write(struct link *link, struct buf *out);

/* After LINK_BLOCKED from a write: whether that waits for room to write, and not for bytes. */
bool link_wants_room(const struct link *link);

/* The bytes last until the next read of any link. */
enum link_step link_read(struct link *link, struct span *bytes);

/* How long ago the peer last sent anything or accepted the connection, as the kernel saw it. */
int64_t link_quiet_ms(const struct link *link);

void link_close(struct link *link);

#endif
