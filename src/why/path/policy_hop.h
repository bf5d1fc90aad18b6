/* The NetworkPolicies of the present step's client, on the way to a server that is behind none of
 * the model's Services. */
#ifndef WHY_PATH_POLICY_HOP_H
#define WHY_PATH_POLICY_HOP_H

#include "why/path/parties.h"

#define PURPOSE_DNS " for DNS"

/* The flow's client and server are filled in here. The purpose is appended to messages, and may be
 * "". A denial fails the present step. */
void policies_check_beyond(struct walk *walk, const struct connection_end *server,
                           struct policy_flow flow, const char *purpose);

#endif
