/* Decides which flows to close, and when to look at the connection table again. No I/O, no clock.
 *
 * A sweep compares every flow with the present slices, so it also finds what went down while
 * nobody was watching. One sweep is not enough: until kube-proxy has changed its rules, a client
 * that was reset reaches the old backend again. So sweeps go on, often after a change or a
 * closed flow, and ever more seldom after that. */
#ifndef DISCONNECT_SWEEPER_H
#define DISCONNECT_SWEEPER_H

#include "disconnect/catalog.h"
#include "disconnect/freshness.h"

#define SWEEP_NEVER INT64_MAX

/* The caller sets dry_run, and leaves the other members zero. */
struct sweeper {
    bool dry_run; /* flows stay in the table, so each is to be named only once */
    struct catalog catalog;
    struct freshness freshness;
    struct flow_sighting *backends; /* those that are down, and had flows lately */
    struct flow_sighting *reported; /* the flows that a dry run has named */
    bool changed;                   /* since the last sweep */
    int64_t active_ms; /* the last change, or the last flow that called for a sweep soon */
    int64_t swept_ms, sweep_took_ms;
};

/* Fills warning if there is something to tell the operator. */
void sweeper_read(struct sweeper *sweeper, const struct record *record, int64_t now_ms,
                  struct error *warning);

/* When the next sweep should begin, which may be in the past, or SWEEP_NEVER. */
int64_t sweeper_due_ms(const struct sweeper *sweeper);

/* Call for each flow of a sweep, with the time at which the sweep began, and again before a flow
 * that has had to wait is closed. */
bool sweeper_should_close(struct sweeper *sweeper, const struct flow *flow, int64_t now_ms,
                          struct flow_match *match);

/* A sweep has found a flow that was not being closed yet, so more may follow. */
void sweeper_note_new_flow(struct sweeper *sweeper, int64_t now_ms);

void sweeper_end_sweep(struct sweeper *sweeper, int64_t began_ms, int64_t now_ms);

void sweeper_free(struct sweeper *sweeper);

#endif
