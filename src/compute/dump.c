#include "dump.h"

#include "trim.h"
#include "version.h"

bool dump_is_stream(struct span first_line)
{
    struct record record;
    struct error err;

    return record_parse(first_line, &record, &err) &&
           (record.type == RECORD_START || record.type == RECORD_END);
}

static bool take_object(struct engine *engine, struct span object, bool deleted, unsigned *have,
                        struct error *err)
{
    struct scan s = scan_on(object);
    struct buf trimmed = { 0 };
    struct identity id;
    bool ok;

    if (!object_identify(object, &id, err))
        return false;
    *have |= KIND_BIT(id.kind);
    trim_object(&s, &(struct trim){ id.api_version, id.kind_name, fields_of(id.kind) }, &trimmed);
    ok = engine_see(engine, buf_span(&trimmed), deleted, err);
    buf_free(&trimmed);
    return ok;
}

static bool take_value(struct engine *engine, struct span value, unsigned *have, struct error *err)
{
    const struct span items = span_member(value, "items");
    struct record record;
    struct scan s = scan_on(items);
    bool ok = true;

    if (!items.p && !span_member(value, "kind").p && record_parse(value, &record, err))
        return !record_is_seen(&record) ||
               take_object(engine, record.object, record.type == RECORD_DELETED, have, err);
    if (!items.p)
        return take_object(engine, value, false, have, err);
    scan_enter(&s, '[');
    while (ok && scan_element(&s))
        ok = take_object(engine, scan_value(&s), false, have, err);
    return ok;
}

bool dump_compute(struct engine *engine, struct span text, struct error *err)
{
    struct scan s = scan_on(text);
    struct record synced;
    unsigned have = 0;

    record_open(engine->sink.out, RECORD_START);
    json_put_int(engine->sink.out, "version", FORMAT_VERSION);
    json_put_bool(engine->sink.out, "once", true);
    json_put_bool(engine->sink.out, "dump", true);
    record_close(engine->sink.out);
    while (scan_peek(&s)) {
        const struct span value = scan_value(&s);

        if (!value.p)
            return error_set(err, "%s, at byte %zu", s.problem, (size_t)(s.p - text.p) + 1);
        if (!take_value(engine, value, &have, err))
            return false;
    }
    return engine_check_kinds(engine, have, err) &&
           record_parse(span_of("{\"type\":\"SYNCED\"}"), &synced, err) &&
           engine_take(engine, &synced, err);
}
