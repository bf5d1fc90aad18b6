/* Why an endpoint is ready or not. The meaning of each reason is in reasons.def, for every program
 * to use. */
#ifndef CHECK_REASON_H
#define CHECK_REASON_H

#include <stdbool.h>

enum reason {
#define REASON(name, ...) REASON_##name,
#include "check/reasons.def"
#undef REASON
    REASON_COUNT
};

_Static_assert(REASON_COUNT < 128,
               "a struct that is kept for every target has 8 bits for a reason");

/* What one probe shows about a server. */
enum evidence {
    EVIDENCE_NONE, /* no probe ends with this reason */
    EVIDENCE_PASSED,
    EVIDENCE_OTHER_ROLE,  /* the server says that it has the role that is not wanted */
    EVIDENCE_DECLINED,    /* an unwanted HTTP reply, by which an agent reports the role */
    EVIDENCE_BEHIND,      /* it says that its data is too old */
    EVIDENCE_UNFIT,       /* it says that it cannot serve */
    EVIDENCE_BROKEN,      /* it refused or dropped the connection, or sent nonsense */
    EVIDENCE_SILENT,      /* it did not answer, or TLS with it failed */
    EVIDENCE_FULL,        /* it serves its clients, but is out of connections or of disk */
    EVIDENCE_OWN_TROUBLE, /* the fault is endpipe's or the profile's */
};

/* Whether the server should get traffic, as far as a probe can tell. */
enum says { SAYS_UNKNOWN, SAYS_YES, SAYS_NO };

const char *reason_name(enum reason reason);
const char *reason_sentence(enum reason reason);
const char *reason_advice(enum reason reason); /* NULL if nothing is wrong */

/* REASON_COUNT if there is none of that name. The functions below take that too. */
enum reason reason_named(const char *name);

enum evidence reason_evidence(enum reason reason);
enum says reason_says(enum reason reason);

/* Whether the server itself gave the yes or the no. A refused connection is no answer, since a
 * firewall can cause it. */
bool reason_is_answer(enum reason reason);

static inline bool reason_ends_a_probe(enum reason reason)
{
    return reason_evidence(reason) != EVIDENCE_NONE;
}

static inline bool reason_is_our_fault(enum reason reason)
{
    return reason_evidence(reason) == EVIDENCE_OWN_TROUBLE;
}

#endif
