/* The lines of a recording, from a file, a directory of files or stdin, gzipped or not. */
#ifndef TAPE_H
#define TAPE_H

#include <zlib.h>

#include "lines.h"
#include "record.h"

struct tape {
    char **paths;
    size_t count, next;
    gzFile file;      /* NULL between files */
    const char *name; /* of the file being read, for messages */
    struct lines lines;
    bool drained;
    bool quiet; /* about lines that are cut short */
};

enum tape_step { TAPE_RECORD, TAPE_ENDED, TAPE_FAILED };

/* The path "-" is stdin. The tape needs tape_close even after a failure. */
bool tape_open(struct tape *tape, const char *path, struct error *err);
void tape_close(struct tape *tape);

/* Before the first record: reads a lone file whole if it is a dump, and not a stream or a
 * recording. Otherwise the span is absent. */
bool tape_take_dump(struct tape *tape, struct span *dump, struct error *err);

/* The record lasts until the next call. A line that a crash cut short is skipped with a warning;
 * any other damage is a failure. */
enum tape_step tape_next(struct tape *tape, struct record *record, struct error *err);

/* "FILE, line N", in scratch. */
const char *tape_place(const struct tape *tape);

/* The last time in a recording, or 0 if it has none or can be read only once. */
int64_t tape_last_time(const char *path);

/* Whether it is the RECORDING that opens a file. */
bool record_is_header(const struct record *record);

/* The record's time, or the fallback if it has none. */
int64_t record_time_ms(const struct record *record, int64_t fallback);

#endif
