/* Every job of ep-compute at once, on streams and on dumps. */
#include "compute/from_dump.h"
#include "fuzz.h"

void fuzz_set_up_jobs(void)
{
    static char *argv[] = { "fuzz",     "--service=default/s0", "--ports=http=80",
                            "--pod=p0", "--pod-ip=198.19.0.1",  "--remove-selector",
                            NULL };
    static struct opt_group groups[32];
    size_t count = 0;

    for (const struct job_type *const *type = job_types; *type; type++)
        if ((*type)->options)
            groups[count++].opts = (*type)->options;
    opts_parse(&(struct program){ .name = "fuzz", .groups = groups }, COUNT_OF(argv) - 1, argv);
}

static void add_job(struct engine *engine, const char *name)
{
    const struct engine_settings settings = { .manager = "endpipe", .max_endpoints = 3 };
    struct error err;

    REQUIRE(engine_add_job(engine, name, &settings, &err));
}

/* What the jobs wrote in answer to one record. k8s-apply dies of a want that it cannot name. */
static void check_answer(const struct engine *engine, struct span answer)
{
    struct record record;
    struct identity id;
    struct error err;

    fuzz_record(&answer, &record);
    while (fuzz_record(&answer, &record)) {
        REQUIRE(!record_is_want(&record) || (engine->stream.listed && !engine->stream.listing));
        REQUIRE(!record_is_want(&record) || object_identify(record.object, &id, &err));
        REQUIRE(record.type != RECORD_REMOVE || engine->emitter.may_remove);
    }
}

static const char *compute(struct span rest)
{
    struct engine engine;
    struct buf out = { 0 };
    struct record record;
    struct error err;

    engine_init(&engine, &out, NULL);
    for (const struct job_type *const *type = job_types; *type; type++)
        add_job(&engine, (*type)->name);
    for (bool ok = true; ok && fuzz_record(&rest, &record);) {
        const struct scratch_mark mark = scratch_mark();
        const size_t before = out.len;

        if (record.type == RECORD_START && before > 0)
            continue;
        ok = engine_handle(&engine, &record, &err);
        check_answer(&engine, (struct span){ buf_span(&out).p + before, out.len - before });
        scratch_release(mark);
    }
    engine_finish(&engine, &err);
    engine_free(&engine);
    require_records(buf_span(&out));
    return buf_to_scratch(&out);
}

void fuzz_engine(struct span input)
{
    const char *output = compute(input);

    if (input.len % 8 == 0)
        REQUIRE(strcmp(output, compute(input)) == 0);
}

void fuzz_dump(struct span input)
{
    struct engine engine;
    struct buf out = { 0 };
    struct record record;
    struct error err;

    input.p = scratch_copy(input.p, input.len); /* the reader of stdin also ends it with a NUL */
    dump_is_stream(input);
    engine_init(&engine, &out, NULL);
    add_job(&engine, "slices");
    add_job(&engine, "targets");
    compute_from_dump(&engine, input, &err);
    engine_free(&engine);
    require_records(buf_span(&out));
    for (struct span rest = buf_span(&out); fuzz_record(&rest, &record);)
        REQUIRE(record.type != RECORD_REMOVE);
    buf_free(&out);
}
