/* Looks at the node every half minute, and tells the log and the cluster whether
 * connections can be closed here. The Leases are described in targets/on_down.h. */
#ifndef DISCONNECT_PRESENCE_H
#define DISCONNECT_PRESENCE_H

#include "base/opts.h"

extern const struct opt presence_options[];

/* Takes the first look at the node; later calls do nothing. Ends the program if a Lease is to be
 * written and no cluster can be found. At each look, find_obstacle returns NULL, or a clause that
 * says why the node is not covered. */
void presence_start(const char *(*find_obstacle)(void), bool may_write);

bool presence_is_covered(void);

#endif
