/* Recordings, as "why" and "replay" read them. */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "history/replay.h"
#include "stage/stage.h"
#include "why/inquiry.h"
#include "why/source/files.h"

static void ask(const char *path, const struct question *question)
{
    struct model_source source;
    struct reply reply = { 0 };
    struct error err;

    source_init(&source, question);
    inquiry_plan(&source);
    if (files_read(&source, &(struct texts){ (char *[]){ (char *)path }, 1 }, &err) == EXIT_DONE &&
        inquiry_answer(&source, &reply, &err) == EXIT_DONE)
        REQUIRE(question->format == OUTPUT_JSON ? json_parse(buf_span(&reply.text), NULL) != NULL
                                                : !memchr(reply.text.p, '\033', reply.text.len));
    source_free(&source);
    buf_free(&reply.text);
}

static void play(const char *path, const struct replay_request *request)
{
    struct recording recording;
    struct error err;

    if (recording_open(&recording, path, &err) && replay(&recording, request, &err) &&
        request->form != REPLAY_SETTINGS)
        require_records(buf_span(stage_out()));
    recording_close(&recording);
    buf_cut(stage_out(), 0);
}

/* The input's length picks the options. */
void fuzz_recording(struct span input)
{
    const int fd = memfd_create("recording", 0);
    const char *path = scratch_printf("/proc/self/fd/%d", fd);

    REQUIRE(write(fd, input.p, input.len) == (ssize_t)input.len);
    ask(path, &(struct question){ API_SERVICE, "s0", "default", input.len & 8 ? NULL : "s0",
                                  .all = input.len & 1, .timeline = (input.len & 10) == 2,
                                  .format = input.len & 4    ? OUTPUT_JSON
                                            : input.len & 16 ? OUTPUT_YAML
                                                             : OUTPUT_TEXT,
                                  .kubectl = "kubectl" });
    play(path, &(struct replay_request){ .form = (enum replay_form)(input.len % 4),
                                         .until_ms = INT64_MAX });
    recording_last_time(path);
    close(fd);
}
