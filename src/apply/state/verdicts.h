/* The latest STATUS of each Service that has opted in, and the latest VERDICT on each of its
 * endpoints: for the election, the log and the metrics. No I/O. */
#ifndef APPLY_STATE_VERDICTS_H
#define APPLY_STATE_VERDICTS_H

#include "apply/state/outage.h"
#include "base/hash.h"
#include "base/texts.h"
#include "stream/record.h"

enum verdict_tally {
    TALLY_LISTED,
    TALLY_POD,
    TALLY_NODE,
    TALLY_READY,
    TALLY_SERVING, /* ready, and either answers or is not probed */
    TALLY_HEALTHY,
    TALLY_UNHEALTHY,   /* has been probed, and fails */
    TALLY_OTHER_ROLE,  /* unhealthy only for its role, or for a claim that is not believed */
    TALLY_DECLINED,    /* unhealthy, but answers over HTTP */
    TALLY_ANSWERING,   /* its newest probe got a usable answer, whether yes or no */
    TALLY_UNANSWERED,  /* its newest probe got no usable answer */
    TALLY_FLAPPING,    /* flapping, so its verdict may lag behind its newest probe */
    TALLY_DENIES_ROLE, /* at its newest probe, it or its agent said that it lacks the role */
    TALLIES
};

struct endpoint_verdict {
    UT_hash_handle hh;
    bool is[TALLIES];
    struct outage outage;
    char reason[32];
    const char *address, *target; /* stored after the key */
    int64_t port;
    int64_t lag_s; /* of a database's replica, or -1 */
    char key[];    /* the address, and any port and uid, with spaces between */
};

struct service_verdicts {
    UT_hash_handle hh;
    struct endpoint_verdict *verdicts;
    size_t counts[TALLIES];

    bool has_status, is_checked, has_role;
    bool is_off;                     /* it has not opted in to checks, and has only problems */
    int64_t primaries;               /* -1 unless it has the role primary */
    int64_t interval_ms, timeout_ms; /* of its probes, or 0 */
    struct texts problems;           /* their reasons, each once */
    struct outage unchecked, prober_down;

    /* When an endpoint last stopped being ready, if that was for lack of an answer and no target
     * has come back since. Otherwise 0. */
    int64_t lost_ms;

    /* The endpoint that last stopped being ready, if it has denied having the role at every probe
     * since. Otherwise NULL. */
    const struct endpoint_verdict *stepped_down;
    int64_t stepped_down_ms; /* when that endpoint stopped being ready */

    char key[]; /* namespace/name */
};

/* Starts as { 0 }. */
struct verdicts {
    struct service_verdicts *services;
    size_t healthy;         /* endpoints, in all Services */
    int64_t health_balance; /* endpoints that began to pass, less those that began to fail */

    size_t prober_down_count; /* of Services */
    struct outage prober_down;
    int64_t stranded_ms; /* when a Service was last stranded */
};

/* Reads any record. */
void verdicts_update(struct verdicts *verdicts, const struct record *record, int64_t now_ms);

/* The Service "namespace/name", or NULL. */
struct service_verdicts *verdicts_find(const struct verdicts *verdicts, const char *service);

/* The skew of the Service's probes: see outage.h. */
int64_t verdicts_skew_ms(const struct service_verdicts *service);

/* How many targets give a usable answer. It is 0 if the Service is unchecked or has no prober. */
size_t verdicts_answer_count(const struct service_verdicts *service);

/* Whether the Service is "stranded": no endpoint serves it, and the last one was withdrawn because
 * it did not answer. */
bool verdicts_is_stranded(const struct service_verdicts *service);

/* Whether a write that would empty the Service should wait a moment for the next primary, because
 * the last one has just stepped down. kube-proxy programs a change at most once a second, so an
 * empty Service would keep the clients from a successor that is found a few milliseconds later.
 * A server that still claims the role is withdrawn with no wait, since it takes writes.
 * Takes NULL. */
bool verdicts_await_successor(const struct service_verdicts *service, int64_t now_ms);

/* Endpoints that fail their check, but not just because they have another role. */
size_t verdicts_failed_count(const struct service_verdicts *service);

/* Why an address of the Service "namespace/name" has just become ready, or stopped being so. NULL
 * if that is not known, or is simply that it passes its check. */
const char *verdicts_reason(const struct verdicts *verdicts, const char *service,
                            const char *address, bool ready);

void verdicts_free(struct verdicts *verdicts);

#endif
