#include "health/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/mem.h"

/* The ep-probe beside this program, so that both are of one release. Failing that, the one on
 * PATH. */
static char *own_prober(void)
{
    char self[PATH_MAX] = "", *beside;
    const char *slash =
        readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;

    beside = scratch_printf("%.*sep-probe", slash ? (int)(slash - self) + 1 : 0, self);
    return access(beside, X_OK) == 0 ? beside : "ep-probe";
}

static int spawn(pid_t *pid, char *const argv[], int input, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t defaults;
    int problem;

    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    problem = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

bool child_start(struct child *child, const char *command, struct error *err)
{
    char *const argv[] = { command ? "/bin/sh" : own_prober(), command ? "-c" : NULL,
                           (char *)command, NULL };
    int in[2] = { -1, -1 }, out[2] = { -1, -1 }, problem;
    pid_t pid = 0;

    if (pipe2(in, O_CLOEXEC) == -1 || pipe2(out, O_CLOEXEC) == -1)
        problem = errno;
    else
        problem = spawn(&pid, argv, in[0], out[1]);
    close(in[0]);
    close(out[1]);
    if (problem) {
        close(in[1]);
        close(out[0]);
        return error_set(err, "run %s: %s", argv[0], strerror(problem));
    }
    *child = (struct child){ pid, in[1], out[0] };
    fcntl(child->to, F_SETFL, O_NONBLOCK);
    fcntl(child->from, F_SETFL, O_NONBLOCK);
    return true;
}

int child_wait(struct child *child)
{
    int status = 0;

    close(child->to);
    while (waitpid(child->pid, &status, 0) == -1 && errno == EINTR)
        continue;
    close(child->from);
    *child = (struct child){ 0 };
    return status;
}

int child_kill(struct child *child)
{
    kill(-child->pid, SIGKILL);
    return child_wait(child);
}
