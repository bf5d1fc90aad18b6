#include "client/curl_loop.h"

#include "base/mem.h"
#include "stage/timer.h"

static CURLM *multi;
static struct timer curl_timer;
static void (*finish)(CURL *easy, CURLcode code);

static void drive(curl_socket_t fd, int events)
{
    const CURLMsg *message;
    int count;

    curl_multi_socket_action(multi, fd, events, &count);
    while ((message = curl_multi_info_read(multi, &count)))
        if (message->msg == CURLMSG_DONE)
            finish(message->easy_handle, message->data.result);
}

static void socket_ready(evutil_socket_t fd, short what, void *context)
{
    (void)context;
    drive(fd, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *old_event)
{
    const int events = (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);
    struct event *event = NULL;

    (void)easy, (void)context;
    if (old_event)
        event_free(old_event);
    if (what != CURL_POLL_REMOVE) {
        event = event_new(loop_base(), fd, (short)(events | EV_PERSIST), socket_ready, NULL);
        if (!event)
            mem_exhausted();
        event_add(event, NULL);
    }
    curl_multi_assign(multi, fd, event);
    return 0;
}

static void curl_timer_fired(struct timer *timer)
{
    (void)timer;
    drive(CURL_SOCKET_TIMEOUT, 0);
}

static int set_curl_timer(CURLM *owner, long delay_ms, void *context)
{
    (void)owner, (void)context;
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
