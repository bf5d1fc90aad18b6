/* Lets a program give up, for good and without privileges, what it will never need. Each function
 * does all that the kernel can. If that is not everything, it is false, and err says what is
 * missing. */
#ifndef STAGE_CONFINE_H
#define STAGE_CONFINE_H

#include "base/diag.h"

/* Each list ends with NULL. */
struct confinement {
    const char *const *readable;       /* files and whole directories; missing ones are skipped */
    const char *const *kept_variables; /* prefixes of names in the environment */
};

/* Leaves the process TCP and UDP clients, reading what is listed, stdin, stdout, stderr and the
 * descriptors that are marked close-on-exec, which it cannot have inherited. It can then write no
 * file, start no program or thread, and trace or signal no other process.
 *
 * A build with AddressSanitizer or coverage keeps what it needs to write its reports. */
bool confine_to_network(const struct confinement *confinement, struct error *err);

/* The process can open no socket. */
bool confine_without_sockets(struct error *err);

#endif
