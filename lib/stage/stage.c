#include "stage/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    FULL_BYTES = 60 << 10,
    KEPT_BYTES = 256 << 10,
    STOP_PATIENCE_MS = 300,
    START_SKEW_MS = 2000
};

static enum stage_place own_place;
static int64_t started_wall_ms;
static struct buf out;
static int stop_pipe[2] = { -1, -1 };
static volatile sig_atomic_t stop_signal;

static void note_stop(int number)
{
    const int saved = errno;

    stop_signal = number;
    (void)!write(stop_pipe[1], "", 1);
    errno = saved;
}

static void end_with(int status, const char *reason)
{
    stage_end(&(struct ending){ .status = status, .stage = diag_program(), .reason = reason });
}

void stage_init(enum stage_place place)
{
    static const int stops[] = { SIGTERM, SIGINT, SIGHUP };

    own_place = place;
    started_wall_ms = clock_wall_ms();
    buf_reserve(&out, 4096); /* so that END can be written when memory has run out */
    diag_on_die(end_with);
    signal(SIGPIPE, SIG_IGN);
    if (pipe2(stop_pipe, O_CLOEXEC | O_NONBLOCK) == -1)
        diag_die(EXIT_TEMPORARY, "make a pipe: %s", strerror(errno));
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct sigaction old;

        /* No SA_RESTART, so that a blocked write notices. What nohup ignores stays ignored. */
        if (sigaction(stops[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(stops[i], &(struct sigaction){ .sa_handler = note_stop }, NULL);
    }
}

struct buf *stage_out(void)
{
    return &out;
}

void stage_reader_gone(void)
{
    exit(stop_signal ? EXIT_DONE : EXIT_TEMPORARY);
}

static bool wait_writable(int timeout_ms)
{
    return poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, timeout_ms) != 0;
}

void stage_flush(void)
{
    for (size_t done = 0; done < out.len;) {
        size_t len = out.len - done;
        ssize_t wrote;

        /* Once told to stop, write only what cannot block, and do not wait for a stalled reader. */
        if (stop_signal && !wait_writable(STOP_PATIENCE_MS))
            stage_reader_gone();
        if (stop_signal && len > PIPE_BUF)
            len = PIPE_BUF;
        wrote = write(STDOUT_FILENO, out.p + done, len);
        if (wrote >= 0) {
            done += (size_t)wrote;
        } else if (errno == EAGAIN) {
            wait_writable(-1);
        } else if (errno != EINTR) {
            if (errno != EPIPE)
                diag_warn("write to stdout: %s", strerror(errno));
            stage_reader_gone();
        }
    }
    buf_cut(&out, 0);
    if (out.cap > KEPT_BYTES)
        buf_free(&out);
}

void stage_flush_if_full(void)
{
    if (out.len >= FULL_BYTES)
        stage_flush();
}

void stage_end(const struct ending *ending)
{
    const char *newline = out.len ? memrchr(out.p, '\n', out.len) : NULL;

    buf_cut(&out, newline ? (size_t)(newline - out.p) + 1 : 0);
    if (own_place == STAGE_FEEDS_ANOTHER && !isatty(STDOUT_FILENO))
        record_put_end(&out, ending);
    stage_flush();
    exit(ending->status);
}

int stage_stop_fd(void)
{
    return stop_pipe[0];
}

struct ending stage_stop_ending(void)
{
    const char *name = stop_signal == SIGINT ? "INT" : stop_signal == SIGHUP ? "HUP" : "TERM";

    return (struct ending){ .status = EXIT_DONE, .signal = name, .stage = diag_program() };
}

bool stage_has_reader(void)
{
    struct stat st;

    if (fstat(STDOUT_FILENO, &st) == -1)
        return false;
    return S_ISSOCK(st.st_mode) ||
           (S_ISFIFO(st.st_mode) && (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_WRONLY);
}

bool stage_input_is_file(void)
{
    struct stat st;

    return fstat(STDIN_FILENO, &st) == 0 && S_ISREG(st.st_mode);
}

int64_t stage_input_age_ms(const struct record *start)
{
    const int64_t age_ms = started_wall_ms - record_time_ms(start, started_wall_ms);

    return age_ms > START_SKEW_MS ? age_ms : 0;
}

void stage_refuse_terminal(const char *example)
{
    if (isatty(STDIN_FILENO))
        diag_die(EXIT_CONFIG, "records are read from stdin, which is a terminal; try: %s", example);
}

bool stage_read(struct linebuf *lines)
{
    struct pollfd fds[] = {
        { .fd = stop_pipe[0], .events = POLLIN },
        { .fd = STDOUT_FILENO }, /* asks for nothing, and so reports only a lost reader */
        { .fd = STDIN_FILENO, .events = POLLIN },
    };

    stage_flush();
    for (;;) {
        ssize_t got;

        if (poll(fds, COUNT_OF(fds), -1) == -1)
            continue;
        if (fds[0].revents) {
            const struct ending ending = stage_stop_ending();

            stage_end(&ending);
        }
        if (fds[1].revents)
            stage_reader_gone();
        got = linebuf_read(lines, STDIN_FILENO);
        if (got >= 0)
            return got > 0;
        if (errno != EINTR && errno != EAGAIN)
            diag_die(EXIT_TEMPORARY, "read stdin: %s", strerror(errno));
    }
}
