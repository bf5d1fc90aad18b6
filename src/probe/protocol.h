/* What a protocol must provide. It deals in bytes only: connecting, TLS and the timeout are done
 * for it. To add one, define a struct protocol in a file under protocols/, and give it a row in
 * lib/check/types.def. */
#ifndef PROBE_PROTOCOL_H
#define PROBE_PROTOCOL_H

#include "check/reason.h"
#include "check/spec.h"

/* One conversation with a target. A protocol that keeps more makes this its struct's first member.
 */
struct exchange {
    const struct check *check;
    struct buf out;       /* the protocol appends what is to be sent */
    struct result result; /* and sets the reason, with any status, height or constant note */
};

enum progress { PROGRESS_MORE, PROGRESS_DONE };

struct protocol {
    size_t size;      /* of its struct, which starts zeroed; 0 if struct exchange is enough */
    const char *alpn; /* to offer under TLS, or NULL */

    /* The connection is open. The authority is HOST:PORT, as for a Host header. May be NULL. */
    void (*begin)(struct exchange *exchange, const char *authority);

    /* The next piece of the reply, of any size. Not called again after PROGRESS_DONE. */
    enum progress (*receive)(struct exchange *exchange, struct span bytes);

    /* The target closed the connection first. The reason is "reset" unless this sets another.
     * May be NULL. */
    void (*closed)(struct exchange *exchange);

    /* Frees whatever the protocol has allocated. May be NULL. */
    void (*release)(struct exchange *exchange);
};

#define CHECK_TYPE(name, symbol, ...)                                                              \
    extern const struct protocol                                                                   \
        symbol; // NOLINT(*-redundant-declaration,bugprone-macro-parentheses)
#include "check/types.def"
#undef CHECK_TYPE

const struct protocol *protocol_of(const struct check *check);

/* Begins an exchange in the check's protocol. Borrows the check until exchange_free. */
struct exchange *exchange_new(const struct check *check, const char *authority);
void exchange_closed(struct exchange *exchange);
void exchange_free(struct exchange *exchange); /* takes NULL */

#endif
