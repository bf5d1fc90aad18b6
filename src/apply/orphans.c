#include "apply/orphans.h"

#include <sys/wait.h>
#include <unistd.h>

#include "client/exec_plugin.h"
#include "stage/timer.h"

enum { REAP_EVERY_MS = 1000 };

/* The exit status of a credential plugin must be left for the code that started it. */
static void reap(struct timer *timer)
{
    while (!exec_plugin_running() && waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    timer_start(timer, REAP_EVERY_MS);
}

void orphans_start_reaping(void)
{
    static struct timer timer;

    if (getpid() != 1)
        return;
    timer_init(&timer, reap);
    reap(&timer);
}
