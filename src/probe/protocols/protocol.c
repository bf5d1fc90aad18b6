#include "probe/protocols/protocol.h"

#include "base/mem.h"

const struct protocol *protocol_of(const struct check *check)
{
    static const struct protocol *const protocols[] = {
#define CHECK_TYPE(name, protocol, ...) &(protocol),
#include "check/types.def"
#undef CHECK_TYPE
    };

    return protocols[check->type - check_types];
}

struct exchange *exchange_new(const struct check *check, const struct profile *profile,
                              enum clearance clearance, const char *authority)
{
    const struct protocol *protocol = protocol_of(check);
    struct exchange *exchange = xcalloc(1, protocol->size ? protocol->size : sizeof *exchange);

    exchange->check = check;
    exchange->profile = profile;
    exchange->clearance = clearance;
    exchange->is_encrypted =
        check->tls != TLS_OFF && !protocol->resume && !check->type->is_datagram;
    exchange->result.reason = REASON_BAD_REPLY; /* so that nothing passes by oversight */
    if (protocol->begin)
        protocol->begin(exchange, authority);
    return exchange;
}

void exchange_closed(struct exchange *exchange)
{
    if (exchange->result_stands)
        return;
    exchange->result.reason = REASON_RESET;
    if (protocol_of(exchange->check)->closed)
        protocol_of(exchange->check)->closed(exchange);
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    if (protocol_of(exchange->check)->release)
        protocol_of(exchange->check)->release(exchange);
    buf_free(&exchange->out);
    lineage_free(&exchange->result.server.lineage);
    free((char *)exchange->result.server.source);
    free(exchange->own_note);
    free(exchange);
}
