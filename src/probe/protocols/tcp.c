/* The tcp check passes once the ports have accepted a connection, so nothing is exchanged. */
#include "probe/protocols/protocol.h"

const struct protocol tcp_protocol = { 0 };
