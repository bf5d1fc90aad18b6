#include "stage/loop.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "stage/stage.h"

static const struct loop_handlers *on;
static struct reader input;
static struct event *stdin_event;
/* These are volatile so that the compiler keeps them. Otherwise LeakSanitizer would report the
 * events as leaks once they have fired. */
static struct event *volatile stop_event, *volatile reader_event;
static bool stdin_is_file; /* always readable, and epoll refuses it */

static struct event *new_event(int fd, short what, event_callback_fn callback)
{
    struct event *event = event_new(loop_base(), fd, what, callback, NULL);

    if (!event)
        mem_exhausted();
    return event;
}

/* Hands on the records that have arrived. False once the input is over. */
static bool take_records(void)
{
    struct record record;
    struct ending ending;

    for (;;) {
        const struct scratch_mark mark = scratch_mark();
        const enum reader_step step = reader_next(&input, &record, &ending);

        if (step == READER_NEEDS_INPUT)
            return true;
        if (step == READER_FAILED)
            diag_warn("%s", ending.reason);
        if (step != READER_RECORD)
            break;
        on->record(&record);
        scratch_release(mark);
    }
    event_del(stdin_event);
    (on->ended ? on->ended : stage_end)(&ending);
    return false;
}

static void stdin_ready(evutil_socket_t fd, short what, void *context)
{
    const ssize_t got = linebuf_read(&input.lines, STDIN_FILENO);

    (void)fd, (void)what, (void)context;
    if (got == -1 && errno != EINTR && errno != EAGAIN)
        diag_die(EXIT_TEMPORARY, "read stdin: %s", strerror(errno));
    input.at_end = got == 0;
    if (take_records() && stdin_is_file)
        event_add(stdin_event, &(struct timeval){ 0 });
}

static bool can_poll(int fd)
{
    const int probe = epoll_create1(EPOLL_CLOEXEC);
    const bool can = epoll_ctl(probe, EPOLL_CTL_ADD, fd, &(struct epoll_event){ 0 }) == 0;

    close(probe);
    return can;
}

static void watch_stdin(void)
{
    stdin_is_file = !can_poll(STDIN_FILENO);
    stdin_event = stdin_is_file ? new_event(-1, 0, stdin_ready)
                                : new_event(STDIN_FILENO, EV_READ | EV_PERSIST, stdin_ready);
    event_add(stdin_event, stdin_is_file ? &(struct timeval){ 0 } : NULL);
}

static void stop_ready(evutil_socket_t fd, short what, void *context)
{
    const struct ending ending = stage_stop_ending();

    (void)fd, (void)what, (void)context;
    (on->stopped ? on->stopped : stage_end)(&ending);
}

static void reader_left(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what, (void)context;
    (on->reader_gone ? on->reader_gone : stage_reader_gone)();
}

/* An epoll set that asks nothing of stdout becomes readable only on an error or a hang-up. A plain
 * read event would also fire for a socket that the reader has merely shut for writing. */
static void watch_reader(void)
{
    const int hangups = epoll_create1(EPOLL_CLOEXEC);

    if (epoll_ctl(hangups, EPOLL_CTL_ADD, STDOUT_FILENO, &(struct epoll_event){ 0 }) == -1)
        diag_die(EXIT_TEMPORARY, "watch stdout: %s", strerror(errno));
    reader_event = new_event(hangups, EV_READ, reader_left);
    event_add(reader_event, NULL);
}

void loop_run(const struct loop_handlers *handlers)
{
    const struct scratch_mark mark = scratch_mark();

    on = handlers;
    stop_event = new_event(stage_stop_fd(), EV_READ, stop_ready);
    event_add(stop_event, NULL);
    if (stage_has_reader())
        watch_reader();
    if (on->record)
        watch_stdin();
    for (;;) {
        if (on->turn)
            on->turn();
        stage_flush();
        scratch_release(mark);
        if (event_base_loop(loop_base(), EVLOOP_ONCE) == -1)
            diag_die(EXIT_TEMPORARY, "the event loop failed: %s", strerror(errno));
    }
}
