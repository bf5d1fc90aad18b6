/* Runs jobs over a stream of records. Pure: the same records in give the same bytes out. */
#ifndef COMPUTE_ENGINE_H
#define COMPUTE_ENGINE_H

#include "compute/job.h"
#include "stream/state.h"

struct engine_settings {
    const char *manager;
    int64_t max_endpoints;
};

struct engine {
    struct cluster cluster;
    struct view view;
    struct emitter emitter;
    struct job *jobs;
    const struct opt *options; /* ep-compute's own, to record in START; may be NULL */
    unsigned kinds;            /* the KIND_BITs that some job reads */
    bool omits_unused;         /* objects that no later stage needs are read, but not passed on */
    int64_t omitted[RECORD_DELETED + 1]; /* how many were omitted, by record type */
    struct stream_state stream;
};

/* The engine must not move afterwards. Spill is as in struct emitter. */
void engine_init(struct engine *engine, struct buf *out, void (*spill)(void));
void engine_free(struct engine *engine);

bool engine_add_job(struct engine *engine, const char *name, const struct engine_settings *settings,
                    struct error *err);

/* Fails, naming the job and the kind, if a job needs more than these KIND_BITs. */
bool engine_check_kinds(const struct engine *engine, unsigned have, struct error *err);

/* Passes the record on, followed by the records that it causes. Fails on a START that lacks a
 * needed kind, and on a seen object that has no identity. */
bool engine_handle(struct engine *engine, const struct record *record, struct error *err);

/* Reads one object, and writes nothing. */
bool engine_load_object(struct engine *engine, struct span object, bool deleted, struct error *err);

/* Call after an input that ended without an error. Returns false if a job considers the run a
 * failure. */
bool engine_finish(struct engine *engine, struct error *err);

#endif
