/* The postgres check, in version 3.0 of PostgreSQL's protocol: it negotiates TLS, logs in, sends
 * the queries of postgres_report.h, and says goodbye. */
#include <arpa/inet.h>

#include "probe/protocols/postgres_auth.h"
#include "probe/protocols/postgres_errors.h"
#include "probe/protocols/postgres_report.h"

enum {
    PROTOCOL_3_0 = 3 << 16,
    TLS_REQUEST = 1234 << 16 | 5679,
    HEADER_BYTES = 5, /* the type, and a length that counts itself */
    /* The error "could not fork new process" has no length, so its first letters stand there. */
    FAILED_FORK_LENGTH = 'c' << 24 | 'o' << 16 | 'u' << 8 | 'l',
};

#define NULL_LENGTH UINT32_MAX /* of a column that is NULL */

enum auth_request {
    AUTH_OK = 0,
    AUTH_CLEARTEXT = 3,
    AUTH_MD5 = 5,
    AUTH_SASL = 10,
    AUTH_SASL_CONTINUE = 11,
    AUTH_SASL_FINAL = 12,
};

/* What is awaited from the server. */
enum postgres_step {
    STEP_TLS_ANSWER,
    STEP_AUTH_REQUEST,
    STEP_SCRAM_CHALLENGE,
    STEP_SCRAM_SIGNATURE,
    STEP_AUTH_OK,
    STEP_READY,
    STEP_ROWS,
};

struct postgres {
    struct exchange exchange;
    struct inbox inbox;
    enum postgres_step step;
    enum postgres_query query; /* whose rows come next */
    enum login_stage stage;
    struct scram scram;
};

static struct postgres *postgres_of(struct exchange *exchange)
{
    return OWNER_OF(exchange, struct postgres, exchange);
}

static void add_int32(struct buf *out, size_t number)
{
    const uint32_t bytes = htonl((uint32_t)number);

    buf_append(out, (const char *)&bytes, sizeof bytes);
}

/* Frees the body. The first message of a connection has no type. */
static void send_message(struct exchange *exchange, char type, struct buf *body)
{
    if (type)
        buf_add_char(&exchange->out, type);
    add_int32(&exchange->out, body->len + 4);
    buf_add_span(&exchange->out, buf_span(body));
    buf_free(body);
}

static void send_text(struct exchange *exchange, char type, const char *text)
{
    struct buf body = { 0 };

    wire_add_string(&body, text);
    send_message(exchange, type, &body);
}

static const char *user_of(const struct exchange *exchange)
{
    return exchange->profile && exchange->profile->user ? exchange->profile->user : "postgres";
}

static void send_startup(struct exchange *exchange)
{
    const char *database = exchange->profile ? exchange->profile->database : NULL;
    const char *const parameters[] = { "user",
                                       user_of(exchange),
                                       "database",
                                       database ? database : "postgres",
                                       "application_name",
                                       "endpipe",
                                       "" };
    struct buf body = { 0 };

    add_int32(&body, PROTOCOL_3_0);
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        wire_add_string(&body, parameters[i]);
    send_message(exchange, 0, &body);
    postgres_of(exchange)->step = STEP_AUTH_REQUEST;
}

static void begin(struct exchange *exchange, const char *authority)
{
    struct buf body = { 0 };

    (void)authority;
    if (exchange->check->tls == TLS_OFF) {
        send_startup(exchange);
        return;
    }
    add_int32(&body, TLS_REQUEST);
    send_message(exchange, 0, &body);
}

static enum progress not_postgres(struct exchange *exchange)
{
    return conclude(exchange, REASON_BAD_REPLY, "not PostgreSQL's protocol");
}

static enum progress cannot_fork(struct exchange *exchange)
{
    return conclude(exchange, REASON_FULL, "it cannot start another process");
}

static enum progress read_tls_answer(struct exchange *exchange, struct span bytes)
{
    if (span_is(bytes, "S"))
        return PROGRESS_START_TLS;
    if (bytes.p[0] == 'E') /* the one error that comes so early is a failed fork */
        return cannot_fork(exchange);
    if (!span_is(bytes, "N"))
        return not_postgres(exchange);
    if (tls_is_required(exchange->check))
        return conclude(exchange, REASON_TLS, "the server does not offer TLS");
    send_startup(exchange);
    return PROGRESS_MORE;
}

static enum progress unsupported_method(struct exchange *exchange)
{
    return conclude(exchange, REASON_PROFILE,
                    "the server asks for a login method other than SCRAM-SHA-256, MD5 or password");
}

static enum progress start_scram(struct postgres *postgres, struct wire mechanisms)
{
    static const char mechanism[] = "SCRAM-SHA-256";
    struct buf first = { 0 }, body = { 0 };

    while (!span_is(wire_string(&mechanisms), mechanism))
        if (mechanisms.overrun)
            return unsupported_method(&postgres->exchange);
    scram_first_message(&postgres->scram, &first);
    wire_add_string(&body, mechanism);
    add_int32(&body, first.len);
    buf_add_span(&body, buf_span(&first));
    buf_free(&first);
    send_message(&postgres->exchange, 'p', &body);
    postgres->step = STEP_SCRAM_CHALLENGE;
    return PROGRESS_MORE;
}

static enum progress continue_scram(struct postgres *postgres, struct span challenge)
{
    struct exchange *exchange = &postgres->exchange;
    struct buf body = { 0 };
    const enum scram_outcome outcome = scram_final_message(
        &postgres->scram, exchange_password_for_proof(exchange), challenge, &body);

    if (outcome == SCRAM_MALFORMED)
        return not_postgres(exchange);
    if (outcome == SCRAM_TOO_COSTLY)
        return conclude(exchange, REASON_PROFILE,
                        "the password is stored with more than 100,000 SCRAM iterations");
    send_message(exchange, 'p', &body);
    postgres->step = STEP_SCRAM_SIGNATURE;
    return PROGRESS_MORE;
}

/* A client that hangs up here leaves nothing in the log: psql does so to prompt for a password. */
static enum progress start_login(struct postgres *postgres, uint32_t request, struct wire message)
{
    struct exchange *exchange = &postgres->exchange;
    const char *password;
    struct buf answer = { 0 };

    if (!has_password(exchange))
        return conclude_refused(exchange, REASON_PROFILE,
                                "the server asks for a password, and the profile has none");
    postgres->stage = LOGIN_SENT;
    if (request == AUTH_SASL)
        return start_scram(postgres, message);
    if (request != AUTH_CLEARTEXT && request != AUTH_MD5)
        return unsupported_method(exchange);
    password = exchange_reveal_password(exchange);
    if (!password)
        return conclude(exchange, REASON_PROFILE, SECRET_WITHHELD);
    if (request == AUTH_CLEARTEXT)
        send_text(exchange, 'p', password);
    else if (postgres_md5_answer(user_of(exchange), password, wire_bytes(&message, 4), &answer))
        send_text(exchange, 'p', buf_to_scratch(&answer));
    else
        return unsupported_method(exchange);
    postgres->step = STEP_AUTH_OK;
    return PROGRESS_MORE;
}

static enum progress read_auth_request(struct postgres *postgres, struct wire message)
{
    const uint32_t request = wire_big_endian(&message, 4);
    const enum postgres_step step = postgres->step;

    if (message.overrun)
        return not_postgres(&postgres->exchange);
    if (request == AUTH_OK && (step == STEP_AUTH_REQUEST || step == STEP_AUTH_OK))
        postgres->step = STEP_READY;
    else if (step == STEP_AUTH_REQUEST)
        return start_login(postgres, request, message);
    else if (request == AUTH_SASL_CONTINUE && step == STEP_SCRAM_CHALLENGE)
        return continue_scram(postgres, message.rest);
    else if (request == AUTH_SASL_FINAL && step == STEP_SCRAM_SIGNATURE &&
             scram_verify(&postgres->scram, message.rest))
        postgres->step = STEP_AUTH_OK;
    else
        return conclude(&postgres->exchange, REASON_BAD_REPLY,
                        "the server did not prove that it knows the password");
    postgres->stage = LOGIN_ACCEPTED;
    return PROGRESS_MORE;
}

/* A line of pg_hba.conf may be for connections without TLS only, and psql then tries again too. */
static bool should_retry_without_tls(const struct exchange *exchange,
                                     const struct postgres_error *error)
{
    return exchange->is_encrypted && !tls_is_required(exchange->check) &&
           error->stage == LOGIN_NOT_ASKED_FOR && span_is(error->code, "28000") &&
           (has_login(exchange) || exchange->check->role != ROLE_NONE);
}

/* Once the role is known, the remaining queries are optional. If the check has no role, the first
 * is too: a server that refuses the statement has shown that it takes queries. */
static bool is_optional_query_refused(const struct postgres *postgres,
                                      const struct postgres_error *error)
{
    const struct exchange *exchange = &postgres->exchange;

    if (exchange->result.server.role != ROLE_NONE)
        return !span_starts_with(error->code, "57P"); /* 57P ends the whole session */
    return postgres->step == STEP_ROWS && exchange->check->role == ROLE_NONE &&
           (span_starts_with(error->code, "42") || span_is(error->code, "0A000"));
}

static enum progress judge_error(struct postgres *postgres, const struct postgres_error *error)
{
    struct exchange *exchange = &postgres->exchange;
    struct error_meaning meaning = postgres_error_meaning(error, exchange->profile);

    if (should_retry_without_tls(exchange, error))
        return PROGRESS_RETRY_WITHOUT_TLS;
    if (is_optional_query_refused(postgres, error))
        meaning = (struct error_meaning){ REASON_OK, "the server refuses an optional query" };
    return conclude_error(exchange, meaning, scratch_printf("SQLSTATE %.5s", error->code.p));
}

static enum progress read_error(struct postgres *postgres, struct wire fields)
{
    struct postgres_error error = { .stage = postgres->stage };

    for (uint32_t field; (field = wire_big_endian(&fields, 1));) {
        const struct span value = wire_string(&fields);

        if (field == 'C')
            error.code = value;
        else if (field == 'R')
            error.routine = value;
        else if (field == 'M')
            error.message = value;
    }
    if (error.code.len != 5 || !is_error_code(error.code))
        return not_postgres(&postgres->exchange);
    return judge_error(postgres, &error);
}

static enum progress read_row(struct postgres *postgres, struct wire message)
{
    const size_t count = wire_big_endian(&message, 2);
    struct sql_row row;

    if (postgres->step != STEP_ROWS || count > message.rest.len)
        return not_postgres(&postgres->exchange);
    row = (struct sql_row){ scratch_array(count, sizeof *row.columns), count };
    for (size_t i = 0; i < count; i++) {
        const uint32_t len = wire_big_endian(&message, 4);
        const struct span value = wire_bytes(&message, len == NULL_LENGTH ? 0 : len);

        row.columns[i] = len == NULL_LENGTH ? NULL : scratch_copy(value.p, value.len);
    }
    if (message.overrun)
        return not_postgres(&postgres->exchange);
    postgres_read_row(&postgres->exchange.result.server, postgres->query, row);
    return PROGRESS_MORE;
}

static enum progress read_ready(struct postgres *postgres)
{
    struct exchange *exchange = &postgres->exchange;

    if (exchange->result.server.role != ROLE_NONE)
        return conclude(exchange, REASON_OK, NULL);
    if (postgres->step != STEP_READY)
        return not_postgres(exchange);
    send_text(exchange, 'Q', postgres_queries(exchange->check));
    postgres->step = STEP_ROWS;
    return PROGRESS_MORE;
}

/* An impossible header is passed on as a message with no body, which handle then refuses. */
static size_t measure(struct span unread)
{
    struct wire header = { unread };
    const uint32_t type = wire_big_endian(&header, 1), len = wire_big_endian(&header, 4);

    if (header.overrun)
        return 0;
    return type && len >= 4 && len < MAX_DATABASE_REPLY ? len + 1 : HEADER_BYTES;
}

static enum progress handle(struct exchange *exchange, struct wire message)
{
    struct postgres *postgres = postgres_of(exchange);
    const uint32_t type = wire_big_endian(&message, 1), len = wire_big_endian(&message, 4);

    if (type == 'E' && len == FAILED_FORK_LENGTH)
        return cannot_fork(exchange);
    switch (len == message.rest.len + 4 ? type : 0) {
    case 'R':
        return read_auth_request(postgres, message);
    case 'E':
        return read_error(postgres, message);
    case 'D':
        return read_row(postgres, message);
    case 'Z':
        return read_ready(postgres);
    case 'C': /* CommandComplete */
        postgres->query++;
        return PROGRESS_MORE;
    case 'K': /* BackendKeyData */
    case 'N': /* NoticeResponse */
    case 'S': /* ParameterStatus */
    case 'T': /* RowDescription */
        return PROGRESS_MORE;
    default:
        return not_postgres(exchange);
    }
}

static enum progress receive(struct exchange *exchange, struct span bytes)
{
    struct postgres *postgres = postgres_of(exchange);
    const struct scratch_mark mark = scratch_mark();
    const enum progress progress =
        postgres->step == STEP_TLS_ANSWER
            ? read_tls_answer(exchange, bytes)
            : inbox_receive(&postgres->inbox, exchange, bytes, measure, handle);

    if (progress == PROGRESS_DONE && postgres->step == STEP_ROWS)
        send_message(exchange, 'X', &(struct buf){ 0 }); /* Terminate */
    scratch_release(mark);
    return progress;
}

static void release(struct exchange *exchange)
{
    buf_free(&postgres_of(exchange)->inbox.bytes);
}

const struct protocol postgres_protocol = {
    .size = sizeof(struct postgres),
    .alpn = "postgresql",
    .closes_gently = true,
    .begin = begin,
    .receive = receive,
    .resume = send_startup,
    .release = release,
};
