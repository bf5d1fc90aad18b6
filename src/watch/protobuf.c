#include "watch/protobuf.h"

#include "base/clock.h"
#include "base/mem.h"
#include "json/json.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
enum value_type { AS_TEXT, AS_INTEGER, AS_TIME, AS_OBJECT, AS_ARRAY, AS_MAP };
enum { MAX_ROWS = 8 };

#define YEAR_10000_S 253402300800

/* A message's rows are in the order of the server's JSON, and end with { 0 }. The numbers are those
 * of Kubernetes' generated.proto files. */
struct row {
    unsigned number;
    const char *name;
    enum value_type type;
    const struct row *inner;
    bool even_if_empty; /* the server's JSON has it when it is "" or 0 */
};

/* clang-format off */
#define ROWS(...) (const struct row[MAX_ROWS]){ __VA_ARGS__ }

static const struct row container[MAX_ROWS] = {
    { 1, "name" }, /* not kept, but dropping it marks the pod as trimmed */
    { 6, "ports", AS_ARRAY, ROWS(
        { 1, "name" }, { 2, "hostPort", AS_INTEGER },
        { 3, "containerPort", AS_INTEGER, .even_if_empty = true },
        { 4, "protocol" }, { 5, "hostIP" }) },
    { 24, "restartPolicy" },
};

/* A pod must have all that fields_of(KIND_POD) keeps. */
static const struct row *const messages[] = {
    [MESSAGE_TYPE] = ROWS({ 2, "kind" }),
    [MESSAGE_LIST_METADATA] = ROWS(
        { 2, "resourceVersion" }, { 3, "continue" }, { 4, "remainingItemCount", AS_INTEGER }),
    [MESSAGE_POD] = ROWS(
        { 1, "metadata", AS_OBJECT, ROWS(
            { 1, "name" }, { 3, "namespace" }, { 5, "uid" }, { 6, "resourceVersion" },
            { 8, "creationTimestamp", AS_TIME }, { 9, "deletionTimestamp", AS_TIME },
            { 11, "labels", AS_MAP }) },
        { 2, "spec", AS_OBJECT, ROWS(
            { 20, "initContainers", AS_ARRAY, container }, { 2, "containers", AS_ARRAY, container },
            { 10, "nodeName" }, { 16, "hostname" }, { 17, "subdomain" }) },
        { 3, "status", AS_OBJECT, ROWS(
            { 1, "phase" },
            { 2, "conditions", AS_ARRAY, ROWS(
                { 1, "type", .even_if_empty = true }, { 2, "status", .even_if_empty = true },
                { 4, "lastTransitionTime", AS_TIME }) },
            { 6, "podIP" }, { 12, "podIPs", AS_ARRAY, ROWS({ 1, "ip" }) }) }),
};
/* clang-format on */

static bool skip(struct span *rest, uint64_t len)
{
    if (len > rest->len)
        return false;
    *rest = (struct span){ rest->p + len, rest->len - len };
    return true;
}

static bool take_varint(struct span *rest, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < rest->len && i < 10; i++) {
        *value |= (uint64_t)(rest->p[i] & 0x7F) << (7 * i);
        if (!(rest->p[i] & 0x80))
            return skip(rest, i + 1);
    }
    return false;
}

bool protobuf_take_header(struct span *rest, struct protobuf_field *field)
{
    uint64_t tag;

    if (!take_varint(rest, &tag))
        return false;
    *field = (struct protobuf_field){ .number = tag >> 3, .has_bytes = (tag & 7) == WIRE_BYTES };
    if ((tag & 7) == WIRE_FIXED64 || (tag & 7) == WIRE_FIXED32)
        return skip(rest, (tag & 7) == WIRE_FIXED64 ? 8 : 4);
    return (field->has_bytes || (tag & 7) == WIRE_VARINT) && take_varint(rest, &field->value);
}

bool protobuf_take_field(struct span *rest, struct protobuf_field *field)
{
    if (!protobuf_take_header(rest, field))
        return false;
    field->bytes = (struct span){ rest->p, field->has_bytes ? field->value : 0 };
    return skip(rest, field->bytes.len);
}

/* A field that is missing reads as empty. */
static bool find_field(struct span message, unsigned number, struct protobuf_field *found)
{
    struct protobuf_field field;

    *found = (struct protobuf_field){ .bytes = span_of("") };
    while (message.len > 0) {
        if (!protobuf_take_field(&message, &field))
            return false;
        if (field.number == number)
            *found = field;
    }
    return true;
}

static const char *text_of(const struct protobuf_field *field)
{
    return scratch_copy(field->bytes.p, field->bytes.len);
}

static bool put_time(struct buf *out, const char *name, struct span message)
{
    struct protobuf_field seconds;

    if (!find_field(message, 1, &seconds))
        return false;
    /* Whoever writes a pod's status may give any time, and that must not fail the listing. */
    if (message.len == 0 || (int64_t)seconds.value >= YEAR_10000_S || (int64_t)seconds.value < 0) {
        json_put_raw(out, name, span_of("null"));
    } else {
        char *text = scratch_copy(time_format((int64_t)seconds.value * 1000),
                                  strlen("2006-01-02T15:04:05Z"));

        text[strlen(text) - 1] = 'Z';
        json_put_string(out, name, text);
    }
    return true;
}

static bool put_pair(struct buf *out, struct span message)
{
    struct protobuf_field key, value;

    if (!find_field(message, 1, &key) || !find_field(message, 2, &value))
        return false;
    json_add_key(out, text_of(&key));
    json_add_string(out, text_of(&value));
    return true;
}

static bool put_object(struct buf *out, const char *name, struct span message,
                       const struct row *rows);

static bool put_value(struct buf *out, const struct row *row, const struct protobuf_field *field)
{
    if (field->has_bytes == (row->type == AS_INTEGER))
        return false;
    if (row->type == AS_TIME)
        return put_time(out, row->name, field->bytes);
    if (row->type == AS_MAP)
        return put_pair(out, field->bytes);
    if (row->inner)
        return put_object(out, row->type == AS_ARRAY ? NULL : row->name, field->bytes, row->inner);
    if (field->value == 0 && !row->even_if_empty)
        return true;
    if (row->type == AS_INTEGER)
        json_put_int(out, row->name, (int64_t)field->value);
    else
        json_put_string(out, row->name, text_of(field));
    return true;
}

/* The run of fields holds every occurrence of the row's. */
static bool put_row(struct buf *out, const struct row *row, struct span run)
{
    const bool repeats = row->type == AS_ARRAY || row->type == AS_MAP;
    struct protobuf_field field;

    if (repeats)
        json_open(out, row->name, row->type == AS_ARRAY ? '[' : '{');
    while (protobuf_take_field(&run, &field))
        if (field.number == row->number && !put_value(out, row, &field))
            return false;
    if (repeats)
        json_close(out, row->type == AS_ARRAY ? ']' : '}');
    return true;
}

static bool put_object(struct buf *out, const char *name, struct span message,
                       const struct row *rows)
{
    struct span runs[MAX_ROWS] = { 0 };

    while (message.len > 0) {
        const char *start = message.p;
        struct protobuf_field field;

        if (!protobuf_take_field(&message, &field))
            return false;
        for (size_t i = 0; rows[i].name; i++) {
            if (rows[i].number == field.number) {
                runs[i].p = runs[i].p ? runs[i].p : start;
                runs[i].len = (size_t)(message.p - runs[i].p);
            }
        }
    }
    json_open(out, name, '{');
    for (size_t i = 0; rows[i].name; i++)
        if (runs[i].p && !put_row(out, &rows[i], runs[i]))
            return false;
    json_close(out, '}');
    return true;
}

bool protobuf_to_json(struct span message, enum protobuf_message type, struct buf *out)
{
    return put_object(out, NULL, message, messages[type]);
}

bool protobuf_is_reply(struct span body)
{
    return body.len >= PROTOBUF_MAGIC.len &&
           memcmp(body.p, PROTOBUF_MAGIC.p, PROTOBUF_MAGIC.len) == 0;
}

struct span protobuf_status_to_json(struct span body)
{
    enum { STATUS_MESSAGE = 3 };
    struct protobuf_field payload, message;
    struct span envelope = body;
    struct buf json = { 0 };

    if (!protobuf_is_reply(body) || !skip(&envelope, PROTOBUF_MAGIC.len) ||
        !find_field(envelope, ENVELOPE_PAYLOAD, &payload) ||
        !find_field(payload.bytes, STATUS_MESSAGE, &message))
        return body;
    json_open(&json, NULL, '{');
    json_put_string(&json, "kind", "Status");
    json_put_string(&json, "message", text_of(&message));
    json_close(&json, '}');
    return span_of(buf_to_scratch(&json));
}
