/* Whether this node's Services go through the kernel's connection table, where we can find their
 * connections. */
#ifndef DISCONNECT_DATA_PLANE_H
#define DISCONNECT_DATA_PLANE_H

/* Returns NULL if the node is covered, and otherwise a clause that says why it is not. */
const char *data_plane_why_uncovered(void);

#endif
