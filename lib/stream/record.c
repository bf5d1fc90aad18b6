#include "stream/record.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/version.h"
#include "json/scan.h"

static const struct {
    const char *name;
    bool has_object;
} types[] = {
    [RECORD_UNKNOWN] = { "", false },
    [RECORD_START] = { "START", false },
    [RECORD_ADDED] = { "ADDED", true },
    [RECORD_MODIFIED] = { "MODIFIED", true },
    [RECORD_DELETED] = { "DELETED", true },
    [RECORD_RELIST] = { "RELIST", false },
    [RECORD_SYNCED] = { "SYNCED", false },
    [RECORD_GAP] = { "GAP", false },
    [RECORD_RESUMED] = { "RESUMED", false },
    [RECORD_HEARTBEAT] = { "HEARTBEAT", false },
    [RECORD_CHECK] = { "CHECK", false },
    [RECORD_VERDICT] = { "VERDICT", false },
    [RECORD_DNS] = { "DNS", false },
    [RECORD_STATUS] = { "STATUS", false },
    [RECORD_APPLY] = { "APPLY", true },
    [RECORD_PATCH] = { "PATCH", true },
    [RECORD_REMOVE] = { "REMOVE", true },
    [RECORD_RELEASE] = { "RELEASE", true },
    [RECORD_EVENT] = { "EVENT", false },
    [RECORD_COMMIT] = { "COMMIT", false },
    [RECORD_RESULT] = { "RESULT", false },
    [RECORD_APISERVERS] = { "APISERVERS", false },
    [RECORD_EXPOSED] = { "EXPOSED", false },
    [RECORD_DIFFERENCE] = { "DIFFERENCE", false },
    [RECORD_DISCONNECT] = { "DISCONNECT", false },
    [RECORD_RECORDING] = { "RECORDING", false },
    [RECORD_END] = { "END", false },
};

const char *record_type_name(enum record_type type)
{
    return types[type].name;
}

static enum record_type type_named(struct span name)
{
    for (size_t i = 1; i < COUNT_OF(types); i++)
        if (span_is(name, types[i].name))
            return (enum record_type)i;
    return RECORD_UNKNOWN;
}

bool record_parse(struct span line, struct record *record, struct error *err)
{
    struct scan s = scan_on(line);
    struct span key, type = { 0 };

    *record = (struct record){ .line = line };
    scan_enter(&s, '{');
    while (scan_member(&s, &key)) {
        const struct span value = scan_value(&s);

        if (span_is(key, "type"))
            type = span_unquote(value);
        else if (span_is(key, "object"))
            record->object = value;
        else if (span_is(key, "time"))
            record->time = value;
        else
            record->has_extras = true;
    }
    if (!scan_finish(&s))
        return error_set(err, "%s, at column %zu", s.problem, line.len - (size_t)(s.end - s.p) + 1);
    if (!type.p)
        return error_set(err, "not a record: it has no \"type\"");
    record->type = type_named(type);
    if (types[record->type].has_object && (!record->object.p || record->object.p[0] != '{'))
        return error_set(err, "%s record without an \"object\"", types[record->type].name);
    return true;
}

const cJSON *record_extras(const struct record *record)
{
    struct scan s = scan_on(record->line);
    struct span key;
    cJSON *extras;

    if (!record->has_extras)
        return NULL;
    extras = cJSON_CreateObject();
    scan_enter(&s, '{');
    while (scan_member(&s, &key)) {
        if (s.p == record->object.p) {
            s.p += record->object.len;
        } else {
            const struct span value = scan_value(&s);

            if (!span_is(key, "type") && !span_is(key, "time") && !span_is(key, "object"))
                cJSON_AddItemToObject(extras, scratch_copy(key.p, key.len), json_tree(value));
        }
    }
    return extras;
}

bool record_read_start(const struct record *record, struct start *start, struct error *err)
{
    const cJSON *extras = record_extras(record), *resource;
    const int64_t version = json_int(extras, "version", FORMAT_VERSION);

    *start = (struct start){ .once = json_tristate(extras, "once") == TRI_TRUE,
                             .dump = json_tristate(extras, "dump") == TRI_TRUE,
                             .resources = json_array(extras, "resources") };
    cJSON_ArrayForEach(resource, start->resources)
        start->kinds |=
            KIND_BIT(kind_of(json_string(resource, "apiVersion"), json_string(resource, "kind")));
    if (version > FORMAT_VERSION)
        return error_set(err,
                         "the stream has format version %" PRId64 ", and endpipe %s reads up to "
                         "version %d; upgrade endpipe",
                         version, ENDPIPE_VERSION, FORMAT_VERSION);
    return true;
}

bool record_starts_replay(const struct record *record)
{
    return record->type == RECORD_START &&
           json_tristate(record_extras(record), "replayed") == TRI_TRUE;
}

struct ending record_read_end(const struct record *record)
{
    const cJSON *extras = record_extras(record);
    const int64_t status = json_int(extras, "status", EXIT_DONE);

    return (struct ending){ .status = status >= 0 && status <= 255 ? (int)status : EXIT_TEMPORARY,
                            .signal = json_string(extras, "signal"),
                            .stage = json_string(extras, "stage"),
                            .reason = json_string(extras, "reason") };
}

void record_open(struct buf *out, enum record_type type)
{
    buf_add(out, "{\"type\":\"");
    buf_add(out, types[type].name);
    buf_add_char(out, '"');
}

void record_open_now(struct buf *out, enum record_type type)
{
    record_open(out, type);
    json_put_string(out, "time", time_format(clock_wall_ms()));
}

void record_close(struct buf *out)
{
    buf_add(out, "}\n");
}

void record_pass_on(struct buf *out, const struct record *record)
{
    buf_add_span(out, record->line);
    buf_add_char(out, '\n');
}

void record_put_end(struct buf *out, const struct ending *ending)
{
    record_open(out, RECORD_END);
    json_put_int(out, "status", ending->status);
    json_put_string(out, "signal", ending->signal);
    json_put_string(out, "stage", ending->stage);
    json_put_string(out, "reason", ending->reason);
    record_close(out);
}

int64_t record_time_ms(const struct record *record, int64_t fallback)
{
    const struct scratch_mark mark = scratch_mark();
    const char *text = json_decode(record->time);
    int64_t ms;

    if (!text || !time_parse(text, &ms))
        ms = fallback;
    scratch_release(mark);
    return ms;
}
