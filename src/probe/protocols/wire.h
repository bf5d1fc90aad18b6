/* What the database protocols share: reading the fields of a binary message, splitting a reply into
 * messages, and ending an exchange.
 *
 * These protocols are spoken here, and not by libpq, libmariadb or hiredis. Those libraries open
 * their own sockets and TLS sessions, and the first two block on DNS and read files or load
 * plugins, which the confined prober may not do. All cryptography is OpenSSL's. */
#ifndef PROBE_WIRE_H
#define PROBE_WIRE_H

#include "probe/protocols/protocol.h"

/* The most that a database may send in one probe. A real server sends about a kilobyte, plus up to
 * three copies of its GTID set. */
enum { MAX_DATABASE_REPLY = 64 << 10 };

/* Reading past the end gives zeros and empty spans, and sets overrun. */
struct wire {
    struct span rest;
    bool overrun;
};

struct span wire_bytes(struct wire *wire, size_t len);
struct span wire_string(struct wire *wire); /* up to a NUL, which is taken too */
uint32_t wire_big_endian(struct wire *wire, size_t len);
uint32_t wire_little_endian(struct wire *wire, size_t len);

/* Adds the number as that many bytes. */
void wire_add_little_endian(struct buf *out, size_t number, size_t len);

/* Adds the text and its NUL. */
void wire_add_string(struct buf *out, const char *text);

/* One row of a query's result, in scratch. */
struct sql_row {
    const char **columns;
    size_t count;
};

/* NULL for SQL's NULL, and for a column that the row lacks. */
const char *row_column(struct sql_row row, size_t index);

/* HOST:PORT in scratch, or NULL if either is NULL or not valid. It is parsed and printed again, so
 * that nothing but an address or a host name is passed on. */
const char *host_and_port(const char *host, const char *port);

/* Keeps a copy of the source, which may be NULL, until exchange_free. */
void report_set_source(struct self_report *report, const char *source);

/* Sets the report's lag from a number of seconds, unless it already has a higher one. Does nothing
 * if the text is NULL or is not a number. */
void report_add_lag(struct self_report *report, const char *seconds);

/* What has been received and not yet read. */
struct inbox {
    struct buf bytes;
    size_t read;
};

/* Appends the bytes, and passes each complete message to handle until the exchange ends. The
 * function measure returns the length of the first unread message, or 0 if it cannot tell yet. */
enum progress inbox_receive(struct inbox *inbox, struct exchange *exchange, struct span bytes,
                            size_t (*measure)(struct span unread),
                            enum progress (*handle)(struct exchange *, struct wire message));

/* Ends the exchange with this reason and note. */
enum progress conclude(struct exchange *exchange, enum reason reason, const char *note);

/* Ends an exchange in which the server refused a login. If no profile gave a login, the refusal was
 * to be expected and proves that the server is alive, so the probe passes. */
enum progress conclude_refused(struct exchange *exchange, enum reason reason, const char *note);

/* What a database's error says about the server. */
struct error_meaning {
    enum reason reason;
    const char *note; /* or NULL */
};

/* Ends an exchange in which the server sent a well-formed error, and adds its code to the note. The
 * caller has checked the code's form, so that a target cannot put words of its own there. A refusal
 * that is the probe's own fault ends as in conclude_refused. */
enum progress conclude_error(struct exchange *exchange, struct error_meaning meaning,
                             const char *code);

/* Whether the profile gives a user or a password. */
bool has_login(const struct exchange *exchange);

/* Whether the span has only capital letters and digits. */
bool is_error_code(struct span code);

/* Whether check-tls asks for TLS, so that a server without it fails. */
bool tls_is_required(const struct check *check);

bool has_password(const struct exchange *exchange);

#endif
