/* Says how each backend stands and why: in VERDICT records, and in Events on its Service. */
#ifndef HEALTH_EMIT_VERDICTS_H
#define HEALTH_EMIT_VERDICTS_H

#include "health/emit/outlet.h"
#include "health/sources/backends.h"
#include "slices/reconciler.h"

enum verdict_state { VERDICT_NONE, VERDICT_READY, VERDICT_NOT_READY, VERDICT_REFUSED };

struct verdict {
    enum verdict_state state;
    enum reason reason;
    bool healthy;
};

/* What the sentences about a Service's backends draw on. */
struct verdict_context {
    const struct check *check;
    const struct memory *memory;
    const struct ballot *ballot;
};

/* What was last said of each backend. Starts as { 0 }. */
struct printed_verdicts {
    struct hashset by_backend;
    uint64_t gist;    /* of the reasons that the slices have been told: see published/gist.h */
    size_t unsettled; /* backends whose reason will change with their next probes */
};

struct verdict verdict_of(const struct backend *backend);

/* Sentences, in scratch: for that verdict's reason, and for why a claim is barred. */
const char *verdict_detail(const struct backend *backend, const struct verdict_context *context);
const char *bar_sentence(enum bar bar, const struct verdict_context *context);

/* For those of the backends whose verdict has changed. The slices, if any, are told the reasons. */
void verdicts_emit(struct printed_verdicts *printed, const struct outlet *outlet,
                   struct backend_list backends, const struct verdict_context *context,
                   struct slice_set *slices);

/* For those of the backends that have gone. */
void verdicts_emit_gone(struct printed_verdicts *printed, const struct outlet *outlet,
                        struct backend_list backends, const char *why);

#endif
