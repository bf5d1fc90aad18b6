/* The files of a recording. Every call may wait for the disk, and none uses scratch. */
#ifndef APPLY_RECORD_FILES_H
#define APPLY_RECORD_FILES_H

#include <stdint.h>

#include "base/buf.h"

/* Starts with the path and the cap set, and both descriptors at -1. */
struct files {
    const char *path;
    int64_t cap_bytes;
    int directory, file;
    int64_t file_bytes, older_bytes;
    bool sealed;
};

/* Makes the directory and its parents. Sets errno on failure. */
bool files_prepare(const struct files *files, struct error *err);

/* Closes any open file, and starts a draft: a new file that readers ignore. Fails while another
 * process records in the directory. */
bool files_open(struct files *files, struct error *err);

/* Appends whole lines, and deletes the oldest files if that passes the cap. */
bool files_append(struct files *files, struct span lines, struct error *err);

/* Renames the draft, so that it becomes the recording's newest file. */
bool files_seal(struct files *files, struct error *err);

/* Closes the file, and deletes it if it is still a draft. */
void files_close(struct files *files);

#endif
