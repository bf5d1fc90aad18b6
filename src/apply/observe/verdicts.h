/* The latest STATUS of each Service that has opted in, and the latest VERDICT on each of its
 * endpoints: for the log, the metrics and the election. No I/O. */
#ifndef APPLY_OBSERVE_VERDICTS_H
#define APPLY_OBSERVE_VERDICTS_H

#include "base/hash.h"
#include "base/texts.h"
#include "stream/record.h"

enum tally {
    TALLY_LISTED,
    TALLY_READY,
    TALLY_HEALTHY,
    TALLY_UNHEALTHY,  /* it has been probed, and fails */
    TALLY_OTHER_ROLE, /* of those: it says that it does not have the wanted role */
    TALLY_BAD_STATUS, /* of those: it answers over HTTP, but not as wanted */
    TALLY_SILENT,     /* of those: no connection is made, or no reply comes */
    TALLY_ANSWERING,  /* its last probe got a reply, good or bad */
    TALLY_BORROWED,   /* it is ready by the word of another Service, and not probed */
    TALLIES
};

struct verdict {
    UT_hash_handle hh;
    bool is[TALLIES];
    char reason[32];
    const char *address, *target; /* these point behind the key */
    int64_t port;
    char key[]; /* address, port and uid, with spaces between */
};

struct checked_service {
    UT_hash_handle hh;
    struct verdict *verdicts;
    size_t counts[TALLIES];

    bool has_status, is_checked;
    int64_t primaries;     /* -1 unless it has the role primary */
    struct texts problems; /* their reasons, each once */

    int64_t prober_down_ms; /* since when it has had the problem ProberDown, or 0 */
    int64_t unreached_ms;   /* since when some target is silent and none answers, or 0 */
    int64_t answered_ms;    /* when one last answered after none had, or 0 */
    bool was_unanswered;
    struct checked_service *prev, *next; /* among the unreached */
    char key[];                          /* namespace/name */
};

/* Starts as { 0 }. */
struct verdicts {
    struct checked_service *services;
    size_t healthy; /* endpoints, in all of them */

    struct checked_service *unreached; /* the newest first */
    size_t unreached_count, reached_count, prober_down_count;
    uint64_t unreached_changes;
    int64_t prober_back_ms; /* when a ProberDown last ended, or 0 */
};

/* Reads any record. Returns by how much the number of passing endpoints changed through a probe:
 * one that comes or goes while failing, or goes while passing, counts as 0. */
int verdicts_update(struct verdicts *verdicts, const struct record *record, int64_t now_ms);

/* The Service "namespace/name", or NULL. */
struct checked_service *verdicts_find(const struct verdicts *verdicts, const char *service);

/* Endpoints that fail their check, but not just because they have another role. */
size_t verdicts_failed_count(const struct checked_service *service);

/* Why an address of the Service "namespace/name" has just become ready, or stopped being so. NULL
 * if that is not known, or is simply that it passes its check. */
const char *verdicts_reason(const struct verdicts *verdicts, const char *service,
                            const char *address, bool ready);

void verdicts_free(struct verdicts *verdicts);

#endif
