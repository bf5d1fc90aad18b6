/* Records all that k8s-apply reads and writes. It waits for the disk only at the start and at the
 * end. */
#ifndef APPLY_RECORD_RECORDER_H
#define APPLY_RECORD_RECORDER_H

#include "apply/report/observer.h"
#include "base/opts.h"
#include "stream/record.h"

extern const struct opt recorder_options[];

/* Starts the recording. The observer does nothing unless one was asked for. */
const struct observer *recorder_observer(void);

#endif
