/* Runs the jobs over input that has no START record. */
#ifndef DUMP_H
#define DUMP_H

#include "dumpread.h"
#include "engine.h"

/* Computes from a whole dump, and writes the result as a stream that lacks only its END. */
bool dump_compute(struct engine *engine, struct span text, struct error *err);

#endif
