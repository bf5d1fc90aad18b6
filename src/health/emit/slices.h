/* Puts a Service's backends into its slices. The changes are printed at the next
 * reconciler_flush. */
#ifndef HEALTH_EMIT_SLICES_H
#define HEALTH_EMIT_SLICES_H

#include "health/sources/group.h"
#include "slices/reconciler.h"

/* What the slices' annotations keep for the next start. Texts are borrowed, and may be NULL. */
struct slice_notes {
    const char *answers, *drained, *memory;
    const char *problems, *refreshed; /* see refresh.h */
};

/* Whether the backend is published at all, ready or not. */
static inline bool backend_is_published(const struct backend *backend)
{
    return !backend->gone && backend->refusal == REASON_OK && backend->seen.known;
}

/* The backend's endpoint as it is to be published. Texts are borrowed from the backend, or in
 * scratch. */
struct endpoint backend_endpoint(const struct backend *backend, enum hints hints);

/* The value of ANNOTATION_DRAINED, in scratch. */
const char *slices_drained_note(struct backends *backends);

void slices_set_template(struct slice_set *slices, const struct service_spec *spec,
                         struct slice_notes notes);

/* Adds, changes or drops the backend's endpoint. "Drained" is the value of ANNOTATION_DRAINED. */
void slices_put(struct slice_set *slices, const struct backend *backend, enum hints hints,
                const char *drained);

#endif
