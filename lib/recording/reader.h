/* The lines of a recording, from a file, a directory of files or stdin, gzipped or not. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include <zlib.h>

#include "base/linebuf.h"
#include "stream/record.h"

struct recording {
    char **paths;
    size_t count, next;
    gzFile file;      /* NULL between files */
    const char *name; /* of the file being read, for messages */
    struct linebuf lines;
    bool drained;
    bool quiet; /* do not warn of skipped files and lines */
};

enum recording_step { RECORDING_RECORD, RECORDING_ENDED, RECORDING_FAILED };

/* The path "-" is stdin. The recording needs recording_close even after a failure. */
bool recording_open(struct recording *recording, const char *path, struct error *err);
void recording_close(struct recording *recording);

/* Call before the first record. If the input is a dump, and not a stream or a recording, this reads
 * all of it. Otherwise the span is absent. */
bool recording_read_dump(struct recording *recording, struct span *dump, struct error *err);

/* The record lasts until the next call. A line that a crash cut short is skipped with a warning;
 * any other damage is a failure. */
enum recording_step recording_next(struct recording *recording, struct record *record,
                                   struct error *err);

/* "FILE, line N", in scratch. */
const char *recording_place(const struct recording *recording);

/* The last time in a recording, or 0 if it has none or can be read only once. */
int64_t recording_last_time(const char *path);

#endif
