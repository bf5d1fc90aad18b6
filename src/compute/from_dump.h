/* Runs the jobs over input that has no START record. */
#ifndef COMPUTE_FROM_DUMP_H
#define COMPUTE_FROM_DUMP_H

#include "compute/engine.h"
#include "stream/dump.h"

/* Computes from a whole dump, and writes the result as a stream that lacks only its END. */
bool compute_from_dump(struct engine *engine, struct span text, struct error *err);

#endif
