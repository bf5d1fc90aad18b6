/* The readable log of changes: "shop/web: +192.0.2.7, -192.0.2.4 (timeout)". */
#ifndef APPLY_OBSERVE_CHANGELOG_H
#define APPLY_OBSERVE_CHANGELOG_H

#include "apply/report/observer.h"
#include "apply/state/verdicts.h"
#include "base/opts.h"

extern const struct opt changelog_options[];

/* Keeps the pointer. */
const struct observer *changelog_observer(const struct verdicts *verdicts);

#endif
