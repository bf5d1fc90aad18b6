/* An nftables table of our own, which acts only on the connections that are being closed. It copies
 * their packets to us and drops them, and it lets the packets that we send pass untranslated. Once
 * the table is made, any failure ends the program. */
#ifndef DISCONNECT_INTERCEPTOR_H
#define DISCONNECT_INTERCEPTOR_H

#include "disconnect/segment.h"

/* Makes the table, unless that has been done. The event loop then calls hear with each intercepted
 * segment. Returns NULL, or a clause in scratch that says why the table cannot be made. */
const char *interceptor_open(void (*hear)(const struct segment *segment));

/* The name of the table, whose family is inet, or NULL until it has been made. */
const char *interceptor_table(void);

/* Begins or ends the interception of these packets, as of the next commit. */
void interceptor_set(const struct tuple *tuple, bool on);
void interceptor_commit(void);

#endif
