/* The few records of a stream that still hold: the latest about each object, want and verdict. The
 * recorder restates them in a snapshot, and a replay compares them across a restart. */
#ifndef DIGEST_H
#define DIGEST_H

#include <stdatomic.h>

#include "record.h"
#include "table.h"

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
enum fact_sort { FACT_SEEN, FACT_GAP, FACT_DNS, FACT_VERDICT, FACT_WANT, FACT_RESULT, FACT_SORTS };

struct fact {
    UT_hash_handle hh;
    struct line *line; /* NULL for a seen object in a brief digest */
    enum record_type type;
    unsigned era; /* the digest's, when it was last stated */
    char key[];
};

/* Starts as { 0 }. */
struct digest {
    bool is_brief; /* of a seen object it keeps no record, only what fact_identity gives */
    struct fact *facts[FACT_SORTS];
    struct line *start, *synced; /* NULL until there is one */
    size_t bytes;                /* of the facts' lines */
    unsigned era;                /* the owner's to raise */
    bool listing;                /* a SYNCED is awaited */
    bool open;                   /* a COMMIT is awaited */
};

/* Holds the line, which has the record's bytes, if it needs it. Given NULL, it makes its own. */
void digest_take(struct digest *digest, const struct record *record, struct line *line);

/* Whether the record is part of a change, and counts only once a COMMIT follows. */
bool record_opens_change(const struct record *record);

/* The object that a FACT_SEEN or FACT_WANT is about, with no uid. Texts are in scratch. */
struct identity fact_identity(const struct fact *fact);

/* Forgets the DNS answers of Services that are gone. */
void digest_tidy(struct digest *digest);

void digest_forget(struct digest *digest, enum fact_sort sort, struct fact *fact);
void digest_free(struct digest *digest);

#endif
