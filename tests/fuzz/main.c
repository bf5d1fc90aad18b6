#include <sanitizer/common_interface_defs.h>
#include <stdio.h>

#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
    const char *name;
    void (*run)(struct span input);
} targets[] = {
#define TARGET(name) { #name, fuzz_##name },
#include "targets.def"
#undef TARGET
};

static void (*chosen)(struct span input);

void fuzz_fail(const char *file, int line, const char *promise)
{
    /* stderr is closed, to keep the programs' warnings out of the log. */
    __sanitizer_report_error_summary(scratch_printf("BROKEN: %s:%d: %s", file, line, promise));
    abort();
}

bool fuzz_line(struct span *rest, struct span *line)
{
    const char *newline;

    if (rest->len == 0)
        return false;
    newline = memchr(rest->p, '\n', rest->len);
    *line = (struct span){ rest->p, newline ? (size_t)(newline - rest->p) : rest->len };
    rest->p += line->len + (newline != NULL);
    rest->len -= line->len + (newline != NULL);
    return true;
}

bool fuzz_record(struct span *rest, struct record *record)
{
    struct span line;
    struct error err;

    while (fuzz_line(rest, &line))
        if (record_parse(line, record, &err))
            return true;
    return false;
}

const char *fuzz_text(struct span input)
{
    return scratch_copy(input.p, strnlen(input.p, input.len));
}

void require_records(struct span output)
{
    struct record record;
    struct span line;
    struct error err;

    REQUIRE(output.len == 0 || output.p[output.len - 1] == '\n');
    while (fuzz_line(&output, &line))
        REQUIRE(record_parse(line, &record, &err));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's prototype */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (text_equal(getenv("FUZZ_TARGET"), targets[i].name))
            chosen = targets[i].run;
    if (!chosen)
        diag_die(EXIT_CONFIG, "set FUZZ_TARGET to a name in tests/fuzz/targets.def");
    fuzz_set_up_jobs();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct scratch_mark mark = scratch_mark();

    chosen((struct span){ (const char *)data, size });
    scratch_release(mark);
    return 0;
}
