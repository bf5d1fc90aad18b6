/* The dns check: one query over UDP. Each piece that it receives is one datagram. */
#include <arpa/nameser.h>
#include <ctype.h>
#include <sys/random.h>

#include "probe/protocols/protocol.h"

enum {
    /* Offsets in the header. */
    FLAGS_AT = 2,
    QUESTIONS_AT = 4,
    RECORD_COUNTS_AT = 6,

    IS_RESPONSE = 0x8000,
    OPCODE = 0x7800,
    TRUNCATED = 0x0200,
    RECURSION_DESIRED = 0x0100,
    RCODE = 0x000F,
};

struct dns_exchange {
    struct exchange exchange;
    struct buf query;
};

static void add_16(struct buf *out, unsigned number)
{
    buf_append(out, (const char[]){ (char)(number >> 8), (char)number }, 2);
}

static unsigned get_16(struct span message, size_t at)
{
    return (unsigned)(uint8_t)message.p[at] << 8 | (uint8_t)message.p[at + 1];
}

static void add_name(struct buf *out, const char *name)
{
    while (*name) {
        const size_t len = strcspn(name, ".");

        buf_add_char(out, (char)len);
        buf_append(out, name, len);
        name += len + (name[len] == '.');
    }
    buf_add_char(out, '\0');
}

/* With no name, it asks for the root's name servers without recursion. A resolver answers that by
 * itself, but a forwarder still asks its upstream. */
static void begin(struct exchange *exchange, const char *authority)
{
    struct buf *query = &OWNER_OF(exchange, struct dns_exchange, exchange)->query;
    const char *name = exchange->check->name;
    uint16_t id = 0;

    (void)authority;
    (void)!getrandom(&id, sizeof id, GRND_NONBLOCK);
    add_16(query, id);
    add_16(query, name ? RECURSION_DESIRED : 0);
    add_16(query, 1);
    buf_append(query, (const char[NS_HFIXEDSZ - RECORD_COUNTS_AT]){ 0 },
               NS_HFIXEDSZ - RECORD_COUNTS_AT);
    add_name(query, name ? name : "");
    add_16(query, name ? ns_t_a : ns_t_ns);
    add_16(query, ns_c_in);
    buf_add_span(&exchange->out, buf_span(query));
}

/* A server may change the case of the name. */
static bool repeats_question(struct span reply, struct span query)
{
    if (get_16(reply, QUESTIONS_AT) != 1 || reply.len < query.len)
        return false;
    for (size_t i = NS_HFIXEDSZ; i < query.len; i++)
        if (tolower((unsigned char)reply.p[i]) != tolower((unsigned char)query.p[i]))
            return false;
    return true;
}

/* Where the name at this offset ends. That is beyond the reply if the name is cut or malformed. */
static size_t skip_name(struct span reply, size_t at)
{
    while (at < reply.len) {
        const uint8_t len = (uint8_t)reply.p[at];

        if (len == 0)
            return at + 1;
        if (len >= NS_CMPRSFLGS)
            return at + 2;
        if (len > NS_MAXLABEL)
            break;
        at += 1 + (size_t)len;
    }
    return reply.len + 1;
}

/* Whether all the records that the header counts are there, starting at this offset. */
static bool has_its_records(struct span reply, size_t at)
{
    unsigned count = 0;

    for (size_t i = RECORD_COUNTS_AT; i < NS_HFIXEDSZ; i += 2)
        count += get_16(reply, i);
    for (; count > 0; count--) {
        at = skip_name(reply, at) + NS_RRFIXEDSZ;
        if (at > reply.len)
            return false;
        at += get_16(reply, at - 2);
    }
    return at <= reply.len;
}

static bool is_answer_to(struct span reply, struct span query)
{
    const unsigned flags = get_16(reply, FLAGS_AT);

    if ((flags & (IS_RESPONSE | OPCODE)) != IS_RESPONSE)
        return false;
    if (get_16(reply, QUESTIONS_AT) == 0) /* some servers omit the question from an error */
        return (flags & RCODE) != ns_r_noerror;
    return repeats_question(reply, query) &&
           (flags & TRUNCATED || has_its_records(reply, query.len));
}

static const char *rcode_name(unsigned rcode)
{
    static const char *const names[RCODE + 1] = {
        [ns_r_formerr] = "FORMERR", [ns_r_servfail] = "SERVFAIL", [ns_r_nxdomain] = "NXDOMAIN",
        [ns_r_notimpl] = "NOTIMP",  [ns_r_refused] = "REFUSED",   [ns_r_notauth] = "NOTAUTH",
    };

    return names[rcode];
}

static enum progress receive(struct exchange *exchange, struct span reply)
{
    const struct span query = buf_span(&OWNER_OF(exchange, struct dns_exchange, exchange)->query);
    struct result *result = &exchange->result;

    /* Another id may be a late answer to an earlier probe that had the same port. */
    if (reply.len >= NS_HFIXEDSZ && get_16(reply, 0) != get_16(query, 0)) {
        result->note = "no reply had the id of the query";
        return PROGRESS_MORE;
    }
    if (reply.len < NS_HFIXEDSZ || !is_answer_to(reply, query))
        *result = (struct result){ .reason = REASON_BAD_REPLY, .note = "no answer to the query" };
    else if (exchange->check->name && get_16(reply, FLAGS_AT) & RCODE)
        *result = (struct result){ .reason = REASON_DNS_ERROR,
                                   .note = rcode_name(get_16(reply, FLAGS_AT) & RCODE) };
    else
        *result = (struct result){ .reason = REASON_OK };
    return PROGRESS_DONE;
}

static void release(struct exchange *exchange)
{
    buf_free(&OWNER_OF(exchange, struct dns_exchange, exchange)->query);
}

const struct protocol dns_protocol = {
    .size = sizeof(struct dns_exchange),
    .begin = begin,
    .receive = receive,
    .release = release,
};
