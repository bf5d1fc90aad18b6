/* Which writes a database server holds, as far as the server reports them. */
#ifndef CHECK_LINEAGE_H
#define CHECK_LINEAGE_H

#include "json/json.h"

/* The most runs of consecutive transactions in a GTID set. A set with more counts as unknown. */
enum { MAX_GTID_RUNS = 256 };

/* All 0 if the server reports nothing. To keep a copy, use lineage_set and lineage_free. */
struct lineage {
    uint64_t cluster;  /* PostgreSQL's system identifier, or the hash of a replica set's name */
    uint32_t timeline; /* of a PostgreSQL primary; or the term of MongoDB's */
    uint64_t position; /* in PostgreSQL's log */
    const char *gtids; /* the GTID set of MySQL or MariaDB; "" if it is known to be empty */
};

static inline bool lineage_is_known(const struct lineage *lineage)
{
    return lineage->cluster || lineage->gtids;
}

/* Whether it shows which writes the server holds. A managed PostgreSQL may hide them. */
static inline bool lineage_has_history(const struct lineage *lineage)
{
    return lineage->timeline || lineage->position || lineage->gtids;
}

/* Whether a server reports a term that it won in an election, as MongoDB does. PostgreSQL reports
 * a position with its timeline, and that timeline shows only that somebody promoted the server. */
static inline bool lineage_is_of_elected_term(const struct lineage *lineage)
{
    return lineage->timeline && !lineage->position;
}

/* Whether both are known, and have nothing in common. */
bool lineage_is_of_other_cluster(const struct lineage *lineage, const struct lineage *other);

/* Whether both have a history, both are of one cluster, and the first holds every write that the
 * goal holds. */
bool lineage_reaches(const struct lineage *lineage, const struct lineage *goal);

/* Whether the text has only the characters of a GTID set, and is within MAX_GTID_BYTES and
 * MAX_GTID_RUNS. */
bool gtids_are_valid(const char *text);

void lineage_set(struct lineage *kept, const struct lineage *lineage);
void lineage_free(struct lineage *kept);

/* These write and read it as members of a JSON object. The lineage that is read borrows its text
 * from the object. */
void lineage_put(struct buf *out, const struct lineage *lineage);
struct lineage lineage_read(const cJSON *object);

#endif
