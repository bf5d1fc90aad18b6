/* Keeps a recording of all that k8s-apply reads and writes. No call here ever waits for the disk.
 */
#ifndef APPLY_RECORD_RECORDER_H
#define APPLY_RECORD_RECORDER_H

#include "apply/report/observer.h"
#include "base/opts.h"
#include "stream/record.h"

extern const struct opt recorder_options[];

/* Starts the recording. The observer does nothing unless one was asked for. */
const struct observer *recorder_observer(void);

#endif
