/* Input with no START record: what kubectl prints, or saved watch events. */
#ifndef DUMP_H
#define DUMP_H

#include "engine.h"

/* Whether the first line of the input opens a stream, and not a dump. */
bool dump_is_stream(struct span first_line);

/* Computes from a whole dump, and writes the result as a stream that lacks only its END. */
bool dump_compute(struct engine *engine, struct span text, struct error *err);

#endif
