/* Lets a program permanently give up abilities that it will never need. No privileges are required.
 * Each function applies every restriction that the kernel supports. If some are unsupported, it
 * returns false, and err names them. */
#ifndef STAGE_CONFINE_H
#define STAGE_CONFINE_H

#include "base/diag.h"

/* Each list ends with NULL. */
struct confinement {
    const char *const *readable;       /* files and whole directories; missing ones are skipped */
    const char *const *kept_variables; /* prefixes of names in the environment */
};

/* Afterwards the process can only use TCP and UDP clients, read the listed paths, and use stdin,
 * stdout, stderr and the descriptors that it opened itself, which are those marked close-on-exec.
 * It cannot write a file, start a program or a thread, or trace or signal another process.
 *
 * A build with AddressSanitizer or coverage keeps what it needs to write its reports. */
bool confine_to_network(const struct confinement *confinement, struct error *err);

/* The process can open no socket. */
bool confine_without_sockets(struct error *err);

#endif
