#include <time.h>

#include "base/opts.h"
#include "history/replay.h"
#include "recording/instant.h"
#include "recording/when.h"
#include "stage/stage.h"

static const char *at;
static bool seen, final;
static struct replay_request request = { .until_ms = INT64_MAX };

static const struct opt options[] = {
    { "at", "TIME", "as of 2026-12-24T03:12:00Z, \"2026-12-24 03:12\", 03:12 or \"10m ago\"",
      .common = true, .text = &at },
    { "results", NULL, "keep the RESULT record of each write", .flag = &request.results },
    { "final", NULL, "print only what is wanted in the end", .flag = &final },
    { "seen", NULL, "print only what was seen and probed", .flag = &seen },
    { 0 }
};

static const struct opt_group groups[] = { { "What is replayed", options }, { 0 } };

static const struct program program = {
    .name = "ep-history",
    .usage = "[OPTION]... COMMAND RECORDING",
    .about = "Reads a recording for endpipe-replay. A RECORDING is a directory, a file, or - for "
             "stdin.\n\n"
             "Commands:\n"
             "  replay    print the stream that k8s-apply received\n"
             "  restore   print what was wanted in the end, in a form that k8s-apply will write\n"
             "  settings  print the recorded settings, as NAME=VALUE and a NUL each",
    .example = "ep-history replay --at 03:12 /var/lib/endpipe",
    .groups = groups,
};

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

int main(int argc, char **argv)
{
    const struct operands operands = opts_parse(&program, argc, argv);
    const char *path = operands.count == 2 ? operands.items[1] : NULL;
    struct recording recording;
    struct error err;
    bool ok;

    if (!path)
        diag_die(EXIT_CONFIG, "usage: ep-history %s", program.usage);
    tzset();
    choose_form(operands.items[0]);
    if (strcmp(path, "-") == 0)
        stage_refuse_terminal("zcat saved.ndjson.gz | endpipe-replay -");
    if (at && !instant_parse(at, path, &request.until_ms, &err))
        diag_die(EXIT_CONFIG, "--at: %s", err.text);
    if (at && request.form != REPLAY_SETTINGS)
        diag_warn("replaying up to %s", when_format(request.until_ms));

    ok = recording_open(&recording, path, &err) && replay(&recording, &request, &err);
    recording_close(&recording);
    if (!ok)
        diag_warn("%s", err.text);
    if (request.form != REPLAY_SETTINGS)
        record_put_end(stage_out(), &(struct ending){ .status = ok ? EXIT_DONE : EXIT_CONFIG,
                                                      .stage = ok ? NULL : program.name,
                                                      .reason = ok ? NULL : err.text });
    stage_flush();
    return ok ? EXIT_DONE : EXIT_CONFIG;
}
