#include "client/curl_loop.h"

#include "base/hash.h"
#include "base/mem.h"
#include "client/read_ahead.h"
#include "stage/timer.h"

enum { WAKES_A_TURN = 4 }; /* libcurl reads up to 100 records in each */

/* A socket on which a transfer waits. */
struct wait {
    struct wait *prev, *next;
    CURL *easy;
    struct event *event;
};

static CURLM *multi;
static struct wait *waits;
static bool reviews_all; /* during this action libcurl has changed a wait, or its timer */
static struct timer curl_timer, next_turn;
static unsigned wakes; /* since next_turn last fired */
static void (*finish)(CURL *easy, CURLcode code);

/* Debian's libcurl loads GnuTLS for protocols that we never speak. This is GnuTLS's own way to ask
 * that it not set itself up on loading, which takes 1 MiB; whoever does use it sets it up. */
int _gnutls_global_init_skip(void); // NOLINT(*-reserved-identifier,cert-dcl*)
int _gnutls_global_init_skip(void)  // NOLINT(*-reserved-identifier,cert-dcl*)
{
    return 1;
}

/* libevent runs an activated event before it polls any socket or timer. So after a few wake-ups we
 * go on from a timer, or one endless reply would hold up everything else. */
static void wake_if_read_ahead(const struct wait *wait)
{
    if (!(event_get_events(wait->event) & EV_READ) || !read_ahead_has_more(wait->easy))
        return;
    if (wakes++ < WAKES_A_TURN)
        event_active(wait->event, EV_READ, 0);
    else
        timer_start(&next_turn, 0);
}

static void wake_all_read_ahead(void)
{
    const struct wait *wait;

    DL_FOREACH(waits, wait)
        wake_if_read_ahead(wait);
}

static void begin_turn(struct timer *timer)
{
    (void)timer;
    wakes = 0;
    wake_all_read_ahead();
}

/* Runs the transfer that was waiting, if one is given, and those whose timers are due. If any of
 * the latter ran, libcurl has set its timer anew. */
static void drive(const struct wait *ready, int events)
{
    const CURLMsg *message;
    int count;

    reviews_all = !ready;
    curl_multi_socket_action(multi, ready ? event_get_fd(ready->event) : CURL_SOCKET_TIMEOUT,
                             events, &count);
    while ((message = curl_multi_info_read(multi, &count)))
        if (message->msg == CURLMSG_DONE)
            finish(message->easy_handle, message->data.result);
    if (ready && !reviews_all)
        wake_if_read_ahead(ready);
    else
        wake_all_read_ahead();
}

static void socket_ready(evutil_socket_t fd, short what, void *wait)
{
    (void)fd;
    drive(wait, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static struct wait *start_waiting(CURL *easy, curl_socket_t fd, int what)
{
    const int events = (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);
    struct wait *wait = xmalloc(sizeof *wait);

    wait->easy = easy;
    wait->event = event_new(loop_base(), fd, (short)(events | EV_PERSIST), socket_ready, wait);
    if (!wait->event)
        mem_exhausted();
    event_add(wait->event, NULL);
    DL_APPEND(waits, wait);
    return wait;
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *old_wait)
{
    struct wait *old = old_wait;

    (void)context;
    reviews_all = true;
    if (old) {
        DL_DELETE(waits, old);
        event_free(old->event);
        free(old);
    }
    curl_multi_assign(multi, fd, what == CURL_POLL_REMOVE ? NULL : start_waiting(easy, fd, what));
    return 0;
}

static void curl_timer_fired(struct timer *timer)
{
    (void)timer;
    drive(NULL, 0);
}

static int set_curl_timer(CURLM *owner, long delay_ms, void *context)
{
    (void)owner, (void)context;
    reviews_all = true;
    if (delay_ms < 0)
        timer_stop(&curl_timer);
    else
        timer_start(&curl_timer, delay_ms);
    return 0;
}

void curl_loop_init(void (*finished)(CURL *easy, CURLcode code))
{
    finish = finished;
    multi = curl_multi_init();
    if (!multi)
        mem_exhausted();
    timer_init(&curl_timer, curl_timer_fired);
    timer_init(&next_turn, begin_turn);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_curl_timer);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, 256L);
}

void curl_loop_add(CURL *easy)
{
    if (curl_multi_add_handle(multi, easy) != CURLM_OK)
        mem_exhausted();
}

void curl_loop_remove(CURL *easy)
{
    curl_multi_remove_handle(multi, easy);
}
