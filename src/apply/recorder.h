/* Keeps a recording of all that k8s-apply reads and writes. No call here ever waits for the disk.
 */
#ifndef RECORDER_H
#define RECORDER_H

#include "opts.h"
#include "record.h"

extern const struct opt recorder_options[];

/* Each of these does nothing unless a recording was asked for. */
void recorder_start(void);
void recorder_take(const struct record *record);
void recorder_take_result(struct span line);
void recorder_finish(const struct ending *ending);

#endif
