/* One line on a terminal that shows how far a long first listing has come. */
#ifndef WATCH_PROGRESS_H
#define WATCH_PROGRESS_H

#include "base/buf.h"

/* Does nothing unless stderr is a terminal and the records go elsewhere. */
void progress_start(void (*describe)(struct buf *line));

/* Clears the line, so that a message can take its place. It comes back by itself. */
void progress_wipe(void);

void progress_stop(void);

#endif
