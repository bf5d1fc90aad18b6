/* The mysql check, for MySQL, MariaDB and Galera: it negotiates TLS, logs in, asks for Galera's
 * state and for read_only, and quits.
 *
 * The server blocks a host that breaks off max_connect_errors handshakes in a row, but does not
 * count a refused login. So a handshake that cannot succeed is still carried through, with no
 * password. */
#include "probe/protocols/mysql_auth.h"
#include "probe/protocols/wire.h"

enum {
    HEADER_BYTES = 4, /* three of length, and a sequence number */
    PROTOCOL_VERSION = 10,
    UTF8MB4 = 45,
    COM_QUIT = 1,
    COM_QUERY = 3,
    ED25519_SIGNATURE_BYTES = 64,
    MAX_LOGIN_PACKETS = 6,
};

enum capability {
    CLIENT_LONG_PASSWORD = 1,
    CLIENT_CONNECT_WITH_DB = 1 << 3,
    CLIENT_PROTOCOL_41 = 1 << 9,
    CLIENT_SSL = 1 << 11,
    CLIENT_SECURE_CONNECTION = 1 << 15,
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

#define NATIVE_PLUGIN "mysql_native_password"
#define SHA2_PLUGIN "caching_sha2_password"
#define SHA2_WANTS_KEY "\2"
#define SHA2_ACCEPTED "\3"
#define SHA2_WANTS_PASSWORD "\4"

/* What is awaited from the server. */
enum step { STEP_GREETING, STEP_LOGIN, STEP_RSA_KEY, STEP_GALERA_STATE, STEP_READ_ONLY };

struct mysql {
    struct exchange exchange;
    struct inbox inbox;
    enum step step;
    uint8_t sequence; /* of the next packet that is sent */
    uint32_t capabilities;
    struct mysql_nonce nonce;
    bool uses_sha2;
    unsigned login_packets;
    bool in_rows; /* a result's column definitions have ended */

    /* Once the reason is not "ok", this is the outcome, whatever else the server says. */
    struct {
        enum reason reason;
        const char *note;
    } failure;
};

static const struct {
    uint16_t code;
    enum reason reason;
    const char *note;
} errors[] = {
    { 1040, REASON_FULL },
    { 1135, REASON_FULL, "it cannot start another thread" },
    { 1047, REASON_NOT_SYNCED },
    { 1053, REASON_STARTING },
    { 3032, REASON_NOT_SERVING, "the server is in offline mode" },
    { 1044, REASON_AUTH, "the user may not use the database" },
    { 1045, REASON_AUTH, "the user or the password is wrong" },
    { 1698, REASON_AUTH, "the user or the password is wrong" },
    { 1130, REASON_AUTH, "no user may log in from this host" },
    { 1203, REASON_AUTH, "the user has reached its connection limit" },
    { 1226, REASON_AUTH, "the user has reached a resource limit" },
    { 1820, REASON_AUTH, "the password has expired" },
    { 1862, REASON_AUTH, "the password has expired" },
    { 3118, REASON_AUTH, "the account is locked" },
    { 3955, REASON_AUTH, "the account is locked" },
    { 4150, REASON_AUTH, "the account is locked" },
    { 4151, REASON_AUTH, "the account is locked" },
    { 1049, REASON_PROFILE, "the database does not exist" },
    { 1251, REASON_PROFILE, "the account's authentication plugin is not supported" },
    { 1524, REASON_PROFILE, "the account's authentication plugin is not loaded" },
    { 3159, REASON_PROFILE, "the server requires TLS" },
};

enum { ER_HOST_IS_BLOCKED = 1129 };

static struct mysql *mysql_of(struct exchange *exchange)
{
    return OWNER_OF(exchange, struct mysql, exchange);
}

static void add_number(struct buf *out, size_t number, size_t len)
{
    for (size_t i = 0; i < len; i++, number >>= 8)
        buf_add_char(out, (char)number);
}

/* Frees the body. */
static void send_packet(struct mysql *mysql, struct buf *body)
{
    struct buf *out = &mysql->exchange.out;

    add_number(out, body->len, 3);
    add_number(out, mysql->sequence++, 1);
    buf_add_span(out, buf_span(body));
    buf_free(body);
}

static void send_command(struct mysql *mysql, char command, const char *argument)
{
    struct buf body = { 0 };

    buf_printf(&body, "%c%s", command, argument);
    mysql->sequence = 0;
    mysql->in_rows = false;
    send_packet(mysql, &body);
}

static void fail_later(struct mysql *mysql, enum reason reason, const char *note)
{
    if (mysql->failure.reason != REASON_OK)
        return;
    mysql->failure.reason = reason;
    mysql->failure.note = note;
}

/* The profile to log in with: an empty one if there is none, or if the login is only a formality.
 */
static const struct profile *login_of(const struct mysql *mysql)
{
    static const struct profile none;
    const struct profile *profile = mysql->exchange.profile;

    return profile && mysql->failure.reason == REASON_OK ? profile : &none;
}

static const char *password_to_send(const struct mysql *mysql)
{
    return login_of(mysql)->password ? login_of(mysql)->password : "";
}

static enum progress not_mysql(struct mysql *mysql)
{
    return conclude(&mysql->exchange, REASON_BAD_REPLY, "not MySQL's protocol");
}

/* This much is the request for TLS, and also the start of the login. */
static void add_capabilities(const struct mysql *mysql, struct buf *body)
{
    add_number(body, mysql->capabilities, 4);
    add_number(body, MAX_DATABASE_REPLY, 4);
    add_number(body, UTF8MB4, 1);
    add_number(body, 0, 23);
}

static void add_scramble(const struct mysql *mysql, struct buf *out)
{
    if (mysql->uses_sha2)
        mysql_sha2_answer(password_to_send(mysql), &mysql->nonce, out);
    else
        mysql_native_answer(password_to_send(mysql), &mysql->nonce, out);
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
    add_number(&body, scramble.len, 1);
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
    if (exchange->certificate_error)
        fail_later(mysql_of(exchange), REASON_TLS, exchange->certificate_error);
    send_login(exchange);
}

/* Keeps the nonce and the plugin, and returns the server's capabilities, or 0. */
static uint32_t parse_greeting(struct mysql *mysql, struct wire packet)
{
    enum { FIRST_PART = 8, SECOND_PART = MYSQL_NONCE_BYTES - FIRST_PART };
    struct span first, second;
    uint32_t offered;

    wire_string(&packet);   /* the server's version */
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
    } else if (span_is(plugin, "mysql_clear_password") && tls_is_required(mysql->exchange.check)) {
        wire_add_string(&answer, password_to_send(mysql));
    } else {
        if (login_of(mysql)->password)
            fail_later(mysql, REASON_AUTH,
                       "the user is unknown, or its authentication plugin is not supported");
        /* An answer of the wrong length would count as a broken handshake. */
        add_number(&answer, 0, span_is(plugin, "client_ed25519") ? ED25519_SIGNATURE_BYTES : 1);
    }
    send_packet(mysql, &answer);
    return PROGRESS_MORE;
}

/* Until caching_sha2_password has an account in its cache, it needs the password itself. That goes
 * only under TLS or under the server's RSA key. */
static enum progress continue_plugin(struct mysql *mysql, struct span data)
{
    struct buf answer = { 0 };

    if (mysql->uses_sha2 && span_is(data, SHA2_ACCEPTED))
        return PROGRESS_MORE;
    if (mysql->step == STEP_RSA_KEY) {
        if (!mysql_rsa_answer(password_to_send(mysql), &mysql->nonce, data, &answer))
            fail_later(mysql, REASON_PROFILE, "the server has neither TLS nor a usable RSA key");
        mysql->step = STEP_LOGIN;
    } else if (!mysql->uses_sha2 || !span_is(data, SHA2_WANTS_PASSWORD)) {
        add_number(&answer, 0, 1);
    } else if (mysql->exchange.is_encrypted) {
        wire_add_string(&answer, password_to_send(mysql));
    } else {
        buf_add(&answer, SHA2_WANTS_KEY);
        mysql->step = STEP_RSA_KEY;
    }
    send_packet(mysql, &answer);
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
    mysql->step = STEP_GALERA_STATE;
    send_command(mysql, COM_QUERY, "SHOW GLOBAL STATUS LIKE 'wsrep_local_state'");
    return PROGRESS_MORE;
}

static enum progress read_error(struct mysql *mysql, uint32_t code)
{
    struct exchange *exchange = &mysql->exchange;

    if (code == ER_HOST_IS_BLOCKED)
        return conclude(exchange, REASON_AUTH, "the server has blocked this host: run FLUSH HOSTS");
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == code)
            return reason_is_our_fault(errors[i].reason)
                       ? conclude_refused(exchange, errors[i].reason, errors[i].note)
                       : conclude(exchange, errors[i].reason, errors[i].note);
    return conclude(exchange, REASON_BAD_REPLY, "the server answered with an error");
}

/* The values that are asked for are short enough for their length to take one byte. */
static struct span take_column(struct wire *row)
{
    return wire_bytes(row, wire_little_endian(row, 1));
}

static bool is_off(struct span value)
{
    return span_is(value, "0") || span_is(value, "OFF");
}

static enum progress read_row(struct mysql *mysql, struct wire row)
{
    const struct span first = take_column(&row), second = take_column(&row);

    if (row.overrun)
        return not_mysql(mysql);
    if (mysql->step == STEP_READ_ONLY)
        mysql->exchange.result.server.role =
            is_off(first) && is_off(second) ? ROLE_PRIMARY : ROLE_REPLICA;
    else if (!span_is(second, "4"))
        fail_later(mysql, REASON_NOT_SYNCED, "the Galera node's state is not Synced");
    return PROGRESS_MORE;
}

/* A result is its column definitions, an EOF packet, its rows, and another EOF packet. */
static enum progress read_result(struct mysql *mysql, uint32_t type, struct wire packet)
{
    if (type != PACKET_EOF)
        return mysql->in_rows ? read_row(mysql, packet) : PROGRESS_MORE;
    if (!mysql->in_rows) {
        mysql->in_rows = true;
        return PROGRESS_MORE;
    }
    if (mysql->exchange.result.server.role != ROLE_NONE || mysql->failure.reason != REASON_OK)
        return conclude(&mysql->exchange, REASON_OK, NULL);
    if (mysql->step == STEP_READ_ONLY)
        return not_mysql(mysql);
    mysql->step = STEP_READ_ONLY;
    send_command(mysql, COM_QUERY, "SELECT @@global.read_only, @@global.innodb_read_only");
    return PROGRESS_MORE;
}

/* A header that is not MySQL's is a packet by itself, which is then refused. */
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
    if (mysql->step < STEP_GALERA_STATE)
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
    if (mysql->step >= STEP_GALERA_STATE)
        send_command(mysql, COM_QUIT, "");
    if (exchange->result.reason == REASON_OK && tls_is_required(exchange->check) &&
        !exchange->is_encrypted)
        fail_later(mysql, REASON_AUTH, "the server refuses this host before it starts TLS");
    if (mysql->failure.reason != REASON_OK)
        conclude(exchange, mysql->failure.reason, mysql->failure.note);
    return PROGRESS_DONE;
}

static void release(struct exchange *exchange)
{
    buf_free(&mysql_of(exchange)->inbox.bytes);
}

const struct protocol mysql_protocol = {
    .size = sizeof(struct mysql),
    .closes_gently = true,
    .receive = receive,
    .resume = resume,
    .resumes_untrusted = true,
    .release = release,
};
