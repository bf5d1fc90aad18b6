/* Tells supervisors and Prometheus how the pipeline is: --ready-fd and --metrics-address. */
#ifndef STAGE_STATUS_H
#define STAGE_STATUS_H

#include "base/buf.h"
#include "base/opts.h"

/* why_unhealthy and why_unready return NULL if all is well, and otherwise a sentence in scratch. */
struct status_source {
    void (*put_metrics)(struct buf *out);
    const char *(*why_unhealthy)(void);
    const char *(*why_unready)(void);
};

extern const struct opt status_options[];

/* Call before anything opens a descriptor, which could be mistaken for that of --ready-fd. */
void status_note_descriptors(void);

/* Listens if asked to, or dies. Keeps the pointer. */
void status_start(const struct status_source *source);

/* Writes to --ready-fd once the pipeline is ready. */
void status_turn(void);

#endif
