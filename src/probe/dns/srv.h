/* Reads the SRV records in a name server's reply. */
#ifndef PROBE_SRV_H
#define PROBE_SRV_H

#include "prober_api/messages.h"

struct srv_answer {
    const struct srv_record *records; /* in scratch; by priority, name and port; each once */
    size_t count;
    bool overflows; /* there were more, and the first are kept */
    int64_t ttl_s;  /* the shortest in the reply */
};

/* Returns a status of c-ares, and fills the answer even on failure. Records that lead nowhere are
 * dropped: those with port 0, and those whose target is "." or no host name. */
int srv_parse(struct span reply, struct srv_answer *answer);

#endif
