/* The recorder's thread: the only code in k8s-apply that touches the recording's directory. */
#ifndef APPLY_RECORD_DISK_H
#define APPLY_RECORD_DISK_H

#include "stream/snapshot.h"

enum disk_step {
    DISK_OPEN,  /* start a new file, under a name that readers ignore */
    DISK_WRITE, /* append a line */
    DISK_SEAL,  /* the file's snapshot is complete: give the file its final name */
};

struct disk_status {
    size_t backlog;  /* bytes asked for and not yet written */
    bool busy;       /* some step has not been carried out yet */
    unsigned seals;  /* how many DISK_SEAL steps have succeeded */
    unsigned faults; /* after a fault, steps are skipped until the next DISK_OPEN */
    bool misconfigured;
    struct error fault; /* the latest */
};

/* Starts the thread, whose first step is to make the directory. */
void disk_start(const char *directory, int64_t cap_bytes);

/* Queues a step. DISK_WRITE holds the line until it is written. */
void disk_ask(enum disk_step step, struct line *line);

/* Waits up to patience_ms for all steps to be carried out, and then returns the status. */
struct disk_status disk_status(int64_t patience_ms);

#endif
