#include "compute/from_dump.h"

#include "base/version.h"

struct feeder {
    struct dump_reader reader;
    struct engine *engine;
};

/* Whether this is a live slice or Endpoints object. Only those are passed on from a dump, since
 * later stages start from what is published. */
static bool is_published(const struct engine *engine, const struct record *record)
{
    const unsigned published = KIND_BIT(KIND_SLICE) | KIND_BIT(KIND_ENDPOINTS);
    struct identity id;
    struct error err;

    return KIND_BIT(object_kind(record->object)) & published & engine->kinds &&
           object_identify(record->object, &id, &err) && *id.resource_version;
}

static bool feed(struct dump_reader *reader, const struct record *record, struct error *err)
{
    struct engine *engine = OWNER_OF(reader, struct feeder, reader)->engine;

    if (!record_is_seen(record) || is_published(engine, record))
        return engine_handle(engine, record, err);
    return engine_load_object(engine, record->object, record->type == RECORD_DELETED, err);
}

static bool take_line(struct engine *engine, const char *line, struct error *err)
{
    struct record record;

    return record_parse(span_of(line), &record, err) && engine_handle(engine, &record, err);
}

bool compute_from_dump(struct engine *engine, struct span text, struct error *err)
{
    struct feeder feeder = { { .take = feed }, engine };
    const char *start = scratch_printf(
        "{\"type\":\"START\",\"version\":%d,\"once\":true,\"dump\":true}", FORMAT_VERSION);

    return take_line(engine, start, err) && dump_read(&feeder.reader, text, err) &&
           engine_check_kinds(engine, feeder.reader.kinds, err) &&
           take_line(engine, "{\"type\":\"SYNCED\"}", err);
}
