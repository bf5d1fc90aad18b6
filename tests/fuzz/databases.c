/* What database servers reply. The first byte of an input chooses the settings. */
#include "check/target.h"
#include "fuzz.h"
#include "probe/protocols/postgres_auth.h"
#include "probe/protocols/protocol.h"

#define PASSWORD "a-password-that-must-not-travel"

enum {
    WITH_PROFILE = 1 << 2,
    WANTS_PRIMARY = 1 << 3,
    ASKS_SENTINEL = 1 << 4,
    WITHHOLDS = 1 << 5,
    WANTS_REPLICA = 1 << 6
};

static bool has_sent_password(const struct exchange *exchange)
{
    return memmem(buf_span(&exchange->out).p, exchange->out.len, PASSWORD, strlen(PASSWORD));
}

static void require_address(const char *text)
{
    struct target target;

    REQUIRE(!text || (!target_parse(text, &target) && target.port &&
                      text_equal(text, target_format(&target))));
}

/* Returns the reason and the server's report as one text, in scratch. */
static const char *read_reply(const struct check *check, const struct profile *profile,
                              enum clearance clearance, struct span rest, size_t piece)
{
    const struct protocol *protocol = protocol_of(check);
    struct exchange *exchange = exchange_new(check, profile, clearance, "192.0.2.1");
    enum progress progress = PROGRESS_MORE;
    struct buf outcome = { 0 };
    struct result result;

    while (progress != PROGRESS_DONE && rest.len > 0) {
        /* Until TLS has been negotiated, a server may send nothing ahead. */
        const bool negotiates = check->tls != TLS_OFF && !exchange->is_encrypted;
        const size_t len = negotiates ? 1 : piece < rest.len ? piece : rest.len;

        progress = protocol->receive(exchange, (struct span){ rest.p, len });
        rest = (struct span){ rest.p + len, rest.len - len };
        REQUIRE(clearance == CLEARANCE_CONSENTED ||
                (clearance == CLEARANCE_ONCE_VERIFIED && exchange->is_encrypted) ||
                !has_sent_password(exchange));
        if (progress == PROGRESS_RETRY_WITHOUT_TLS) {
            REQUIRE(check->tls == TLS_PREFERRED && exchange->is_encrypted);
            progress = PROGRESS_DONE;
        }
        if (progress == PROGRESS_START_TLS) {
            REQUIRE(negotiates);
            exchange->is_encrypted = true;
            protocol->resume(exchange);
        }
    }
    if (progress != PROGRESS_DONE)
        exchange_closed(exchange);
    result = exchange->result;
    if (result.reason == REASON_OK && (check->tls == TLS_VERIFY || check->tls == TLS_INSECURE))
        REQUIRE(exchange->is_encrypted);
    require_address(result.master);
    require_address(result.server.source);
    REQUIRE(!result.server.lineage.gtids || gtids_are_valid(result.server.lineage.gtids));
    buf_add(&outcome, reason_name(result.reason));
    self_report_put(&outcome, &result.server);
    exchange_free(exchange);
    return buf_to_scratch(&outcome);
}

/* A reply means the same however it is split. */
static void fuzz_database(const char *type, struct span input)
{
    static const struct profile profile = { .user = "probe", .password = PASSWORD };
    struct check check = { .type = check_types };
    const struct profile *login;
    enum clearance clearance;
    unsigned choice;

    if (input.len == 0)
        return;
    choice = (unsigned char)input.p[0];
    input = (struct span){ input.p + 1, input.len - 1 };
    while (strcmp(check.type->name, type) != 0)
        check.type++;
    check.tls = check.type->prefers_tls ? choice % (TLS_PREFERRED + 1) : TLS_OFF;
    check.role = choice & WANTS_PRIMARY   ? ROLE_PRIMARY
                 : choice & WANTS_REPLICA ? ROLE_REPLICA
                                          : ROLE_NONE;
    check.sentinel_master = choice & ASKS_SENTINEL ? "cache" : NULL;
    login = choice & WITH_PROFILE ? &profile : NULL;
    clearance = choice & WITHHOLDS        ? CLEARANCE_NONE
                : check.tls == TLS_VERIFY ? CLEARANCE_ONCE_VERIFIED
                                          : CLEARANCE_CONSENTED;
    REQUIRE(text_equal(read_reply(&check, login, clearance, input, input.len),
                       read_reply(&check, login, clearance, input, input.len % 7 + 1)));
}

void fuzz_postgres(struct span input)
{
    fuzz_database("postgres", input);
}

void fuzz_mysql(struct span input)
{
    fuzz_database("mysql", input);
}

void fuzz_redis(struct span input)
{
    fuzz_database("redis", input);
}

void fuzz_mongodb(struct span input)
{
    fuzz_database("mongodb", input);
}

/* The server's two messages, a line each. It is a target of its own because a real nonce is random,
 * so no input to fuzz_postgres gets past it. */
void fuzz_scram(struct span input)
{
    struct scram scram = { .nonce = "nonce" };
    struct buf out = { 0 };
    struct span first;

    if (fuzz_line(&input, &first) &&
        scram_final_message(&scram, PASSWORD, first, &out) == SCRAM_ANSWERED)
        REQUIRE(!scram_verify(&scram, input));
    buf_free(&out);
}

/* Two GTID sets, a line each. Each reaches itself, and both together reach either. */
void fuzz_gtids(struct span input)
{
    struct lineage first = { 0 }, second = { 0 }, both = { 0 };
    struct span line;

    if (!fuzz_line(&input, &line))
        return;
    first.gtids = fuzz_text(line);
    second.gtids = fuzz_text(input);
    both.gtids = scratch_printf("%s,%s", first.gtids, second.gtids);
    if (!gtids_are_valid(both.gtids))
        return;
    REQUIRE(lineage_reaches(&first, &first) && !lineage_is_of_other_cluster(&first, &first));
    REQUIRE(lineage_reaches(&both, &first) && lineage_reaches(&both, &second));
    REQUIRE(!lineage_reaches(&first, &second) || !lineage_is_of_other_cluster(&first, &second));
}
