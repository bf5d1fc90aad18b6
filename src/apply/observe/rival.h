/* Under --manager upstream, warns when something else writes the same slices or Endpoints. Most
 * likely kube-controller-manager still runs its own controller. */
#ifndef APPLY_OBSERVE_RIVAL_H
#define APPLY_OBSERVE_RIVAL_H

#include "apply/report/observer.h"

/* Keeps the pointer. */
const struct observer *rival_observer(const struct store *store);

#endif
