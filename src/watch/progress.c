#include "watch/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/mem.h"
#include "stage/loop.h"

#define ERASE_LINE "\r\033[K"

enum { FIRST_AFTER_MS = 1000, EVERY_MS = 250, USUAL_COLUMNS = 80 };

static void (*describe_now)(struct buf *line);
static struct timer timer;
static bool shown;

static void draw(struct timer *fired)
{
    struct winsize size = { 0 };
    struct buf line = { 0 };

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == -1 || size.ws_col == 0)
        size.ws_col = USUAL_COLUMNS;
    buf_printf(&line, "%s: ", diag_program());
    describe_now(&line);
    fprintf(stderr, ERASE_LINE "%.*s", size.ws_col - 1, line.p);
    buf_free(&line);
    shown = true;
    timer_start(fired, EVERY_MS);
}

void progress_start(void (*describe)(struct buf *line))
{
    if (!isatty(STDERR_FILENO) || isatty(STDOUT_FILENO) || text_equal(getenv("TERM"), "dumb"))
        return;
    describe_now = describe;
    timer_init(&timer, draw);
    timer_start(&timer, FIRST_AFTER_MS);
    atexit(progress_wipe);
}

void progress_wipe(void)
{
    if (shown)
        fputs(ERASE_LINE, stderr);
    shown = false;
}

void progress_stop(void)
{
    timer_free(&timer);
    progress_wipe();
}
