/* The mongodb check: one hello command, which needs no login, in an OP_MSG message.
 *
 * The replica set's name stands for the cluster, and the term in the primary's electionId for its
 * timeline. No position goes with them: each election begins a new term, so the term alone orders
 * the primaries. */
#include "base/hash.h"
#include "check/target.h"
#include "probe/protocols/wire.h"

enum {
    OP_MSG = 2013,
    REQUEST_ID = 1,
    LENGTH_BYTES = 4,
    OBJECT_ID_BYTES = 12,
    TERM_AT = 8, /* an electionId ends with the term, in big-endian order */
    SHUTDOWN_IN_PROGRESS = 91,
    INTERRUPTED_AT_SHUTDOWN = 11600,
};

enum bson_type {
    BSON_DOUBLE = 0x01,
    BSON_STRING = 0x02,
    BSON_DOCUMENT = 0x03,
    BSON_ARRAY = 0x04,
    BSON_BINARY = 0x05,
    BSON_OBJECT_ID = 0x07,
    BSON_BOOLEAN = 0x08,
    BSON_DATE = 0x09,
    BSON_NULL = 0x0A,
    BSON_INT32 = 0x10,
    BSON_TIMESTAMP = 0x11,
    BSON_INT64 = 0x12,
};

struct mongodb {
    struct exchange exchange;
    struct inbox inbox;
};

static struct mongodb *mongodb_of(struct exchange *exchange)
{
    return OWNER_OF(exchange, struct mongodb, exchange);
}

static void begin(struct exchange *exchange, const char *authority)
{
    /* The fields of { hello: 1, $db: "admin" }. The literal's own NUL ends the document. */
    static const char fields[] = "\x10hello\0\1\0\0\0"
                                 "\x02$db\0\6\0\0\0admin\0";
    const size_t document_len = LENGTH_BYTES + sizeof fields;
    /* The message's length, its id, the id that it answers, its operation, and its flags. */
    const size_t header[] = { 5 * 4 + 1 + document_len, REQUEST_ID, 0, OP_MSG, 0 };

    (void)authority;
    for (size_t i = 0; i < COUNT_OF(header); i++)
        wire_add_little_endian(&exchange->out, header[i], 4);
    buf_add_char(&exchange->out, 0); /* the kind of section that holds one document */
    wire_add_little_endian(&exchange->out, document_len, LENGTH_BYTES);
    buf_append(&exchange->out, fields, sizeof fields);
}

/* Takes a value from the document, and returns it without the length that some types begin with. A
 * type that hello does not use has an unknown size, and so ends the document. */
static struct span take_value(struct wire *fields, uint32_t type)
{
    switch (type) {
    case BSON_NULL:
        return wire_bytes(fields, 0);
    case BSON_BOOLEAN:
        return wire_bytes(fields, 1);
    case BSON_INT32:
        return wire_bytes(fields, 4);
    case BSON_DOUBLE:
    case BSON_DATE:
    case BSON_TIMESTAMP:
    case BSON_INT64:
        return wire_bytes(fields, 8);
    case BSON_OBJECT_ID:
        return wire_bytes(fields, OBJECT_ID_BYTES);
    case BSON_STRING:
        return wire_bytes(fields, wire_little_endian(fields, LENGTH_BYTES));
    case BSON_BINARY: /* its length leaves out the byte of its subtype */
        return wire_bytes(fields, (size_t)wire_little_endian(fields, LENGTH_BYTES) + 1);
    case BSON_DOCUMENT:
    case BSON_ARRAY: /* their lengths count themselves */
        return wire_bytes(fields, (size_t)wire_little_endian(fields, LENGTH_BYTES) - LENGTH_BYTES);
    default:
        return wire_bytes(fields, SIZE_MAX);
    }
}

/* The value of a document's field. It is empty unless the field is there and has that type. */
static struct wire field(struct wire document, const char *name, enum bson_type wanted)
{
    for (uint32_t type; (type = wire_little_endian(&document, 1));) {
        const bool matches = span_is(wire_string(&document), name) && type == wanted;
        const struct span value = take_value(&document, type);

        if (matches)
            return (struct wire){ value };
    }
    return (struct wire){ span_of("") };
}

static bool is_true(struct wire document, const char *name)
{
    return span_is(field(document, name, BSON_BOOLEAN).rest, "\1");
}

static uint64_t number_in(struct wire value)
{
    const uint64_t low = wire_little_endian(&value, 4);

    return (uint64_t)wire_little_endian(&value, 4) << 32 | low;
}

/* In scratch, and "" if there is none. */
static const char *text_in(struct wire value)
{
    return scratch_copy(value.rest.p, value.rest.len);
}

/* NULL unless the member names a primary by a valid HOST:PORT. */
static const char *primary_named_in(struct wire hello)
{
    struct target primary;

    return !target_parse(text_in(field(hello, "primary", BSON_STRING)), &primary) && primary.port
               ? target_format(&primary)
               : NULL;
}

/* A member that is started standalone for maintenance is writable too. It reports no set name, and
 * so counts as another cluster. */
static void read_identity(struct self_report *report, struct wire hello)
{
    const struct span process =
        field(field(hello, "topologyVersion", BSON_DOCUMENT), "processId", BSON_OBJECT_ID).rest;
    struct wire election = field(hello, "electionId", BSON_OBJECT_ID);

    report->lineage.cluster = hash_text(0, text_in(field(hello, "setName", BSON_STRING)));
    if (process.len > 0)
        report->instance = hash_bytes(0, process.p, process.len);
    wire_bytes(&election, TERM_AT);
    if (report->role == ROLE_PRIMARY)
        report->lineage.timeline = wire_big_endian(&election, 4);
}

/* The timestamp of the last operation that the member applied. It only grows, and so serves as the
 * replication offset. */
static uint64_t last_write_in(struct wire hello)
{
    return number_in(field(field(field(hello, "lastWrite", BSON_DOCUMENT), "opTime", BSON_DOCUMENT),
                           "ts", BSON_TIMESTAMP));
}

static enum progress read_error(struct exchange *exchange, uint64_t code)
{
    const bool is_stopping = code == SHUTDOWN_IN_PROGRESS || code == INTERRUPTED_AT_SHUTDOWN;

    return conclude_error(
        exchange, (struct error_meaning){ is_stopping ? REASON_STARTING : REASON_SERVER_ERROR },
        scratch_printf("error %u", (unsigned)code));
}

static enum progress not_mongodb(struct exchange *exchange)
{
    return conclude(exchange, REASON_BAD_REPLY, "not MongoDB's protocol");
}

static enum progress read_hello(struct exchange *exchange, struct wire hello)
{
    struct self_report *report = &exchange->result.server;
    const uint64_t code = number_in(field(hello, "code", BSON_INT32));

    if (code)
        return read_error(exchange, code);
    if (field(hello, "isWritablePrimary", BSON_BOOLEAN).rest.len == 0)
        return not_mongodb(exchange);
    if (is_true(hello, "arbiterOnly") || is_true(hello, "hidden"))
        return conclude(exchange, REASON_NOT_SERVING, "it is an arbiter or a hidden member");
    if (!is_true(hello, "isWritablePrimary") && !is_true(hello, "secondary"))
        return conclude(exchange, REASON_NOT_SYNCED, "it is neither a primary nor a secondary");
    report->role = is_true(hello, "isWritablePrimary") ? ROLE_PRIMARY : ROLE_REPLICA;
    if (exchange->check->role != ROLE_NONE)
        read_identity(report, hello);
    if (exchange->check->role == ROLE_REPLICA)
        report->offset = last_write_in(hello);
    if (report->role == ROLE_REPLICA) {
        report_set_source(report, primary_named_in(hello));
        report->replicating =
            field(hello, "primary", BSON_STRING).rest.len > 0 ? TRI_TRUE : TRI_FALSE;
    }
    return conclude(exchange, REASON_OK, NULL);
}

/* An impossible length is passed on as a message of four bytes, which handle then refuses. */
static size_t measure(struct span unread)
{
    struct wire header = { unread };
    const uint32_t len = wire_little_endian(&header, LENGTH_BYTES);

    if (header.overrun)
        return 0;
    return len > LENGTH_BYTES && len < MAX_DATABASE_REPLY ? len : LENGTH_BYTES;
}

static enum progress handle(struct exchange *exchange, struct wire message)
{
    uint32_t answers, operation, section_kind;
    struct span hello;

    wire_bytes(&message, LENGTH_BYTES + 4); /* and the message's own id */
    answers = wire_little_endian(&message, 4);
    operation = wire_little_endian(&message, 4);
    wire_bytes(&message, 4); /* the flags */
    section_kind = wire_little_endian(&message, 1);
    hello = take_value(&message, BSON_DOCUMENT);
    if (message.overrun || answers != REQUEST_ID || operation != OP_MSG || section_kind != 0)
        return not_mongodb(exchange);
    return read_hello(exchange, (struct wire){ hello });
}

static enum progress receive(struct exchange *exchange, struct span bytes)
{
    const struct scratch_mark mark = scratch_mark();
    const enum progress progress =
        inbox_receive(&mongodb_of(exchange)->inbox, exchange, bytes, measure, handle);

    scratch_release(mark);
    return progress;
}

/* A server at maxIncomingConnections sends no error. */
static void closed(struct exchange *exchange)
{
    if (mongodb_of(exchange)->inbox.bytes.len == 0)
        conclude(exchange, REASON_FULL, "it hung up at once, as it also does if it requires TLS");
}

static void release(struct exchange *exchange)
{
    buf_free(&mongodb_of(exchange)->inbox.bytes);
}

const struct protocol mongodb_protocol = {
    .size = sizeof(struct mongodb),
    .closes_gently = true,
    .begin = begin,
    .receive = receive,
    .closed = closed,
    .release = release,
};
