#include "client/exec_plugin.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/portable.h"
#include "client/exec_credential.h"
#include "stage/timer.h"

/* A run is rare and short, so a timer polls it. That needs no SIGCHLD handler, and is not held up
 * if the plugin starts a daemon that keeps its stdout open. */
enum { LOOK_MS = 10, TIME_LIMIT_S = 30, MAX_OUTPUT_BYTES = 1 << 20 };

static struct {
    pid_t pid; /* also its process group; 0 between runs */
    int fd;
    struct buf output;
    int64_t deadline_ms;
    const char *killed_for;
    struct timer timer;
    void (*done)(const struct plugin_result *result);
} run;

static void kill_run(void)
{
    if (run.pid)
        kill(-run.pid, SIGKILL);
}

static void read_output(void)
{
    char chunk[4096];
    ssize_t got;

    while (run.output.len <= MAX_OUTPUT_BYTES && (got = read(run.fd, chunk, sizeof chunk)) > 0)
        buf_append(&run.output, chunk, (size_t)got);
}

static const char *failure_of(int status)
{
    if (run.killed_for)
        return run.killed_for;
    if (WIFSIGNALED(status))
        return scratch_printf("it was killed by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) ? scratch_printf("it exited with status %d", WEXITSTATUS(status))
                               : NULL;
}

static void look(struct timer *timer)
{
    int status = 0;
    const bool ended = waitpid(run.pid, &status, WNOHANG) != 0;
    struct buf output;

    read_output();
    if (run.output.len > MAX_OUTPUT_BYTES)
        run.killed_for = "it printed more than 1 MiB";
    else if (!ended && clock_now_ms() > run.deadline_ms)
        run.killed_for = "it did not finish within 30 s";
    if (!ended) {
        if (run.killed_for)
            kill_run();
        timer_start(timer, LOOK_MS);
        return;
    }
    close(run.fd);
    run.pid = 0;
    output = run.output;
    run.output = (struct buf){ 0 };
    run.done(&(struct plugin_result){ failure_of(status), buf_span(&output) });
    buf_free(&output);
}

static void set_variable(char **env, char *setting)
{
    const size_t len = strcspn(setting, "=") + 1;

    while (*env && strncmp(*env, setting, len) != 0)
        env++;
    *env = setting;
}

static char **environment_for(const struct kubeconfig *config)
{
    const struct texts *added = &config->exec.env;
    size_t count = 0;
    char **env;

    while (environ[count])
        count++;
    env = scratch_array(count + added->count + 2, sizeof *env);
    memcpy(env, environ, count * sizeof *env);
    for (size_t i = 0; i < added->count; i++)
        set_variable(env, added->items[i]);
    set_variable(env, scratch_printf("KUBERNETES_EXEC_INFO=%s", exec_credential_request(config)));
    return env;
}

/* The plugin does not get our stdin, which carries records. It gets our stderr only if that is a
 * terminal, since it may print secrets, which must not reach a log. */
static void plan_descriptors(posix_spawn_file_actions_t *actions, int output_fd)
{
    posix_spawn_file_actions_init(actions);
    posix_spawn_file_actions_adddup2(actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!isatty(STDERR_FILENO))
        posix_spawn_file_actions_addopen(actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 34
    posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#endif
}

/* Returns an errno value. */
static int spawn(const struct kubeconfig *config, int output_fd)
{
    char *const *argv = config->exec.argv.items;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t ignored_here;
    pid_t pid;
    int cause;

    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    plan_descriptors(&actions, output_fd);
    cause = posix_spawnp(&pid, argv[0], &actions, &attributes, argv, environment_for(config));
    run.pid = cause ? 0 : pid;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static const char *on_one_line(const char *text)
{
    struct buf line = { 0 };

    for (; *text; text++) {
        if (!isspace((unsigned char)*text))
            buf_add_char(&line, *text);
        else if (line.len && text[1] && !isspace((unsigned char)text[1]))
            buf_add_char(&line, ' ');
    }
    return buf_to_scratch(&line);
}

bool exec_plugin_start(const struct kubeconfig *config,
                       void (*done)(const struct plugin_result *result), struct error *err)
{
    const char *hint = config->exec.install_hint;
    int fds[2], cause;

    if (!run.timer.event) {
        timer_init(&run.timer, look);
        signal(SIGCHLD, SIG_DFL); /* if SIGCHLD were ignored, waitpid would give no status */
        atexit(kill_run);
    }
    if (!pipe_open(fds))
        return error_set(err, "make a pipe: %s", strerror(errno));
    cause = spawn(config, fds[1]);
    close(fds[1]);
    if (cause) {
        close(fds[0]);
        return error_set(err, "%s; %s", strerror(cause),
                         hint ? on_one_line(hint) : "install it, or correct its command");
    }
    fcntl(fds[0], F_SETFL, O_NONBLOCK);
    run.fd = fds[0];
    run.done = done;
    run.killed_for = NULL;
    run.deadline_ms = clock_now_ms() + (int64_t)TIME_LIMIT_S * 1000;
    timer_start(&run.timer, LOOK_MS);
    return true;
}

bool exec_plugin_running(void)
{
    return run.pid != 0;
}
