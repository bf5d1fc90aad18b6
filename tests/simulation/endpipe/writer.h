/* A replica's model of k8s-apply: it keeps what is wanted, and works out which write is due. */
#ifndef SIMULATION_ENDPIPE_WRITER_H
#define SIMULATION_ENDPIPE_WRITER_H

#include "../world/cluster.h"
#include "stream/record.h"

struct want {
    char *line; /* the APPLY or REMOVE record, or NULL */
    bool is_removal, demotes_first;
    struct stamp basis;
    struct endpoints endpoints;

    const struct version *known; /* from the watch or from a reply; NULL if there is none */
    bool is_pending;             /* the object is not known to be as wanted */
    int64_t reply_ms;            /* when the write in flight is answered or given up, or 0 */
};

/* Starts as { 0 }. */
struct writer {
    struct want wants[MAX_OBJECTS];
};

struct write {
    struct object *object;
    const struct version *base; /* the API server refuses the write if this is not the latest */
    char *text;                 /* on the heap; NULL for a deletion */
};

void writer_free(struct writer *writer);

/* Takes an APPLY, a REMOVE or a RELEASE. */
void writer_take_record(struct writer *writer, const struct record *record);
void writer_see(struct writer *writer, const struct version *version);

/* Finds a write that may be sent now. The caller then says when its reply comes. */
bool writer_next(struct writer *writer, struct write *write);
void writer_await_reply(struct writer *writer, const struct write *write, int64_t reply_ms);

bool writer_is_idle(const struct writer *writer);

/* Whether it knows the latest version of each of the Service's slices. */
bool writer_knows_slices(const struct writer *writer);

/* What the Service's slices will list once they are as wanted. */
struct endpoints writer_wanted_endpoints(const struct writer *writer);

#endif
