/* Warns, in the log and by Events, of failed writes and of input that is probably a mistake. */
#ifndef APPLY_OBSERVE_WARNINGS_H
#define APPLY_OBSERVE_WARNINGS_H

#include "apply/report/observer.h"

/* Keeps the pointer. */
const struct observer *warnings_observer(const struct store *store, bool dry_run);

#endif
