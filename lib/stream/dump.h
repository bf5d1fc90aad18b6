/* Finds the objects in a file that a user has: what kubectl prints, manifests, or watch events. */
#ifndef STREAM_DUMP_H
#define STREAM_DUMP_H

#include "k8s/fields.h"
#include "stream/record.h"

/* To embed in its owner. */
struct dump_reader {
    /* Each object of a kind in the table comes as an ADDED or DELETED record, trimmed as k8s-watch
     * would have. Records of other types come as they are, but for those that frame a stream. */
    bool (*take)(struct dump_reader *reader, const struct record *record, struct error *err);

    /* May be NULL. If set, it chooses the objects in place of the table of kinds: it returns the
     * fields to keep of an object, or NULL to skip it. It is also called, with an absent object,
     * for each list of a single kind. */
    const struct field *(*choose)(struct dump_reader *reader, const char *api_version,
                                  const char *kind, struct span object);

    unsigned kinds; /* set to the KIND_BITs that the dump covers */
    size_t line;    /* set to where the object that is handed over begins */
};

/* An error names the cause and the place, and quotes no value from the file. */
bool dump_read(struct dump_reader *reader, struct span bytes, struct error *err);

/* Whether the first line of the input opens a stream, and not a dump. */
bool dump_is_stream(struct span first_line);

#endif
