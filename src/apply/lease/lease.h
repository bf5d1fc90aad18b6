/* Takes, renews and releases the Lease that --lease names. Without that option, this process always
 * leads. */
#ifndef APPLY_LEASE_LEASE_H
#define APPLY_LEASE_LEASE_H

#include "apply/plan/workqueue.h"
#include "apply/state/verdicts.h"
#include "base/diag.h"
#include "base/opts.h"

extern const struct opt lease_options[];

/* Dies if the options of the Lease are invalid. Call it before lease_start, and also in a dry
 * run. */
void lease_check_options(void);

struct lease_settings {
    const struct workqueue *workqueue;
    const struct verdicts *verdicts;
    int64_t blind_after_ms;      /* a leader offers to hand over after a watch is down this long */
    void (*rival_renewed)(void); /* called when another holder renews the Lease */
};

/* Keeps the pointers in the settings. */
void lease_start(const struct lease_settings *settings);

/* Call in each turn of the loop, before writing. While the pipeline is not running (it has not
 * synced, has stalled or is stopping), the Lease is only read, and is released if we hold it. A
 * leader whose renewal is late stands by once it has seen another replica's decision. */
void lease_contend(bool is_running);

/* Whether the writes of the Service "namespace/name" must wait, though the Lease is held: see
 * fitness_holds_back. */
bool lease_holds_back(const char *service);

/* How long the writes of a Service whose targets do not answer are held back. */
int64_t lease_hold_ms(void);

/* Whether this process has led for so long that its predecessor's last writes have been seen. */
bool lease_has_settled(void);

/* Whether this process may write. It reads the clock, so the answer is right even just after
 * SIGSTOP and SIGCONT. */
bool lease_is_held(void);

/* Whether a renewal is so late that a standby may have taken the Lease early. */
bool lease_is_in_doubt(void);

/* When lease_is_in_doubt becomes true, unless a renewal succeeds first. INT64_MAX for never. */
int64_t lease_doubt_begins_ms(void);

/* How long a write that starts now may take, so that it is over before the term ends. A standby may
 * lead sooner than that, so the caller must abandon an unfenced write when the doubt begins. */
int64_t lease_limit_ms(int64_t wanted_ms);

/* Whether the Lease has been read, or none is used. */
bool lease_is_known(void);

/* Whether the Lease may still name this process. */
bool lease_is_claimed(void);

/* For a run that ends by itself: EXIT_DONE while it is worth waiting for the Lease. Otherwise the
 * status to exit with, because another holder is alive or the Lease cannot be reached. */
enum exit_status lease_wait_status(void);

#endif
