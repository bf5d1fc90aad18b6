/* What a protocol must provide. It deals in bytes only: connecting, TLS and the timeout are done
 * for it. To add one, define a struct protocol in a file beside this one, and give it a row in
 * lib/check/types.def. This is a whole protocol, for a server that speaks first:
 *
 *     static enum progress receive(struct exchange *exchange, struct span bytes)
 *     {
 *         if (bytes.p[0] == '2')
 *             exchange->result.reason = REASON_OK;
 *         return PROGRESS_DONE;
 *     }
 *
 *     const struct protocol smtp_protocol = { .receive = receive };
 */
#ifndef PROBE_PROTOCOL_H
#define PROBE_PROTOCOL_H

#include "check/result.h"
#include "check/spec.h"
#include "probe/profiles/secrets.h"

/* One conversation with a target. A protocol that keeps more makes this its struct's first member,
 * and finds that struct with OWNER_OF.
 */
struct exchange {
    const struct check *check;
    const struct profile *profile; /* NULL if the check names none */
    enum clearance clearance;      /* for the profile's secrets */
    bool needs_consent;            /* as in struct result, but it outlasts any other outcome */
    bool is_encrypted;             /* TLS has been started */
    bool distrusts_server;         /* see resumes_untrusted */
    struct buf out;                /* the protocol appends what is to be sent */

    /* The reason starts as "bad-reply", and REASON_OK is all that it takes to pass. Its texts
     * must last until release, and a note never holds the target's own words. The status is only
     * for HTTP and gRPC. A note that is set when the probe times out is kept. The source and
     * the lineage in its report are on the heap, and exchange_free frees them. */
    struct result result;

    /* Only optional details are still awaited, so the result holds even if the target now falls
     * silent or hangs up. */
    bool result_stands;

    char *own_note; /* on the heap, for a note that is not a constant */
};

enum progress {
    PROGRESS_MORE,
    PROGRESS_DONE, /* what is left in out is the goodbye: it is sent, and no reply awaited */

    /* Out is sent in the clear, and then TLS is started. The protocol must refuse any bytes that it
     * has been given beyond the server's consent, since anyone on the path could have added them.
     */
    PROGRESS_START_TLS,

    /* TLS was only preferred, and the server refuses the login under it. The probe starts again on
     * a new connection, without TLS. */
    PROGRESS_RETRY_WITHOUT_TLS,
};

struct protocol {
    size_t size;        /* of its struct, which starts zeroed; 0 if struct exchange is enough */
    const char *alpn;   /* to offer under TLS, or NULL */
    bool closes_gently; /* with FIN, because its servers log a reset */
    bool needs_profile; /* without one the probe is not made */

    /* The connection is open. The authority is HOST:PORT, as for a Host header. May be NULL. */
    void (*begin)(struct exchange *exchange, const char *authority);

    /* The next piece of the reply, of any size. Not called again after PROGRESS_DONE. It is NULL
     * only for a type that just connects. */
    enum progress (*receive)(struct exchange *exchange, struct span bytes);

    /* For a protocol that negotiates TLS, which is then not started for it: called after
     * PROGRESS_START_TLS and the handshake, to append what is sent first under TLS. May be NULL. */
    void (*resume)(struct exchange *exchange);

    /* Its servers block a host that breaks off handshakes, so resume is called even if the
     * certificate fails. With distrusts_server set, it must send no secret, and its result is
     * replaced by the certificate's fault. */
    bool resumes_untrusted;

    /* The target closed or reset the connection first. The reason is "reset" unless this sets
     * another. May be NULL. */
    void (*closed)(struct exchange *exchange);

    /* Frees whatever the protocol has allocated. May be NULL. */
    void (*release)(struct exchange *exchange);
};

#define CHECK_TYPE(name, symbol, ...)                                                              \
    extern const struct protocol                                                                   \
        symbol; // NOLINT(*-redundant-declaration,bugprone-macro-parentheses)
#include "base/mem.h"
#include "check/types.def"
#undef CHECK_TYPE

const struct protocol *protocol_of(const struct check *check);

/* Begins an exchange in the check's protocol. Borrows the check and the profile until
 * exchange_free. If secrets_open_the_exchange, the caller must have clearance. */
struct exchange *exchange_new(const struct check *check, const struct profile *profile,
                              enum clearance clearance, const char *authority);

/* The profile's user, or NULL. For a Sentinel, these give its own login if the profile has one. */
const char *exchange_user(const struct exchange *exchange);

/* The profile's password, or NULL. It may be sent only as a proof that does not reveal it. */
const char *exchange_password_for_proof(const struct exchange *exchange);

/* The profile's password, to send as it is or as its MD5. NULL if there is none, or if this server
 * may not have it. */
const char *exchange_reveal_password(struct exchange *exchange);

/* The server has spared this login, but will ask for the password itself at a later one. */
void exchange_foresee_revealing(struct exchange *exchange);

void exchange_closed(struct exchange *exchange);
void exchange_free(struct exchange *exchange); /* takes NULL */

#endif
