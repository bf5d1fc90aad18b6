/* Fills the model from a recording or a saved stream, up to the instant in question. Of a large one
 * it keeps only what the queries ask for, and reads it again if more is needed. */
#ifndef WHY_SOURCE_RECORDING_H
#define WHY_SOURCE_RECORDING_H

#include "recording/reader.h"
#include "why/source/source.h"

/* The recording is open, and is that of the source's only path. */
enum exit_status recording_fill(struct model_source *source, struct recording *recording,
                                struct error *err);

#endif
