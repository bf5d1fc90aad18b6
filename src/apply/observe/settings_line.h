/* Logs one line at the start, with the settings of k8s-apply and of each stage named in the START
 * record. */
#ifndef APPLY_OBSERVE_SETTINGS_LINE_H
#define APPLY_OBSERVE_SETTINGS_LINE_H

#include "apply/report/observer.h"
#include "base/opts.h"

/* Keeps the pointer to k8s-apply's own options, none of which may hold a secret. */
const struct observer *settings_line_observer(const struct opt_group *groups);

#endif
