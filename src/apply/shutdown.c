#include "apply/shutdown.h"

#include "apply/lease/lease.h"
#include "apply/shadow/shadow.h"
#include "apply/write/events.h"
#include "apply/write/writer.h"
#include "stage/loop.h"
#include "stage/stage.h"

enum { HURRY_MS = 500, WITHDRAWAL_MS = 3000, RELEASE_MS = 2000 };

static enum { RUNNING, DRAINING, HURRYING, RELEASING } phase;
static bool by_signal;
static int exit_status;
static struct timer deadline;
static struct store *store;

static _Noreturn void exit_now(void)
{
    const struct ending ending = { .status = exit_status,
                                   .signal = by_signal ? "TERM" : NULL,
                                   .stage = diag_program() };

    observe_exit(&ending);
    stage_end(&ending);
}

static void release_lease(void)
{
    if (exit_status == EXIT_DONE && phase == DRAINING)
        exit_status = shadow_differences() > 0 ? EXIT_DIFFERS : (int)writer_exit_status();
    phase = RELEASING;
    writer_cancel();
    lease_contend(false);
    if (!lease_is_claimed())
        exit_now();
    timer_start(&deadline, RELEASE_MS);
}

static void time_is_up(struct timer *timer)
{
    (void)timer;
    if (phase == RELEASING)
        exit_now();
    release_lease();
}

void shutdown_init(struct store *given)
{
    store = given;
    timer_init(&deadline, time_is_up);
}

void shutdown_drain(int status)
{
    if (phase == RELEASING)
        return;
    phase = DRAINING;
    exit_status = status;
    writer_drain();
}

void shutdown_hurry(int status)
{
    if (phase == RELEASING)
        return;
    shutdown_drain(status);
    phase = HURRYING;
    timer_start(&deadline, HURRY_MS);
}

void shutdown_stop(int status)
{
    if (by_signal || phase == RELEASING)
        return;
    by_signal = true;
    shutdown_hurry(status);
    if (store_wind_down(store, true))
        timer_start(&deadline, WITHDRAWAL_MS);
}

bool shutdown_has_begun(void)
{
    return phase != RUNNING;
}

bool shutdown_is_by_signal(void)
{
    return by_signal;
}

bool shutdown_is_releasing(void)
{
    return phase == RELEASING;
}

void shutdown_turn(void)
{
    if (phase == RELEASING && !lease_is_claimed())
        exit_now();
    if ((phase == DRAINING || phase == HURRYING) &&
        ((writer_idle() && events_idle()) || (phase == HURRYING && !lease_is_held())))
        release_lease();
}
