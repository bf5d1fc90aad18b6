#include "why/source/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/linebuf.h"
#include "base/portable.h"
#include "base/version.h"
#include "k8s/labels.h"

static const char *allow, *ca_file, *profiles, *dns_server;

const struct opt local_probe_options[] = {
    { "allow", "CIDR,...", "probe the Service's targets in these ranges once from here",
      .text = &allow },
    { "profiles", "DIR", "the profiles for those probes", .text = &profiles },
    { "probe-ca-file", "FILE", "the authorities that those probes trust", .text = &ca_file },
    { "dns-server", "ADDRESS", "resolve the targets' names there", .text = &dns_server },
    { 0 }
};

bool local_probe_is_asked(void)
{
    return allow != NULL;
}

static void put_record(struct buf *out, enum record_type type)
{
    record_open(out, type);
    if (type == RECORD_START) {
        json_put_int(out, "version", FORMAT_VERSION);
        json_put_bool(out, "once", true);
    }
    record_close(out);
}

/* Only the Service in question is probed, so the others are shown as if they had not opted in. */
static void put_stream(struct buf *out, const struct model *model, const struct item *service)
{
    const struct scratch_mark mark = scratch_mark();

    put_record(out, RECORD_START);
    for (const struct item *item = model->items; item; item = item->hh.next) {
        cJSON *json = api_kinds[item->kind].is_essential ? json_tree(span_of(item->text)) : NULL;
        cJSON *annotations = json_object(json_get(json, "metadata"), "annotations");

        if (item->kind == API_SERVICE && item != service && annotations)
            json_set(annotations, OUR_PREFIX "enable", NULL);
        if (json) {
            record_open(out, RECORD_ADDED);
            json_put_tree(out, "object", json);
            record_close(out);
        }
        scratch_release(mark);
    }
    put_record(out, RECORD_SYNCED);
    record_put_end(out, &(struct ending){ 0 });
}

static void look_beside(const char *own_path)
{
    char *real = strchr(own_path, '/') ? realpath(own_path, NULL) : NULL;
    const char *path = getenv("PATH");

    if (real)
        setenv("PATH",
               scratch_printf("%.*s:%s", (int)(strrchr(real, '/') - real), real,
                              path ? path : "/usr/bin"),
               1);
    free(real);
}

/* Closes both descriptors. Gives -1 on failure. */
static pid_t spawn(char *const *argv, int in, int out, struct error *err)
{
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int code;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    code = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(in);
    close(out);
    if (code)
        error_format(err, "--allow needs the program %s: %s", argv[0], strerror(code));
    return code ? -1 : pid;
}

/* The stages pass their input on, so it must be written and read at the same time. */
static void exchange(struct model_source *source, struct span input, int to, int from)
{
    struct pollfd fds[] = { { .fd = from, .events = POLLIN }, { .fd = to, .events = POLLOUT } };
    struct linebuf lines = { 0 };
    struct record record;
    struct error err;

    fcntl(to, F_SETFL, O_NONBLOCK);
    while (poll(fds, COUNT_OF(fds), -1) > 0 &&
           !(fds[0].revents && linebuf_read(&lines, from) <= 0)) {
        const ssize_t written = fds[1].revents ? write(to, input.p, input.len) : 0;

        if (written > 0)
            input = (struct span){ input.p + written, input.len - (size_t)written };
        if (fds[1].fd != -1 && (!input.len || (written == -1 && errno != EAGAIN))) {
            close(to);
            fds[1].fd = -1;
        }
        for (struct span line; linebuf_next(&lines, &line);)
            if (record_parse(line, &record, &err) &&
                (record.type == RECORD_VERDICT || record.type == RECORD_DNS ||
                 record.type == RECORD_STATUS))
                model_update(&source->model, &record);
    }
    if (fds[1].fd != -1)
        close(to);
    close(from);
    linebuf_free(&lines);
}

static enum exit_status status_of(pid_t pid)
{
    int status;

    if (pid == -1)
        return EXIT_CONFIG;
    if (waitpid(pid, &status, 0) == -1 || !WIFEXITED(status))
        return EXIT_TEMPORARY;
    return !WEXITSTATUS(status)                 ? EXIT_DONE
           : WEXITSTATUS(status) == EXIT_CONFIG ? EXIT_CONFIG
                                                : EXIT_TEMPORARY;
}

enum exit_status local_probe(struct model_source *source, const struct item *service,
                             const char *own_path, struct error *err)
{
    char *health[COUNT_OF(local_probe_options) + 1] = { "ep-health" }, **next = health + 1;
    int input[2], between[2], output[2];
    struct buf stream = { 0 };
    pid_t compute_pid, health_pid;
    enum exit_status compute_status, health_status;
    void (*on_broken_pipe)(int);

    *err = (struct error){ "" };
    for (const struct opt *opt = local_probe_options; opt->name; opt++)
        if (*opt->text)
            *next++ = scratch_printf("--%s=%s", opt->name, *opt->text);
    if (!pipe_open(input) || !pipe_open(between) || !pipe_open(output)) {
        error_format(err, "make a pipe: %s", strerror(errno));
        return EXIT_TEMPORARY;
    }
    look_beside(own_path);
    compute_pid = spawn((char *[]){ "ep-compute", "targets", NULL }, input[0], between[1], err);
    health_pid = spawn(health, between[0], output[1], err);
    put_stream(&stream, &source->model, service);
    on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    exchange(source, buf_span(&stream), input[1], output[0]);
    signal(SIGPIPE, on_broken_pipe);
    buf_free(&stream);
    compute_status = status_of(compute_pid);
    health_status = status_of(health_pid);
    history_relist(&source->history, &source->model);
    return compute_pid == -1 || !health_status ? compute_status : health_status;
}
