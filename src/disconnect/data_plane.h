/* Whether this node's Services go through the kernel's connection table, where we can find their
 * connections. */
#ifndef DISCONNECT_DATA_PLANE_H
#define DISCONNECT_DATA_PLANE_H

/* NULL if they do, and else a clause that says why not. */
const char *data_plane_why_uncovered(void);

#endif
