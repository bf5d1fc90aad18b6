/* Reports each backend's state and the reason for it: in VERDICT records, and in Events on its
 * Service. */
#ifndef HEALTH_EMIT_VERDICTS_H
#define HEALTH_EMIT_VERDICTS_H

#include "health/emit/outlet.h"
#include "health/sources/backends.h"
#include "slices/reconciler.h"

enum verdict_state { VERDICT_NONE, VERDICT_READY, VERDICT_NOT_READY, VERDICT_REFUSED };

struct backend_verdict {
    enum verdict_state state : 8;
    enum reason reason : 8;
    bool healthy;
};

/* What the sentences about a Service's backends are made from. */
struct verdict_context {
    const struct check *check;
    const struct memory *memory;
    const struct ballot *ballot;
};

/* What was last printed about each backend. Starts as { 0 }. */
struct printed_verdicts {
    struct hashset by_backend;
    uint64_t gist;    /* of the reasons that were given to the slices: see published/gist.h */
    size_t unsettled; /* backends whose reason will change with their next probes */
};

struct backend_verdict verdict_of(const struct backend *backend);

/* These return sentences in scratch: the reason for a backend's verdict, and why a claim is
 * barred. */
const char *verdict_detail(const struct backend *backend, const struct verdict_context *context);
const char *bar_sentence(enum bar bar, const struct verdict_context *context);

/* Prints the verdicts that have changed, and gives their reasons to the slices if there are any. */
void verdicts_emit(struct printed_verdicts *printed, const struct outlet *outlet,
                   struct backend_list backends, const struct verdict_context *context,
                   struct slice_set *slices);

/* Prints a last VERDICT for each of the backends that has gone. */
void verdicts_emit_gone(struct printed_verdicts *printed, const struct outlet *outlet,
                        struct backend_list backends, const char *why);

#endif
