#include "base/limits.h"
#include "compute/from_dump.h"
#include "stage/confine.h"
#include "stage/stage.h"
#include "stream/reader.h"

static struct engine_settings settings;
static struct engine engine;
static struct reader input;
static bool omit_unused;

static const struct opt options[] = {
    { "manager", "NAME", "the managed-by label, or \"upstream\" to take over", "endpipe",
      .text = &settings.manager },
    { "max-endpoints-per-slice", "N", "the size of a full slice", "100",
      .number = &settings.max_endpoints, .min = 1, .max = MAX_ENDPOINTS_A_SLICE },
    { 0 }
};

static const struct opt standalone_options[] = {
    { "omit-unused", NULL, "do not pass on the objects that k8s-apply would only record",
      .flag = &omit_unused },
    { 0 }
};

static struct operands parse_options(int argc, char **argv)
{
    struct opt_group *groups;
    struct buf about = { 0 };
    size_t count = 0;

    buf_add(&about, "Turns the records of k8s-watch, or a dump from kubectl, into the objects that "
                    "are wanted.\n\nJobs (default: targets):");
    for (; job_types[count]; count++)
        buf_printf(&about, "\n  %-18s%s", job_types[count]->name, job_types[count]->summary);
    groups = scratch_array(count + 3, sizeof *groups);
    groups[0] = (struct opt_group){ "What is written", options };
    groups[1] = (struct opt_group){ "Outside a pipeline", standalone_options, "standalone" };
    for (size_t i = 0, used = 2; i < count; i++)
        if (job_types[i]->options)
            groups[used++] = (struct opt_group){ scratch_printf("The %s job", job_types[i]->name),
                                                 job_types[i]->options, job_types[i]->name };
    return opts_parse(
        &(struct program){
            .name = "ep-compute",
            .usage = "[OPTION]... [JOB]...",
            .about = buf_to_scratch(&about),
            .example = "kubectl get svc,pods,nodes -A -o json | ep-compute slices",
            .groups = groups,
        },
        argc, argv);
}

static void add_job(const char *name)
{
    struct error err;

    if (!engine_add_job(&engine, name, &settings, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
}

static void read_more(void)
{
    input.at_end = !stage_read(&input.lines);
}

/* Reads until the first line that is not blank is whole, and leaves it unconsumed. */
static struct span first_line(void)
{
    for (size_t searched = 0;; read_more()) {
        const struct span all = linebuf_rest(&input.lines);
        const size_t blank = strspn(all.p, " \t\r\n");
        const size_t from = searched > blank ? searched : blank;
        const char *newline = memchr(all.p + from, '\n', all.len - from);

        if (newline || input.at_end || all.len > MAX_LINE_BYTES)
            return (struct span){ all.p, newline ? (size_t)(newline - all.p) : all.len };
        searched = all.len;
    }
}

static struct ending run_dump(void)
{
    struct span text;
    struct error err;

    while (!input.at_end && linebuf_rest(&input.lines).len <= MAX_DUMP_BYTES)
        read_more();
    text = linebuf_rest(&input.lines);
    if (text.len > MAX_DUMP_BYTES)
        diag_die(EXIT_CONFIG, "the input is longer than the limit of %d MiB", MAX_DUMP_BYTES >> 20);
    if (strspn(text.p, " \t\r\n") == text.len)
        diag_die(EXIT_TEMPORARY, "the input is empty: whatever feeds it may have failed");
    if (!compute_from_dump(&engine, text, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    return (struct ending){ .status = EXIT_DONE };
}

static struct ending run_stream(void)
{
    for (;;) {
        const struct scratch_mark mark = scratch_mark();
        struct record record;
        struct ending ending;
        struct error err;
        const enum reader_step step = reader_next(&input, &record, &ending);

        if (step == READER_FAILED)
            diag_warn("%s", ending.reason);
        if (step == READER_FAILED || step == READER_ENDED)
            return ending;
        if (step == READER_NEEDS_INPUT)
            read_more();
        else if (!engine_handle(&engine, &record, &err))
            diag_die(record.type == RECORD_START ? EXIT_CONFIG : EXIT_TEMPORARY,
                     "line %zu of the input: %s", input.lines.number, err.text);
        scratch_release(mark);
    }
}

int main(int argc, char **argv)
{
    struct operands jobs;
    struct ending ending;
    struct error err;

    stage_init(STAGE_FEEDS_ANOTHER);
    jobs = parse_options(argc, argv);
    if (!confine_without_sockets(&err))
        diag_warn("not fully confined: %s", err.text);
    engine_init(&engine, stage_out(), stage_flush_if_full);
    engine.options = options;
    engine.omits_unused = omit_unused;
    for (size_t i = 0; i < jobs.count; i++)
        add_job(jobs.items[i]);
    if (jobs.count == 0)
        add_job("targets");
    stage_refuse_terminal("k8s-watch services pods nodes endpointslices | ep-compute slices");

    ending = dump_is_stream(first_line()) ? run_stream() : run_dump();
    if (ending.status == EXIT_DONE && !ending.signal && !engine_finish(&engine, &err))
        diag_die(EXIT_TEMPORARY, "%s", err.text);
    stage_end(&ending);
}
