/* Recordings, as "why" and "replay" read them. */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "history/replay.h"
#include "history/why/why.h"
#include "stage/stage.h"

static void ask(const char *path, const struct question *question)
{
    struct buf out = { 0 };
    struct recording recording;
    struct error err;

    if (recording_open(&recording, path, &err) &&
        why(&recording, question, &out, &err) == EXIT_DONE)
        REQUIRE(question->json ? json_parse(buf_span(&out), NULL) != NULL
                               : !memchr(out.p, '\033', out.len));
    recording_close(&recording);
    buf_free(&out);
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
    ask(path, &(struct question){ { "s0", "default", input.len & 8 ? NULL : "s0" },
                                  .at_ms = INT64_MAX,
                                  .all = input.len & 1,
                                  .timeline = (input.len & 10) == 2,
                                  .json = input.len & 4 });
    play(path, &(struct replay_request){ .form = (enum replay_form)(input.len % 4),
                                         .until_ms = INT64_MAX });
    recording_last_time(path);
    close(fd);
}
