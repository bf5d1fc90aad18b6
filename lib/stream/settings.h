/* A stage notes its settings in the START record, so that a recording can be recomputed. */
#ifndef STREAM_SETTINGS_H
#define STREAM_SETTINGS_H

#include "base/opts.h"
#include "stream/record.h"

/* Writes a member for each option of the table that has a value, as the command line spells it. The
 * table may be NULL. */
void settings_put(struct buf *out, const struct opt *table);

/* Passes on a record with one member set to this JSON, in place of any that it had. */
void record_pass_on_with(struct buf *out, const struct record *record, const char *key,
                         struct span json);

#endif
