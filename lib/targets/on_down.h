/* Whether a Service asks for wrong connections to be closed, and how ep-disconnect tells the
 * targets job that this can be done. */
#ifndef TARGETS_ON_DOWN_H
#define TARGETS_ON_DOWN_H

#include "check/problem.h"

/* The values of on-down. Ends with NULL. */
extern const char *const on_down_words[];

/* Whether on-down is close, either as written or as the role primary implies. A mistake in an edit
 * leaves the last good settings in force, so the caller says whether those settings have the role
 * primary. */
bool on_down_closes(const cJSON *service, bool has_primary_in_force);

/* Returns whether the Service's on-down has a problem, and fills that in with a message in scratch.
 * No connection of such a Service is closed. */
bool on_down_problem(const cJSON *service, struct problem *problem);

/* The nodes that run ep-disconnect share two Leases in endpipe's own namespace. Those that can
 * close connections keep the first one renewed, and those that cannot the second. Both have this
 * value of LABEL_REMEMBERS. */
#define DISCONNECT_LEASES "disconnect"
#define LEASE_COVERED DISCONNECT_LEASES ".covered"
#define LEASE_UNCOVERED DISCONNECT_LEASES ".uncovered"

/* On the second Lease: why the node that renewed it last cannot close connections. */
#define ANNOTATION_UNCOVERED OUR_PREFIX "uncovered"

/* On the first Lease, while the DaemonSet of ep-disconnect lacks a ready pod on some node: its
 * namespace and name, and since when every renewal has found it so. */
#define ANNOTATION_DAEMON_SET OUR_PREFIX "daemonset"
#define ANNOTATION_UNREADY_SINCE OUR_PREFIX "unready-since"

#endif
