/* Where deciding code puts its records, without knowing what becomes of them. */
#ifndef SINK_H
#define SINK_H

#include "record.h"

struct sink {
    struct buf *out;
    bool may_remove;  /* false for a dump, whose silence about an object proves nothing */
    bool uncommitted; /* a record was written since the last COMMIT */

    /* May empty out between records, so that a big change needs no big buffer. */
    void (*spill)(void);

    bool holds;
    struct buf held;
};

/* Starts a record, whose members the caller adds to the returned buf before sink_close. */
struct buf *sink_open(struct sink *sink, enum record_type type);
void sink_close(struct sink *sink);

void sink_remove(struct sink *sink, const struct identity *id);
void sink_release(struct sink *sink, const struct identity *id);
void sink_event(struct sink *sink, const struct identity *id, const struct notice *notice);

/* A job lets go of an object the moment it sees it go. While the view is not whole, that waits. */
void sink_hold_releases(struct sink *sink, bool holds);

/* Closes the change. The time, a JSON string, is that of its cause and may be absent. */
void sink_commit(struct sink *sink, struct span time);

#endif
