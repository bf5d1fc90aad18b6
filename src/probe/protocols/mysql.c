/* The mysql check, for MySQL, MariaDB and Galera: it negotiates TLS, logs in, sends the
 * queries of mysql_report.h, and quits.
 *
 * The server blocks a host that breaks off max_connect_errors handshakes in a row, but does not
 * count a refused login. So a handshake that cannot succeed is still carried through, with no
 * password. */
#include "probe/protocols/mysql_auth.h"
#include "probe/protocols/mysql_report.h"

enum {
    HEADER_BYTES = 4, /* three of length, and a sequence number */
    PROTOCOL_VERSION = 10,
    UTF8MB4 = 45,
    COM_QUIT = 1,
    COM_QUERY = 3,
    ED25519_SIGNATURE_BYTES = 64,
    MAX_LOGIN_PACKETS = 6,
    MAX_EOF_BYTES = 8, /* a longer packet that starts as EOF does is a row */
    SERVER_MORE_RESULTS_EXIST = 1 << 3,
};

enum capability {
    CLIENT_LONG_PASSWORD = 1,
    CLIENT_CONNECT_WITH_DB = 1 << 3,
    CLIENT_PROTOCOL_41 = 1 << 9,
    CLIENT_SSL = 1 << 11,
    CLIENT_SECURE_CONNECTION = 1 << 15,
    CLIENT_MULTI_STATEMENTS = 1 << 16,
    CLIENT_MULTI_RESULTS = 1 << 17,
    CLIENT_PLUGIN_AUTH = 1 << 19,
};

/* The first byte of a packet. */
enum {
    PACKET_OK = 0,
    PACKET_MORE_DATA = 1,
    PACKET_AUTH_SWITCH = 0xFE,
    PACKET_EOF = 0xFE,
    PACKET_ERROR = 0xFF,
};

/* The first byte of a value in a row. A lower one is itself the value's length. */
enum { VALUE_NULL = 0xFB, VALUE_LENGTH_IN_2 = 0xFC, VALUE_LENGTH_IN_3 = 0xFD };

#define NATIVE_PLUGIN "mysql_native_password"
#define SHA2_PLUGIN "caching_sha2_password"
#define SHA2_WANTS_KEY "\2"
#define SHA2_ACCEPTED "\3"
#define SHA2_WANTS_PASSWORD "\4"

/* What is awaited from the server. */
enum mysql_step {
    STEP_GREETING,
    STEP_LOGIN,
    STEP_RSA_KEY,
    STEP_COLUMN_COUNT,
    STEP_COLUMN_DEFINITIONS,
    STEP_ROWS,
};

struct mysql {
    struct exchange exchange;
    struct inbox inbox;
    enum mysql_step step;
    uint8_t sequence; /* of the next packet that is sent */
    uint32_t capabilities;
    struct mysql_nonce nonce;
    bool uses_sha2;
    unsigned login_packets;
    enum mysql_query query; /* whose result is being read */
    size_t columns;         /* that this result has defined */
    uint32_t status_error;  /* the code with which MYSQL_GALERA_STATE failed, or 0 */
    struct mysql_findings findings;

    /* Once the reason is not "ok", this is the outcome, whatever else the server says. */
    struct {
        enum reason reason;
        const char *note;
    } failure;
};

static const struct {
    uint16_t code;
    struct error_meaning meaning;
} errors[] = {
    { 1040, { REASON_FULL } },
    { 1135, { REASON_FULL, "it cannot start another thread" } },
    { 1037, { REASON_FULL, "it is out of memory" } },
    { 1041, { REASON_FULL, "it is out of memory" } },
    { 1969, { REASON_TIMEOUT, "the server cancelled the query" } },
    { 3024, { REASON_TIMEOUT, "the server cancelled the query" } },
    { 1047, { REASON_NOT_SYNCED, "the Galera node rejects queries" } },
    { 1053, { REASON_STARTING } },
    { 3032, { REASON_NOT_SERVING, "the server is in offline mode" } },
    { 1142, { REASON_AUTH, "the user lacks a privilege" } },
    { 1227, { REASON_AUTH, "the user lacks a privilege" } },
    { 1044, { REASON_AUTH, "the user may not use the database" } },
    { 1045, { REASON_AUTH, "the user or the password is wrong" } },
    { 1698, { REASON_AUTH, "the user or the password is wrong" } },
    { 1130, { REASON_AUTH, "no user may log in from this host" } },
    { 1203, { REASON_AUTH, "the user has reached its connection limit" } },
    { 1226, { REASON_AUTH, "the user has reached a resource limit" } },
    { 1820, { REASON_AUTH, "the password has expired" } },
    { 1862, { REASON_AUTH, "the password has expired" } },
    { 3118, { REASON_AUTH, "the account is locked" } },
    { 3955, { REASON_AUTH, "the account is locked" } },
    { 4150, { REASON_AUTH, "the account is locked" } },
    { 4151, { REASON_AUTH, "the account is locked" } },
    { 1049, { REASON_PROFILE, "the database does not exist" } },
    { 1251, { REASON_PROFILE, "the account's authentication plugin is not supported" } },
    { 1524, { REASON_PROFILE, "the account's authentication plugin is not loaded" } },
    { 3159, { REASON_PROFILE, "the server requires TLS" } },
};

enum { ER_HOST_IS_BLOCKED = 1129, ER_TABLE_ACCESS_DENIED = 1142, ER_PRIVILEGE_NEEDED = 1227 };

static struct mysql *mysql_of(struct exchange *exchange)
{
    return OWNER_OF(exchange, struct mysql, exchange);
}

/* Frees the body. */
static void send_packet(struct mysql *mysql, struct buf *body)
{
    struct buf *out = &mysql->exchange.out;

    wire_add_little_endian(out, body->len, 3);
    wire_add_little_endian(out, mysql->sequence++, 1);
    buf_add_span(out, buf_span(body));
    buf_free(body);
}

static void send_command(struct mysql *mysql, char command, const char *argument)
{
    struct buf body = { 0 };

    buf_printf(&body, "%c%s", command, argument);
    mysql->sequence = 0;
    send_packet(mysql, &body);
}

static void fail_later(struct mysql *mysql, enum reason reason, const char *note)
{
    if (mysql->failure.reason != REASON_OK)
        return;
    mysql->failure.reason = reason;
    mysql->failure.note = note;
}

/* The profile to log in with. It is empty if the check has none, or if the probe has already failed
 * and logs in only to finish the handshake. */
static const struct profile *login_of(const struct mysql *mysql)
{
    static const struct profile none;
    const struct profile *profile = mysql->exchange.profile;

    return profile && mysql->failure.reason == REASON_OK ? profile : &none;
}

static const char *password_for_proof(const struct mysql *mysql)
{
    return login_of(mysql)->password ? exchange_password_for_proof(&mysql->exchange) : "";
}

/* A login whose password is withheld goes on with an empty one, so that the handshake ends. */
static const char *password_to_reveal(struct mysql *mysql)
{
    const char *password =
        login_of(mysql)->password ? exchange_reveal_password(&mysql->exchange) : "";

    if (!password)
        fail_later(mysql, REASON_PROFILE, SECRET_WITHHELD);
    return password ? password : "";
}

static enum progress not_mysql(struct mysql *mysql)
{
    return conclude(&mysql->exchange, REASON_BAD_REPLY, "not MySQL's protocol");
}

/* These fields are the whole request for TLS, and also the start of the login packet. */
static void add_capabilities(const struct mysql *mysql, struct buf *body)
{
    wire_add_little_endian(body, mysql->capabilities, 4);
    wire_add_little_endian(body, MAX_DATABASE_REPLY, 4);
    wire_add_little_endian(body, UTF8MB4, 1);
    wire_add_little_endian(body, 0, 23);
}

static void add_scramble(const struct mysql *mysql, struct buf *out)
{
    if (mysql->uses_sha2)
        mysql_sha2_answer(password_for_proof(mysql), &mysql->nonce, out);
    else
        mysql_native_answer(password_for_proof(mysql), &mysql->nonce, out);
}

static void send_login(struct exchange *exchange)
{
    struct mysql *mysql = mysql_of(exchange);
    const struct scratch_mark mark = scratch_mark();
    const struct profile *login = login_of(mysql);
    struct buf body = { 0 }, scramble = { 0 };

    add_scramble(mysql, &scramble);
    add_capabilities(mysql, &body);
    wire_add_string(&body, login->user ? login->user : "endpipe");
    wire_add_little_endian(&body, scramble.len, 1);
    buf_add_span(&body, buf_span(&scramble));
    if (mysql->capabilities & CLIENT_CONNECT_WITH_DB)
        wire_add_string(&body, login->database ? login->database : "");
    wire_add_string(&body, mysql->uses_sha2 ? SHA2_PLUGIN : NATIVE_PLUGIN);
    send_packet(mysql, &body);
    buf_free(&scramble);
    scratch_release(mark);
}

static void resume(struct exchange *exchange)
{
    if (exchange->distrusts_server)
        fail_later(mysql_of(exchange), REASON_TLS, NULL);
    send_login(exchange);
}

/* Keeps the nonce and the plugin, and returns the server's capabilities, or 0. */
static uint32_t parse_greeting(struct mysql *mysql, struct wire packet)
{
    enum { FIRST_PART = 8, SECOND_PART = MYSQL_NONCE_BYTES - FIRST_PART };
    struct span first, second;
    uint32_t offered;

    mysql->findings.dialect = mysql_dialect_of(wire_string(&packet));
    wire_bytes(&packet, 4); /* the connection's id */
    first = wire_bytes(&packet, FIRST_PART);
    wire_bytes(&packet, 1);
    offered = wire_little_endian(&packet, 2);
    wire_bytes(&packet, 3); /* the character set and the status */
    offered |= wire_little_endian(&packet, 2) << 16;
    wire_bytes(&packet, 11); /* the nonce's length, and reserved bytes */
    second = wire_bytes(&packet, SECOND_PART + 1);
    if (packet.overrun)
        return 0;
    memcpy(mysql->nonce.bytes, first.p, FIRST_PART);
    memcpy(mysql->nonce.bytes + FIRST_PART, second.p, SECOND_PART);
    mysql->uses_sha2 = span_is(wire_string(&packet), SHA2_PLUGIN);
    return offered;
}

static enum progress read_greeting(struct mysql *mysql, struct wire packet)
{
    const struct check *check = mysql->exchange.check;
    const uint32_t offered = parse_greeting(mysql, packet);
    struct buf request = { 0 };

    if (!(offered & CLIENT_PROTOCOL_41))
        return not_mysql(mysql);
    mysql->step = STEP_LOGIN;
    mysql->capabilities = CLIENT_LONG_PASSWORD | CLIENT_PROTOCOL_41 | CLIENT_SECURE_CONNECTION |
                          CLIENT_PLUGIN_AUTH |
                          (offered & (CLIENT_MULTI_STATEMENTS | CLIENT_MULTI_RESULTS)) |
                          (login_of(mysql)->database ? CLIENT_CONNECT_WITH_DB : 0);
    if (offered & CLIENT_SSL && check->tls != TLS_OFF) {
        mysql->capabilities |= CLIENT_SSL;
        add_capabilities(mysql, &request);
        send_packet(mysql, &request);
        return PROGRESS_START_TLS;
    }
    if (tls_is_required(check))
        fail_later(mysql, REASON_TLS, "the server does not offer TLS");
    send_login(&mysql->exchange);
    return PROGRESS_MORE;
}

/* The account has another plugin than the greeting named. For a user that does not exist, the
 * server picks some plugin, so as not to give that away. */
static enum progress switch_plugin(struct mysql *mysql, struct wire packet)
{
    const struct span plugin = wire_string(&packet);
    const struct span nonce = wire_bytes(&packet, MYSQL_NONCE_BYTES);
    struct buf answer = { 0 };

    mysql->uses_sha2 = span_is(plugin, SHA2_PLUGIN);
    if (mysql->uses_sha2 || span_is(plugin, NATIVE_PLUGIN)) {
        if (packet.overrun)
            return not_mysql(mysql);
        memcpy(mysql->nonce.bytes, nonce.p, nonce.len);
        add_scramble(mysql, &answer);
    } else if (span_is(plugin, "mysql_clear_password")) {
        wire_add_string(&answer, password_to_reveal(mysql));
    } else {
        if (login_of(mysql)->password)
            fail_later(mysql, REASON_AUTH,
                       "the user is unknown, or its authentication plugin is not supported");
        /* An answer of the wrong length would count as a broken handshake. */
        wire_add_little_endian(&answer, 0,
                               span_is(plugin, "client_ed25519") ? ED25519_SIGNATURE_BYTES : 1);
    }
    send_packet(mysql, &answer);
    return PROGRESS_MORE;
}

/* Until caching_sha2_password has an account in its cache, it needs the password itself. Without
 * TLS that goes under the server's RSA key, which hides nothing from the server that chose it. */
static enum progress continue_plugin(struct mysql *mysql, struct span data)
{
    struct buf answer = { 0 };

    if (mysql->uses_sha2 && span_is(data, SHA2_ACCEPTED))
        return PROGRESS_MORE;
    if (mysql->step == STEP_RSA_KEY) {
        if (!mysql_rsa_answer(password_to_reveal(mysql), &mysql->nonce, data, &answer))
            fail_later(mysql, REASON_PROFILE, "the server has neither TLS nor a usable RSA key");
        mysql->step = STEP_LOGIN;
    } else if (!mysql->uses_sha2 || !span_is(data, SHA2_WANTS_PASSWORD)) {
        wire_add_little_endian(&answer, 0, 1);
    } else if (mysql->exchange.is_encrypted) {
        wire_add_string(&answer, password_to_reveal(mysql));
    } else {
        buf_add(&answer, SHA2_WANTS_KEY);
        mysql->step = STEP_RSA_KEY;
    }
    send_packet(mysql, &answer);
    return PROGRESS_MORE;
}

static bool wants_query(const struct mysql *mysql, enum mysql_query query)
{
    const struct exchange *exchange = &mysql->exchange;

    if (query <= MYSQL_ROLE)
        return true;
    if (query >= MYSQL_QUERY_COUNT || exchange->check->role == ROLE_NONE)
        return false;
    if (query == MYSQL_GROUP)
        return mysql->findings.has_group_name;
    return query != MYSQL_CHANNELS ||
           (exchange->result.server.role == ROLE_REPLICA && !mysql->findings.member);
}

/* Sends the next query, and with it as many more as are known to be wanted, if the server takes
 * several statements at once. */
static enum progress send_queries(struct mysql *mysql)
{
    struct buf text = { 0 };

    mysql->query += mysql->query == MYSQL_GROUP && !wants_query(mysql, MYSQL_GROUP);
    for (enum mysql_query query = mysql->query; wants_query(mysql, query); query++) {
        buf_printf(&text, "%s%s", text.len > 0 ? "; " : "",
                   mysql_query_text(query, mysql->findings.dialect));
        if (!(mysql->capabilities & CLIENT_MULTI_STATEMENTS) || query == MYSQL_GROUP)
            break;
    }
    if (text.len == 0)
        return conclude(&mysql->exchange, REASON_OK, NULL);
    /* A replica can take long to list its channels: it waits for a STOP REPLICA to end. */
    if (mysql->query >= MYSQL_GROUP && mysql->failure.reason == REASON_OK) {
        mysql->exchange.result.reason = REASON_OK;
        mysql->exchange.result_stands = true;
    }
    send_command(mysql, COM_QUERY, buf_to_scratch(&text));
    mysql->step = STEP_COLUMN_COUNT;
    return PROGRESS_MORE;
}

static enum progress read_login_reply(struct mysql *mysql, uint32_t type, struct wire packet)
{
    if (++mysql->login_packets > MAX_LOGIN_PACKETS)
        return not_mysql(mysql);
    if (type == PACKET_AUTH_SWITCH)
        return switch_plugin(mysql, packet);
    if (type == PACKET_MORE_DATA)
        return continue_plugin(mysql, packet.rest);
    if (type != PACKET_OK)
        return not_mysql(mysql);
    /* The cache is empty after a restart or a failover, so the warning must come before one. */
    if (mysql->uses_sha2)
        exchange_foresee_revealing(&mysql->exchange);
    return send_queries(mysql);
}

static enum progress read_error(struct mysql *mysql, uint32_t code)
{
    struct exchange *exchange = &mysql->exchange;
    const bool lacks_privilege = code == ER_TABLE_ACCESS_DENIED || code == ER_PRIVILEGE_NEEDED;
    struct error_meaning meaning = { REASON_SERVER_ERROR };

    /* Under the role primary a replica's channels are not needed, so that grant is not missed. */
    exchange->result.lacks_grant =
        lacks_privilege && (mysql->query == MYSQL_GROUP || (mysql->query == MYSQL_CHANNELS &&
                                                            exchange->check->role == ROLE_REPLICA));
    if (code == ER_HOST_IS_BLOCKED)
        return conclude(exchange, REASON_AUTH,
                        "the server has blocked this host: run FLUSH HOSTS (error 1129)");
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == code)
            meaning = errors[i].meaning;
    /* The status query can fail on a server that serves clients: a proxy or a managed server may
     * refuse it, and so may a limit such as max_join_size. The role query then decides, and it
     * still shows a Galera node that rejects clients. */
    if (mysql->step >= STEP_COLUMN_COUNT && mysql->query == MYSQL_GALERA_STATE &&
        (lacks_privilege || meaning.reason == REASON_SERVER_ERROR)) {
        mysql->status_error = code;
        mysql->query++;
        return send_queries(mysql);
    }
    return conclude_error(exchange, meaning, scratch_printf("error %u", code));
}

/* For SQL's NULL, the span's pointer is NULL. */
static struct span take_value(struct wire *packet)
{
    const uint32_t first = wire_little_endian(packet, 1);

    if (first == VALUE_NULL)
        return (struct span){ 0 };
    return wire_bytes(packet, first == VALUE_LENGTH_IN_2   ? wire_little_endian(packet, 2)
                              : first == VALUE_LENGTH_IN_3 ? wire_little_endian(packet, 3)
                                                           : first);
}

static void read_column_definition(struct mysql *mysql, struct wire packet)
{
    enum { VALUES_BEFORE_NAME = 4 }; /* the catalog, the schema, and the table's two names */

    for (int i = 0; i < VALUES_BEFORE_NAME; i++)
        take_value(&packet);
    mysql_read_column_name(&mysql->findings, mysql->columns++, take_value(&packet));
}

static enum progress read_row(struct mysql *mysql, struct wire packet)
{
    struct sql_row row = { scratch_array(packet.rest.len, sizeof *row.columns), 0 };

    while (packet.rest.len > 0) {
        const struct span value = take_value(&packet);

        row.columns[row.count++] = value.p ? scratch_copy(value.p, value.len) : NULL;
    }
    if (packet.overrun)
        return not_mysql(mysql);
    mysql_read_row(&mysql->findings, &mysql->exchange.result.server, mysql->query, row);
    mysql->exchange.result.master = mysql->findings.group_primary;
    if (mysql->findings.is_unsynced)
        fail_later(mysql, REASON_NOT_SYNCED, "the Galera node's state is not Synced");
    if (mysql->findings.is_offline)
        fail_later(mysql, REASON_NOT_SERVING, "the server is in offline mode");
    return PROGRESS_MORE;
}

static enum progress read_end_of_rows(struct mysql *mysql, struct wire packet)
{
    struct self_report *report = &mysql->exchange.result.server;

    if (mysql->query == MYSQL_ROLE && report->role == ROLE_NONE)
        return not_mysql(mysql);
    mysql_read_end(&mysql->findings, report, mysql->query++);
    mysql->step = STEP_COLUMN_COUNT;
    wire_bytes(&packet, 3); /* the type, and the count of warnings */
    return wire_little_endian(&packet, 2) & SERVER_MORE_RESULTS_EXIST ? PROGRESS_MORE
                                                                      : send_queries(mysql);
}

/* A result is its count of columns, their definitions, an EOF packet, its rows, and another EOF
 * packet. */
static enum progress read_result(struct mysql *mysql, uint32_t type, struct wire packet)
{
    const bool is_eof = type == PACKET_EOF && packet.rest.len <= MAX_EOF_BYTES;

    if (mysql->step == STEP_ROWS)
        return is_eof ? read_end_of_rows(mysql, packet) : read_row(mysql, packet);
    if (mysql->step == STEP_COLUMN_COUNT && (type == PACKET_OK || is_eof))
        return not_mysql(mysql);
    if (mysql->step == STEP_COLUMN_COUNT) {
        mysql->step = STEP_COLUMN_DEFINITIONS;
        mysql->columns = 0;
    } else if (is_eof) {
        mysql->step = STEP_ROWS;
    } else {
        read_column_definition(mysql, packet);
    }
    return PROGRESS_MORE;
}

/* An impossible length is passed on as a packet of one byte, which handle then refuses. */
static size_t measure(struct span unread)
{
    struct wire header = { unread };
    const uint32_t len = wire_little_endian(&header, 3);

    if (header.overrun)
        return 0;
    return len < MAX_DATABASE_REPLY ? HEADER_BYTES + len : 1;
}

static enum progress handle(struct exchange *exchange, struct wire packet)
{
    struct mysql *mysql = mysql_of(exchange);
    const uint32_t sequence = wire_little_endian(&packet, HEADER_BYTES) >> 24;
    const struct wire whole = packet;
    const uint32_t type = wire_little_endian(&packet, 1);

    if (packet.overrun)
        return not_mysql(mysql);
    mysql->sequence = (uint8_t)(sequence + 1);
    if (type == PACKET_ERROR)
        return read_error(mysql, wire_little_endian(&packet, 2));
    if (mysql->step == STEP_GREETING)
        return type == PROTOCOL_VERSION ? read_greeting(mysql, packet) : not_mysql(mysql);
    if (mysql->step < STEP_COLUMN_COUNT)
        return read_login_reply(mysql, type, packet);
    return read_result(mysql, type, whole);
}

static enum progress receive(struct exchange *exchange, struct span bytes)
{
    struct mysql *mysql = mysql_of(exchange);
    const struct scratch_mark mark = scratch_mark();
    const enum progress progress = inbox_receive(&mysql->inbox, exchange, bytes, measure, handle);

    scratch_release(mark);
    if (progress != PROGRESS_DONE)
        return progress;
    if (mysql->step >= STEP_COLUMN_COUNT)
        send_command(mysql, COM_QUIT, "");
    /* An optional query that fails changes nothing, unless the server says that it cannot serve. */
    if (mysql->query > MYSQL_ROLE && reason_evidence(exchange->result.reason) != EVIDENCE_UNFIT)
        conclude(exchange, REASON_OK,
                 exchange->result.lacks_grant
                     ? mysql_grant_note(mysql->query, mysql->findings.dialect)
                     : NULL);
    if (exchange->result.reason == REASON_OK && tls_is_required(exchange->check) &&
        !exchange->is_encrypted)
        fail_later(mysql, REASON_AUTH, "the server refuses this host before it starts TLS");
    if (mysql->failure.reason != REASON_OK)
        conclude(exchange, mysql->failure.reason, mysql->failure.note);
    return PROGRESS_DONE;
}

/* A server that hangs up after the status query's error has refused the whole session. */
static void closed(struct exchange *exchange)
{
    const struct mysql *mysql = mysql_of(exchange);
    const struct scratch_mark mark = scratch_mark();

    if (mysql->status_error && mysql->query == MYSQL_ROLE)
        conclude_error(exchange, (struct error_meaning){ REASON_SERVER_ERROR },
                       scratch_printf("error %u", mysql->status_error));
    scratch_release(mark);
}

static void release(struct exchange *exchange)
{
    buf_free(&mysql_of(exchange)->inbox.bytes);
    free(mysql_of(exchange)->findings.group_primary);
    free(mysql_of(exchange)->findings.member);
}

const struct protocol mysql_protocol = {
    .size = sizeof(struct mysql),
    .closes_gently = true,
    .receive = receive,
    .resume = resume,
    .resumes_untrusted = true,
    .closed = closed,
    .release = release,
};
