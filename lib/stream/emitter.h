/* Where deciding code puts its records, without knowing what becomes of them. */
#ifndef STREAM_EMITTER_H
#define STREAM_EMITTER_H

#include "stream/record.h"

struct emitter {
    struct buf *out;
    bool may_remove;  /* false for a dump, whose silence about an object proves nothing */
    bool uncommitted; /* a record was written since the last COMMIT */

    /* May empty out between records, so that a big change needs no big buffer. */
    void (*spill)(void);

    /* Where several jobs share a stream, an object can pass from one to another. The late RELEASE
     * of the first must then not cancel what the second wants, so it is dropped. */
    bool tracks_authors;
    const char *author; /* the job that is writing; a constant */
    struct authorship *authors;

    enum record_type record_type; /* of the record that is being written, */
    size_t record_start;          /* and its place in out */
    bool holds;
    struct buf held;
};

void emitter_free(struct emitter *emitter);

/* Tells who wants an object, from a record that was written by other means. */
void emitter_track(struct emitter *emitter, const struct record *record, const char *author);

/* Starts a record, whose members the caller adds to the returned buf before emit_end. */
struct buf *emit_begin(struct emitter *emitter, enum record_type type);
void emit_end(struct emitter *emitter);

void emit_remove(struct emitter *emitter, const struct identity *id);
void emit_release(struct emitter *emitter, const struct identity *id);
void emit_event(struct emitter *emitter, const struct identity *id,
                const struct event_text *notice);

/* A job lets go of an object the moment it sees it go. While the view is not whole, that waits. */
void emitter_hold_releases(struct emitter *emitter, bool holds);

/* Closes the change. The time, a JSON string, is that of its cause and may be absent. */
void emit_commit(struct emitter *emitter, struct span time);

#endif
