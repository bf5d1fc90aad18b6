/* The records of a stream that are still current: the latest one about each object, desired state
 * and verdict. The recorder writes them as a snapshot, and a replay compares them across a
 * restart. */
#ifndef STREAM_SNAPSHOT_H
#define STREAM_SNAPSHOT_H

#include <stdatomic.h>

#include "base/hash.h"
#include "stream/record.h"
#include "stream/state.h"

/* A record's bytes and its newline. Never changed, so threads may share it. */
struct line {
    atomic_uint users;
    size_t len;
    char text[];
};

struct line *line_new(struct span record);
struct line *line_hold(struct line *line);
void line_drop(struct line *line); /* takes NULL */
struct record line_record(const struct line *line);

/* In the order of a snapshot. */
enum entry_kind {
    ENTRY_SEEN,
    ENTRY_GAP,
    ENTRY_DNS,
    ENTRY_VERDICT,
    ENTRY_STATUS,
    ENTRY_WANT,
    ENTRY_RESULT,
    ENTRY_KINDS
};

struct snapshot_entry {
    UT_hash_handle hh;
    struct line *line; /* NULL for a seen object in a brief snapshot */
    enum record_type type;
    unsigned generation; /* the snapshot's, when it was last stated */
    char key[];
};

/* Starts as { 0 }. */
struct snapshot {
    /* If set, only the identity of a seen object is kept: see snapshot_entry_identity. */
    bool is_brief;
    struct snapshot_entry *entries[ENTRY_KINDS];
    struct line *start, *synced; /* NULL until there is one */
    size_t bytes;                /* of all the entries' lines */
    /* Raised by the owner, to find the entries that are not restated. */
    unsigned generation;
    struct stream_state stream;
};

/* "line" holds the record's bytes, and the snapshot takes a reference to it if it keeps the record.
 * If line is NULL, the snapshot makes its own. */
void snapshot_update(struct snapshot *snapshot, const struct record *record, struct line *line);

/* The object that an ENTRY_SEEN or ENTRY_WANT is about, with no uid. Texts are in scratch. */
struct identity snapshot_entry_identity(const struct snapshot_entry *entry);

/* Forgets the DNS answers of Services that are gone. */
void snapshot_drop_stale_dns(struct snapshot *snapshot);

void snapshot_remove(struct snapshot *snapshot, enum entry_kind kind, struct snapshot_entry *entry);
void snapshot_free(struct snapshot *snapshot);

#endif
