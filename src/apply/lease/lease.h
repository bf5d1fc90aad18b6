/* Takes, renews and releases the Lease that --lease names. Without one, this process always leads.
 */
#ifndef APPLY_LEASE_LEASE_H
#define APPLY_LEASE_LEASE_H

#include "base/diag.h"
#include "base/opts.h"

extern const struct opt lease_options[];

/* Dies on a wrong option. Call before lease_start, and also when that will not be called. */
void lease_check_options(void);
void lease_start(void);

/* The Lease is only watched until this process is fit to lead, and released when it no longer is.
 */
void lease_contend(bool fit);

/* Reads the clock, so it is right even just after the process was stopped and continued. */
bool lease_is_held(void);

/* How long a write that starts now may take, so that it is over before anyone else may lead. */
int64_t lease_limit_ms(int64_t wanted_ms);

/* Whether it is known who leads. */
bool lease_is_known(void);

/* Whether the Lease may still name this process. */
bool lease_is_claimed(void);

/* EXIT_DONE while waiting for the Lease makes sense to a single run. Otherwise another holder is
 * alive, or the Lease cannot be reached. */
enum exit_status lease_wait_status(void);

#endif
