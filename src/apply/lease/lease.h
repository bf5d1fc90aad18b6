/* Takes, renews and releases the Lease that --lease names. Without one, this process leads. */
#ifndef APPLY_LEASE_LEASE_H
#define APPLY_LEASE_LEASE_H

#include "apply/plan/workqueue.h"
#include "apply/state/verdicts.h"
#include "base/diag.h"
#include "base/opts.h"

extern const struct opt lease_options[];

/* Dies on a wrong option. Call before lease_start, and also when that will not be called. */
void lease_check_options(void);

struct lease_settings {
    const struct workqueue *workqueue;
    const struct verdicts *verdicts;
    int64_t blind_after_ms;      /* a leader offers the Lease once a gap has lasted this long */
    void (*rival_renewed)(void); /* another holder has shown that it is alive */
};

/* Keeps the pointers in the settings. */
void lease_start(const struct lease_settings *settings);

/* The Lease is only watched until the pipeline runs, and released when it stalls or stops. A leader
 * in doubt stands by once it has seen another replica's decision. Call in each turn, before
 * writing. */
void lease_contend(bool is_running);

/* Whether this Service's writes must wait, though the Lease is held: see fitness_holds_back. */
bool lease_holds_back(const char *namespace, const char *service);

/* How long the writes of a Service whose targets do not answer are held back. */
int64_t lease_hold_ms(void);

/* Whether this process has led for so long that its predecessor's last writes have been seen. */
bool lease_has_settled(void);

/* Reads the clock, so it is right even just after the process was stopped and continued. */
bool lease_is_held(void);

/* Whether a renewal is so late that a standby may have taken the Lease early. */
bool lease_is_in_doubt(void);

/* When that doubt begins, or began, unless a renewal succeeds. INT64_MAX if it never does. */
int64_t lease_doubt_begins_ms(void);

/* How long a write that starts now may take, so that it is over before the term ends. A standby may
 * lead sooner than that, so the caller must abandon an unfenced write when the doubt begins. */
int64_t lease_limit_ms(int64_t wanted_ms);

/* Whether it is known who leads. */
bool lease_is_known(void);

/* Whether the Lease may still name this process. */
bool lease_is_claimed(void);

/* EXIT_DONE while waiting for the Lease makes sense to a single run. Otherwise another holder is
 * alive, or the Lease cannot be reached. */
enum exit_status lease_wait_status(void);

#endif
