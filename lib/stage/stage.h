/* What every stage of a pipeline does: it buffers records for stdout, ends its output with an END
 * record, and exits as soon as it is told to stop or its reader is gone. */
#ifndef STAGE_STAGE_H
#define STAGE_STAGE_H

#include "base/linebuf.h"
#include "stream/record.h"

enum stage_place {
    STAGE_FEEDS_ANOTHER,
    STAGE_LAST, /* prints no END */
};

/* Call before anything can fail, so that even a wrong option reaches the next stage as an END. */
void stage_init(enum stage_place place);

/* Where records are appended. They are written by stage_flush. */
struct buf *stage_out(void);

/* Blocks until all is written. Exits if the reader is gone. */
void stage_flush(void);

/* Flushes if much has gathered; for loops that write many records. */
void stage_flush_if_full(void);

/* Writes the whole lines that have gathered, then END, and exits with its status. */
_Noreturn void stage_end(const struct ending *ending);

/* Readable once SIGTERM, SIGINT or SIGHUP has arrived; stage_stop_ending then describes it. */
int stage_stop_fd(void);
struct ending stage_stop_ending(void);

/* Whether stdout is a pipe or a socket whose reader can be seen to go. */
bool stage_has_reader(void);
_Noreturn void stage_reader_gone(void);

bool stage_input_is_file(void);

/* How long before this process started its input's START record was written. 0 if they are nearly
 * simultaneous, as in a live pipeline. */
int64_t stage_input_age_ms(const struct record *start);

/* Dies with a hint if stdin is a terminal. */
void stage_refuse_terminal(const char *example);

/* For a stage with no event loop: flushes, waits for stdin and reads once. False at its end. */
bool stage_read(struct linebuf *lines);

#endif
