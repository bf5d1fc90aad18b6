/* The output of pure code: it appends records here, and the caller does the I/O. */
#ifndef STREAM_EMITTER_H
#define STREAM_EMITTER_H

#include "stream/record.h"

struct emitter {
    struct buf *out;
    bool may_remove;  /* false for a dump, where a missing object may still exist */
    bool uncommitted; /* a record was written since the last COMMIT */

    /* May be NULL. Called after each record, so that the owner can write "out" and a large change
     * needs no large buffer. */
    void (*spill)(void);

    /* If several jobs share a stream, an object can pass from one job to another. A late RELEASE
     * from the first job must not cancel what the second wants, so it is dropped. */
    bool tracks_authors;
    const char *author; /* the job that is writing; a constant */
    struct authorship *authors;

    enum record_type record_type; /* of the record that is being written, */
    size_t record_start;          /* and its place in out */
    bool holds;
    struct buf held;
};

void emitter_free(struct emitter *emitter);

/* Notes which job wants an object, for a record that was not written with emit_begin. */
void emitter_track(struct emitter *emitter, const struct record *record, const char *author);

/* Starts a record, whose members the caller adds to the returned buf before emit_end. */
struct buf *emit_begin(struct emitter *emitter, enum record_type type);
void emit_end(struct emitter *emitter);

void emit_remove(struct emitter *emitter, const struct identity *id);
void emit_release(struct emitter *emitter, const struct identity *id);
void emit_event(struct emitter *emitter, const struct identity *id,
                const struct event_text *notice);

/* A job may emit a RELEASE as soon as it sees a deletion. While "holds" is set, as during a
 * listing, those records are held back. */
void emitter_hold_releases(struct emitter *emitter, bool holds);

/* Closes the change. The time, a JSON string, is that of its cause and may be absent. */
void emit_commit(struct emitter *emitter, struct span time);

#endif
