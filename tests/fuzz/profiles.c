/* Profiles, and the replies to the checks dns and send-expect. */
#include "fuzz.h"
#include "probe/protocols/protocol.h"

static struct check check_of_type(const char *name)
{
    struct check check = { .type = check_types };

    while (strcmp(check.type->name, name) != 0)
        check.type++;
    return check;
}

/* Every file holds its own name. */
static bool read_name(struct profile_files *files, const char *name, struct buf *out,
                      struct error *err)
{
    (void)files, (void)err;
    REQUIRE(*name != '/' && !span_starts_with(span_of(name), "../") && !strstr(name, "/../"));
    buf_add(out, name);
    return true;
}

static struct profile_files files = { read_name };

/* No error quotes the seeds' marker, and each header adds at most one line to a request. */
void fuzz_profile(struct span input)
{
    enum { OWN_LINES = 7 };
    const struct check check = check_of_type("http");
    struct error err;
    struct profile *profile = profile_parse(input, &files, &err);
    struct exchange *exchange;
    size_t lines = 0;

    if (!profile) {
        REQUIRE(!strstr(err.text, "QQ"));
        return;
    }
    REQUIRE(profile->namespaces.count > 0 && (profile->addresses.count || profile->addresses.any));
    exchange = exchange_new(&check, profile, CLEARANCE_CONSENTED, "192.0.2.1");
    for (const char *p = exchange->out.p; *p; p++)
        lines += *p == '\n';
    REQUIRE(lines <= OWN_LINES + profile->header_names.count);
    REQUIRE(strstr(exchange->out.p, "\r\n\r\n") == exchange->out.p + exchange->out.len - 4);
    exchange_free(exchange);
    profile_release(profile);
}

/* The first byte says whether there is a name, and the first two are replaced by the query's id. */
void fuzz_dns(struct span input)
{
    struct check check = check_of_type("dns");
    struct exchange *exchange;
    char *reply;

    if (input.len < 2)
        return;
    check.name = *input.p & 1 ? "db.test" : NULL;
    exchange = exchange_new(&check, NULL, CLEARANCE_NONE, "192.0.2.1");
    reply = memcpy(xmalloc(input.len), input.p, input.len);
    memcpy(reply, exchange->out.p, 2);
    REQUIRE(protocol_of(&check)->receive(exchange, (struct span){ reply, input.len }) ==
            PROGRESS_DONE);
    REQUIRE(exchange->result.reason != REASON_OK ||
            (reply[2] & 0x80 && !(check.name && reply[3] & 0x0F)));
    free(reply);
    exchange_free(exchange);
}

/* The reason, and then all that was sent. In scratch. */
static const char *transcript(const struct profile *profile, struct span reply, size_t piece)
{
    const struct check check = check_of_type("send-expect");
    struct exchange *exchange = exchange_new(&check, profile, CLEARANCE_CONSENTED, "192.0.2.1");
    enum progress progress = PROGRESS_MORE;
    const char *text;

    for (size_t at = 0; at < reply.len && progress == PROGRESS_MORE; at += piece)
        progress = protocol_of(&check)->receive(
            exchange,
            (struct span){ reply.p + at, piece < reply.len - at ? piece : reply.len - at });
    if (progress == PROGRESS_MORE)
        exchange_closed(exchange);
    text =
        scratch_printf("%s %s", reason_name(exchange->result.reason), buf_span(&exchange->out).p);
    exchange_free(exchange);
    return text;
}

/* The first line is the steps. The reply after it means the same however it is split. */
void fuzz_send_expect(struct span input)
{
    struct profile *profile;
    struct span steps;
    struct error err;

    if (!fuzz_line(&input, &steps))
        return;
    profile = profile_parse(
        span_of(scratch_printf("namespaces: a\naddresses: any\nsteps: %s", fuzz_text(steps))),
        &files, &err);
    if (profile)
        REQUIRE(text_equal(transcript(profile, input, input.len),
                           transcript(profile, input, input.len % 7 + 1)));
    profile_release(profile);
}
