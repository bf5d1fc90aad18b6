#include "stream/reader.h"

#include "base/limits.h"
#include "base/mem.h"
#include "json/scan.h"

static enum reader_step fail(struct ending *ending, enum exit_status status, const char *reason)
{
    *ending = (struct ending){ .status = (int)status, .stage = diag_program(), .reason = reason };
    return READER_FAILED;
}

static enum reader_step fail_at(size_t line, struct ending *ending, const char *problem)
{
    return fail(ending, EXIT_TEMPORARY, scratch_printf("line %zu of the input: %s", line, problem));
}

static enum reader_step fail_too_long(size_t line, struct ending *ending)
{
    return fail_at(line, ending,
                   scratch_printf("longer than the limit of %d MiB", MAX_LINE_BYTES >> 20));
}

static bool is_blank(struct span line)
{
    struct scan s = scan_on(line);

    return scan_finish(&s);
}

static enum reader_step take_line(struct reader *in, struct span line, struct record *record,
                                  struct ending *ending)
{
    struct start start;
    struct error err;

    if (line.len > MAX_LINE_BYTES)
        return fail_too_long(in->lines.number, ending);
    if (!record_parse(line, record, &err))
        return fail_at(in->lines.number, ending, err.text);
    if (record->type == RECORD_END) {
        *ending = record_read_end(record);
        return READER_ENDED;
    }
    if (record->type == RECORD_START) {
        if (in->underway)
            return fail_at(in->lines.number, ending, "START in the middle of a stream");
        if (!record_read_start(record, &start, &err))
            return fail(ending, EXIT_CONFIG, scratch_printf("%s", err.text));
        in->started = true;
    }
    in->underway = true;
    return READER_RECORD;
}

/* Outside a pipeline, an empty input is a valid empty stream. In a pipeline, whose script sets this
 * variable, it means that an earlier stage died before it printed anything. */
static bool is_in_pipeline(void)
{
    const char *name = getenv("ENDPIPE_PIPELINE");

    return name && *name;
}

enum reader_step reader_next(struct reader *in, struct record *record, struct ending *ending)
{
    struct span line;

    for (;;) {
        if (linebuf_next(&in->lines, &line)) {
            if (is_blank(line))
                continue;
            return take_line(in, line, record, ending);
        }
        if (linebuf_rest(&in->lines).len > MAX_LINE_BYTES)
            return fail_too_long(in->lines.number + 1, ending);
        if (!in->at_end)
            return READER_NEEDS_INPUT;
        if (is_blank(linebuf_rest(&in->lines)))
            break;
        /* A last line without its newline counts if it is whole: a cut object is never valid. */
        linebuf_feed(&in->lines, span_of("\n"));
    }
    if (in->started || (!in->underway && is_in_pipeline()))
        return fail(ending, EXIT_TEMPORARY,
                    "the input stopped without an END record: an earlier stage died, or the file "
                    "is cut short");
    *ending = (struct ending){ .status = EXIT_DONE };
    return READER_ENDED;
}
