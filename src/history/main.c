#include <time.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/opts.h"
#include "history/replay.h"
#include "history/when.h"
#include "history/why/why.h"
#include "stage/stage.h"

/* "03:12" may also mean a moment soon after the recording stopped. */
enum { AFTERMATH_MS = 3600000 };

static const char *at, *output, *namespace;
static bool seen, final, all_namespaces;
static struct question question;
static struct replay_request request;

static const struct opt shared_options[] = {
    { "at", "TIME", "as of 2026-12-24T03:12:00Z, \"2026-12-24 03:12\", 03:12 or \"10m ago\"",
      .common = true, .text = &at },
    { 0 }
};

static const struct opt why_options[] = {
    { "timeline", NULL, "list the Service's changes", .flag = &question.timeline },
    { "all", NULL, "fold nothing; also show distant pods, and healthy Services",
      .flag = &question.all },
    { "exit-code", NULL, "exit with 1 if there is a certain fault", .flag = &question.exit_code },
    { "output", "FORMAT", "table or json", "table", 'o', .text = &output },
    { "json", NULL, "the same as --output json", .flag = &question.json },
    { "namespace", "NAME", "that of a SERVICE given alone, or the one to scan", .letter = 'n',
      .text = &namespace },
    { "all-namespaces", NULL, "scan every namespace", .letter = 'A', .flag = &all_namespaces },
    { 0 }
};

static const struct opt live_options[] = {
    { "live", NULL, "the input is a listing that was just made", .flag = &question.live }, { 0 }
};

static const struct opt replay_options[] = {
    { "results", NULL, "keep the RESULT record of each write", .flag = &request.results },
    { "final", NULL, "print only what is wanted in the end", .flag = &final },
    { "seen", NULL, "print only what was seen and probed", .flag = &seen },
    { 0 }
};

static const struct opt_group groups[] = { { "When", shared_options },
                                           { "The answer", why_options, "why" },
                                           { "For endpipe-why", live_options, "live" },
                                           { "What is replayed", replay_options, "replay" },
                                           { 0 } };

static const struct program program = {
    .name = "ep-history",
    .usage = "[OPTION]... COMMAND [SERVICE] RECORDING",
    .about = "Reads a recording for endpipe-why and endpipe-replay. A RECORDING is a directory, a\n"
             "file, or - for stdin.\n\n"
             "Commands:\n"
             "  why       explain a Service, or with none list the broken ones\n"
             "  needs     print what else a live listing should have to explain it\n"
             "  names     print each NAMESPACE/NAME that SERVICE may mean; takes no RECORDING\n"
             "  replay    print the stream that k8s-apply received\n"
             "  restore   print what was wanted in the end, in a form that k8s-apply will write\n"
             "  settings  print the recorded settings, as NAME=VALUE and a NUL each",
    .example = "ep-history why --at 03:12 shop/web /var/lib/endpipe",
    .groups = groups,
};

/* A recording from a machine whose clock is ahead may end after "now". */
static int64_t latest_in(const char *path, int64_t now_ms)
{
    const int64_t last_ms = recording_last_time(path);

    if (!last_ms || (last_ms <= now_ms && now_ms < last_ms + AFTERMATH_MS))
        return now_ms;
    return last_ms + AFTERMATH_MS;
}

static int64_t instant_in(const char *path)
{
    const int64_t now_ms = clock_wall_ms();
    int64_t ms = INT64_MAX;
    struct error err;

    if (at && !when_parse(at, now_ms, when_lacks_date(at) ? latest_in(path, now_ms) : 0, &ms, &err))
        diag_die(EXIT_CONFIG, "--at: %s", err.text);
    return ms;
}

static void read_question(char *const *words, size_t count)
{
    struct error err;

    if (!service_name_parse(words, count, all_namespaces ? NULL : namespace, &question.service,
                            &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    if (question.timeline && !question.service.name)
        diag_die(EXIT_CONFIG, "--timeline needs a Service");
    if (strcmp(output, "json") != 0 && strcmp(output, "table") != 0)
        diag_die(EXIT_CONFIG, "--output: \"%s\" is neither table nor json", output);
    question.json = question.json || strcmp(output, "json") == 0;
}

static enum exit_status run_why(struct recording *recording, int64_t at_ms, struct error *err)
{
    question.at_text = at;
    question.at_ms = at_ms;
    return why(recording, &question, stage_out(), err);
}

static enum exit_status run_replay(struct recording *recording, int64_t at_ms, struct error *err)
{
    request.until_ms = at_ms;
    if (at && request.form != REPLAY_SETTINGS)
        diag_warn("replaying up to %s", when_format(at_ms));
    return replay(recording, &request, err) ? EXIT_DONE : EXIT_CONFIG;
}

static void choose_form(const char *command)
{
    request.writable = strcmp(command, "restore") == 0;
    if (strcmp(command, "settings") == 0)
        request.form = REPLAY_SETTINGS;
    else if (request.writable)
        request.form = REPLAY_FINAL;
    else if (strcmp(command, "replay") == 0)
        request.form = seen ? REPLAY_SEEN : final ? REPLAY_FINAL : REPLAY_RECEIVED;
    else
        diag_die(EXIT_CONFIG, "no command is called \"%s\"; see ep-history --help", command);
}

static void print_names(char *const *words, size_t count)
{
    const struct service_name *service = &question.service;

    read_question(words, count);
    if (service->literal)
        buf_printf(stage_out(), "%s/%s\n", service->literal, service->name);
    buf_printf(stage_out(), "%s/%s\n", service->namespace, service->name);
    stage_flush();
}

/* A user who typed "kubectl why" has never heard of this program. */
static void speak_as_typed(void)
{
    const char *command = getenv("ENDPIPE_PIPELINE");

    if (command && *command)
        diag_init(strcmp(command, "kubectl-why") == 0 ? "kubectl why" : command);
}

int main(int argc, char **argv)
{
    const struct operands operands = opts_parse(&program, argc, argv);
    const char *command = operands.count > 0 ? operands.items[0] : "";
    const bool asks_why = strcmp(command, "why") == 0 || strcmp(command, "needs") == 0;
    const char *path;
    struct recording recording;
    struct error err;
    enum exit_status status = EXIT_CONFIG;
    int64_t at_ms;

    tzset();
    if (strcmp(command, "names") == 0 && (operands.count == 2 || operands.count == 3)) {
        speak_as_typed();
        print_names(operands.items + 1, operands.count - 1);
        return EXIT_DONE;
    }
    if (asks_why)
        speak_as_typed();
    question.needs = strcmp(command, "needs") == 0;
    if (operands.count < 2U + question.needs || operands.count > (asks_why ? 4 : 2))
        diag_die(EXIT_CONFIG, "usage: ep-history %s", program.usage);
    path = operands.items[operands.count - 1];
    if (asks_why)
        read_question(operands.items + 1, operands.count - 2);
    else
        choose_form(command);
    if (strcmp(path, "-") == 0)
        stage_refuse_terminal("kubectl get svc,pods,nodes -o json | endpipe-why default/web -");
    at_ms = instant_in(path);

    if (recording_open(&recording, path, &err))
        status = (asks_why ? run_why : run_replay)(&recording, at_ms, &err);
    recording_close(&recording);
    if (status != EXIT_DONE && *err.text)
        diag_warn("%s", err.text);
    if (!asks_why && request.form != REPLAY_SETTINGS)
        record_put_end(stage_out(), &(struct ending){ .status = (int)status,
                                                      .stage = status ? program.name : NULL,
                                                      .reason = status ? err.text : NULL });
    stage_flush();
    return (int)status;
}
