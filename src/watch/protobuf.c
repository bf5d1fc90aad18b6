#include "watch/protobuf.h"

#include "base/clock.h"
#include "base/mem.h"
#include "json/json.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };
enum value_type { AS_TEXT, AS_INTEGER, AS_TIME, AS_OBJECT, AS_ARRAY, AS_MAP };
enum { MAX_ROWS = 8, MAX_NUMBER = 31, CONDITION_TYPE = 1 };

#define YEAR_10000_S 253402300800
#define ALWAYS_INLINE inline __attribute__((always_inline))

/* A message's rows are in the order of the server's JSON, and end with { 0 }. The numbers are those
 * of Kubernetes' generated.proto files, and none is above MAX_NUMBER. */
struct field_row {
    unsigned number;
    struct span key;
    enum value_type type;
    const struct field_row *inner;
    bool even_if_empty;    /* the server's JSON has it when it is "" or 0 */
    const char *only_type; /* keeps only the conditions of this type */
};

/* clang-format off */
#define ROWS(...) (const struct field_row[MAX_ROWS]){ __VA_ARGS__ }

static const struct field_row port[MAX_ROWS] = {
    { 1, JSON_KEY("name") },
    { 2, JSON_KEY("hostPort"), AS_INTEGER },
    { 3, JSON_KEY("containerPort"), AS_INTEGER, .even_if_empty = true },
    { 4, JSON_KEY("protocol") },
    { 5, JSON_KEY("hostIP") },
};

/* The rows for a pod must name exactly the fields that fields_of(KIND_POD) keeps. */
static const struct field_row *const messages[] = {
    [MESSAGE_TYPE] = ROWS({ 2, JSON_KEY("kind") }),
    [MESSAGE_LIST_METADATA] = ROWS(
        { 2, JSON_KEY("resourceVersion") },
        { 3, JSON_KEY("continue") },
        { 4, JSON_KEY("remainingItemCount"), AS_INTEGER }),
    [MESSAGE_POD] = ROWS(
        { 1, JSON_KEY("metadata"), AS_OBJECT, ROWS(
            { 1, JSON_KEY("name") },
            { 3, JSON_KEY("namespace") },
            { 5, JSON_KEY("uid") },
            { 6, JSON_KEY("resourceVersion") },
            { 8, JSON_KEY("creationTimestamp"), AS_TIME },
            { 9, JSON_KEY("deletionTimestamp"), AS_TIME },
            { 11, JSON_KEY("labels"), AS_MAP }) },
        { 2, JSON_KEY("spec"), AS_OBJECT, ROWS(
            { 20, JSON_KEY("initContainers"), AS_ARRAY, ROWS(
                { 6, JSON_KEY("ports"), AS_ARRAY, port },
                { 24, JSON_KEY("restartPolicy") }) },
            { 2, JSON_KEY("containers"), AS_ARRAY, ROWS(
                { 6, JSON_KEY("ports"), AS_ARRAY, port }) },
            { 10, JSON_KEY("nodeName") },
            { 16, JSON_KEY("hostname") },
            { 17, JSON_KEY("subdomain") }) },
        { 3, JSON_KEY("status"), AS_OBJECT, ROWS(
            { 1, JSON_KEY("phase") },
            { 2, JSON_KEY("conditions"), AS_ARRAY, ROWS(
                { CONDITION_TYPE, JSON_KEY("type") },
                { 2, JSON_KEY("status"), .even_if_empty = true },
                { 4, JSON_KEY("lastTransitionTime"), AS_TIME }), .only_type = "Ready" },
            { 6, JSON_KEY("podIP") },
            { 12, JSON_KEY("podIPs"), AS_ARRAY, ROWS(
                { 1, JSON_KEY("ip") }) }) }),
};
/* clang-format on */

static inline bool skip(struct span *rest, uint64_t len)
{
    if (len > rest->len)
        return false;
    *rest = (struct span){ rest->p + len, rest->len - len };
    return true;
}

static inline bool take_varint(struct span *rest, uint64_t *value)
{
    if (rest->len > 0 && !(rest->p[0] & 0x80)) { /* most are one byte */
        *value = (uint64_t)rest->p[0];
        return skip(rest, 1);
    }
    *value = 0;
    for (size_t i = 0; i < rest->len && i < 10; i++) {
        *value |= (uint64_t)(rest->p[i] & 0x7F) << (7 * i);
        if (!(rest->p[i] & 0x80))
            return skip(rest, i + 1);
    }
    return false;
}

/* Inlined, the field stays in registers, which halves the cost of the many that are skipped. */
static ALWAYS_INLINE bool take_header(struct span *rest, struct protobuf_field *field)
{
    uint64_t tag;

    if (!take_varint(rest, &tag))
        return false;
    *field = (struct protobuf_field){ .number = tag >> 3, .has_bytes = (tag & 7) == WIRE_BYTES };
    if (field->has_bytes || (tag & 7) == WIRE_VARINT)
        return take_varint(rest, &field->value);
    return ((tag & 7) == WIRE_FIXED64 && skip(rest, 8)) ||
           ((tag & 7) == WIRE_FIXED32 && skip(rest, 4));
}

static ALWAYS_INLINE bool take_field(struct span *rest, struct protobuf_field *field)
{
    if (!take_header(rest, field))
        return false;
    field->bytes = (struct span){ rest->p, field->has_bytes ? field->value : 0 };
    return skip(rest, field->bytes.len);
}

bool protobuf_take_header(struct span *rest, struct protobuf_field *field)
{
    return take_header(rest, field);
}

bool protobuf_take_field(struct span *rest, struct protobuf_field *field)
{
    return take_field(rest, field);
}

/* A field that is missing reads as empty. */
static bool find_field(struct span message, unsigned number, struct protobuf_field *found)
{
    struct protobuf_field field;

    *found = (struct protobuf_field){ .bytes = span_of("") };
    while (message.len > 0) {
        if (!take_field(&message, &field))
            return false;
        if (field.number == number)
            *found = field;
    }
    return true;
}

static bool add_time(struct buf *out, struct span message)
{
    struct protobuf_field seconds;

    if (!find_field(message, 1, &seconds))
        return false;
    /* Whoever writes a pod's status may give any time, and that must not fail the listing. */
    if (message.len == 0 || (int64_t)seconds.value >= YEAR_10000_S || (int64_t)seconds.value < 0) {
        buf_add(out, "null");
    } else {
        buf_add_char(out, '"');
        buf_append(out, time_format((int64_t)seconds.value * 1000), strlen("2006-01-02T15:04:05"));
        buf_add(out, "Z\"");
    }
    return true;
}

static bool put_pair(struct buf *out, struct span message)
{
    struct protobuf_field key, value;

    if (!find_field(message, 1, &key) || !find_field(message, 2, &value))
        return false;
    json_add_text(out, key.bytes);
    buf_add_char(out, ':');
    json_add_text(out, value.bytes);
    return true;
}

static bool put_members(struct buf *out, struct span message, const struct field_row *rows);

static bool add_object(struct buf *out, const struct field_row *row, struct span message)
{
    struct protobuf_field type;

    if (row->only_type && !find_field(message, CONDITION_TYPE, &type))
        return false;
    if (row->only_type && !span_is(type.bytes, row->only_type))
        return true;
    json_open(out, NULL, '{');
    if (!put_members(out, message, row->inner))
        return false;
    json_close(out, '}');
    return true;
}

static bool put_value(struct buf *out, const struct field_row *row,
                      const struct protobuf_field *field)
{
    if (field->has_bytes == (row->type == AS_INTEGER))
        return false;
    if (row->type == AS_MAP)
        return put_pair(out, field->bytes);
    if (row->type == AS_ARRAY)
        return add_object(out, row, field->bytes);
    if (field->value == 0 && row->type <= AS_INTEGER && !row->even_if_empty)
        return true;
    json_add_raw(out, row->key);
    if (row->type == AS_OBJECT)
        return add_object(out, row, field->bytes);
    if (row->type == AS_TIME)
        return add_time(out, field->bytes);
    if (row->type == AS_INTEGER)
        json_add_int(out, (int64_t)field->value);
    else
        json_add_text(out, field->bytes);
    return true;
}

/* "run" is the part of the message from the first to the last occurrence of the row's field. */
static bool put_row(struct buf *out, const struct field_row *row, struct span run)
{
    const bool repeats = row->type == AS_ARRAY || row->type == AS_MAP;
    struct protobuf_field field;

    if (repeats) {
        json_add_raw(out, row->key);
        buf_add_char(out, row->type == AS_ARRAY ? '[' : '{');
    }
    while (take_field(&run, &field))
        if (field.number == row->number && !put_value(out, row, &field))
            return false;
    if (repeats)
        json_close(out, row->type == AS_ARRAY ? ']' : '}');
    return true;
}

static bool put_members(struct buf *out, struct span message, const struct field_row *rows)
{
    const char *starts[MAX_NUMBER + 1], *ends[MAX_NUMBER + 1];
    uint32_t present = 0;

    while (message.len > 0) {
        const char *start = message.p;
        struct protobuf_field field;

        if (!take_field(&message, &field))
            return false;
        if (field.number > MAX_NUMBER)
            continue;
        if (!(present >> field.number & 1))
            starts[field.number] = start;
        ends[field.number] = message.p;
        present |= 1U << field.number;
    }
    for (const struct field_row *row = rows; row->number; row++) {
        const unsigned n = row->number;

        if (present >> n & 1 &&
            !put_row(out, row, (struct span){ starts[n], (size_t)(ends[n] - starts[n]) }))
            return false;
    }
    return true;
}

bool protobuf_to_json(struct span message, enum protobuf_message type, struct buf *out)
{
    buf_add(out, type == MESSAGE_POD ? "{\"apiVersion\":\"v1\",\"kind\":\"Pod\"" : "{");
    if (!put_members(out, message, messages[type]))
        return false;
    json_close(out, '}');
    return true;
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
    json_add_key(&json, "message");
    json_add_text(&json, message.bytes);
    json_close(&json, '}');
    return span_of(buf_to_scratch(&json));
}
