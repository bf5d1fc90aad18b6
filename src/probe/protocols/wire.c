#include "probe/protocols/wire.h"

#include <ctype.h>

#include "check/target.h"

struct span wire_bytes(struct wire *wire, size_t len)
{
    const struct span bytes = { wire->rest.p, len };

    if (len > wire->rest.len) {
        *wire = (struct wire){ span_of(""), .overrun = true };
        return wire->rest;
    }
    wire->rest = (struct span){ bytes.p + len, wire->rest.len - len };
    return bytes;
}

struct span wire_string(struct wire *wire)
{
    const struct span text = wire_bytes(wire, strnlen(wire->rest.p, wire->rest.len));

    wire_bytes(wire, 1);
    return text;
}

uint32_t wire_big_endian(struct wire *wire, size_t len)
{
    const struct span bytes = wire_bytes(wire, len);
    uint32_t number = 0;

    for (size_t i = 0; i < bytes.len; i++)
        number = number << 8 | (uint8_t)bytes.p[i];
    return number;
}

uint32_t wire_little_endian(struct wire *wire, size_t len)
{
    const struct span bytes = wire_bytes(wire, len);
    uint32_t number = 0;

    for (size_t i = bytes.len; i > 0; i--)
        number = number << 8 | (uint8_t)bytes.p[i - 1];
    return number;
}

void wire_add_little_endian(struct buf *out, size_t number, size_t len)
{
    for (size_t i = 0; i < len; i++, number >>= 8)
        buf_add_char(out, (char)number);
}

void wire_add_string(struct buf *out, const char *text)
{
    buf_append(out, text, strlen(text) + 1);
}

const char *row_column(struct sql_row row, size_t index)
{
    return index < row.count ? row.columns[index] : NULL;
}

const char *host_and_port(const char *host, const char *port)
{
    struct target target;

    if (!host || !port ||
        target_parse(strchr(host, ':') ? scratch_printf("[%s]:%s", host, port)
                                       : scratch_printf("%s:%s", host, port),
                     &target) ||
        !target.port)
        return NULL;
    return target_format(&target);
}

void report_set_source(struct self_report *report, const char *source)
{
    free((char *)report->source);
    report->source = xstrdup(source);
}

void report_add_lag(struct self_report *report, const char *seconds)
{
    char *end = NULL;
    const double lag_ms = seconds ? strtod(seconds, &end) * 1000 : 0;

    if (end == seconds)
        return;
    report->has_lag = true;
    if (lag_ms > report->lag_ms)
        report->lag_ms = lag_ms < UINT32_MAX ? (uint32_t)lag_ms : UINT32_MAX;
}

enum progress inbox_receive(struct inbox *inbox, struct exchange *exchange, struct span bytes,
                            size_t (*measure)(struct span unread),
                            enum progress (*handle)(struct exchange *, struct wire message))
{
    const size_t room = MAX_DATABASE_REPLY - inbox->bytes.len;
    enum progress progress = PROGRESS_MORE;

    buf_append(&inbox->bytes, bytes.p, bytes.len < room ? bytes.len : room);
    while (progress == PROGRESS_MORE) {
        const struct span unread = { inbox->bytes.p + inbox->read, inbox->bytes.len - inbox->read };
        const size_t len = measure(unread);

        if (len == 0 || len > unread.len)
            return bytes.len > room ? conclude(exchange, REASON_TOO_LARGE, NULL) : PROGRESS_MORE;
        inbox->read += len;
        progress = handle(exchange, (struct wire){ { unread.p, len } });
    }
    /* Bytes that came in the clear must not be read as if they had come under TLS. */
    if (progress == PROGRESS_START_TLS && inbox->read < inbox->bytes.len)
        return conclude(exchange, REASON_BAD_REPLY, "it sent more before TLS had started");
    return progress;
}

enum progress conclude(struct exchange *exchange, enum reason reason, const char *note)
{
    exchange->result.reason = reason;
    exchange->result.note = note;
    return PROGRESS_DONE;
}

bool has_login(const struct exchange *exchange)
{
    return exchange->profile && (exchange->profile->user || exchange->profile->password);
}

enum progress conclude_refused(struct exchange *exchange, enum reason reason, const char *note)
{
    return has_login(exchange) ? conclude(exchange, reason, note)
                               : conclude(exchange, REASON_OK, NULL);
}

enum progress conclude_error(struct exchange *exchange, struct error_meaning meaning,
                             const char *code)
{
    text_replace(&exchange->own_note,
                 meaning.note ? scratch_printf("%s (%s)", meaning.note, code) : code);
    return (reason_is_our_fault(meaning.reason) ? conclude_refused : conclude)(
        exchange, meaning.reason, exchange->own_note);
}

bool is_error_code(struct span code)
{
    for (size_t i = 0; i < code.len; i++)
        if (!isupper((unsigned char)code.p[i]) && !isdigit((unsigned char)code.p[i]))
            return false;
    return code.len > 0;
}

bool tls_is_required(const struct check *check)
{
    return check->tls == TLS_VERIFY || check->tls == TLS_INSECURE;
}

bool has_password(const struct exchange *exchange)
{
    return exchange_password_for_proof(exchange) != NULL;
}
