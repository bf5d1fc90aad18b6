/* What a protocol must provide. It deals in bytes only: connecting, TLS and the timeout are done
 * for it. To add one, define a struct protocol in a file beside this one, and give it a row in
 * lib/check/types.def. Here is an example, for a server that speaks first:
 *
 *     static enum progress receive(struct exchange *exchange, struct span bytes)
 *     {
 *         if (bytes.p[0] == '2')
 *             exchange->result.reason = REASON_OK;
 *         return PROGRESS_DONE;
 *     }
 *
 *     const struct protocol smtp_protocol = { .receive = receive };
 *
 * Those lines are a complete protocol. */
#ifndef PROBE_PROTOCOL_H
#define PROBE_PROTOCOL_H

#include "check/result.h"
#include "check/spec.h"
#include "probe/profiles/secrets.h"

/* One conversation with a target. A protocol that needs more state makes this the first member of
 * its own struct, and finds that struct with OWNER_OF. */
struct exchange {
    const struct check *check;
    const struct profile *profile; /* NULL if the check names none */
    enum clearance clearance;      /* for the profile's secrets */
    bool needs_consent;            /* copied to the result, however the probe ends */
    bool is_encrypted;             /* TLS has been started */
    bool distrusts_server;         /* see resumes_untrusted */
    struct buf out;                /* the protocol appends what is to be sent */

    /* The reason starts as "bad-reply", and the probe passes if the protocol sets REASON_OK. The
     * result's texts must last until release is called, and a note never holds the target's own
     * words. The status is only for HTTP and gRPC. A note that has been set before a timeout is
     * kept. The source and the lineage in result.server are on the heap, and exchange_free frees
     * them. */
    struct result result;

    /* Only optional details are still awaited, so the result holds even if the target now falls
     * silent or hangs up. */
    bool result_stands;

    char *own_note; /* on the heap, for a note that is not a constant */
};

enum progress {
    PROGRESS_MORE,
    PROGRESS_DONE, /* what is left in out is sent, and no reply is awaited */

    /* What is in out is sent as clear text, and then TLS is started. The protocol must refuse any
       bytes that came after the server agreed to TLS, since anyone on the network path could have
       added them before the handshake. */
    PROGRESS_START_TLS,

    /* TLS was only preferred, and the server refuses the login under it. The probe starts again on
     * a new connection, without TLS. */
    PROGRESS_RETRY_WITHOUT_TLS,
};

struct protocol {
    size_t size;        /* of the protocol's zeroed state; 0 if struct exchange is enough */
    const char *alpn;   /* to offer under TLS, or NULL */
    bool closes_gently; /* with FIN, because its servers log a reset */
    bool needs_profile; /* without a profile the probe is not made */

    /* Called once the connection is open. The authority is HOST:PORT, as for a Host header. May be
     * NULL. */
    void (*begin)(struct exchange *exchange, const char *authority);

    /* Takes the next piece of the reply, of any size. It is not called again after PROGRESS_DONE,
     * and is NULL only for a type of check that just connects. */
    enum progress (*receive)(struct exchange *exchange, struct span bytes);

    /* Set only by a protocol that negotiates TLS itself, so that TLS does not start with the
     * connection. It is called after PROGRESS_START_TLS and the handshake, and appends the first
     * bytes to send under TLS. */
    void (*resume)(struct exchange *exchange);

    /* The protocol's servers block a host that breaks off handshakes, so resume is called even if
     * the certificate fails verification. Then distrusts_server is set, the protocol must send no
     * secret, and its result is replaced by the certificate's fault. */
    bool resumes_untrusted;

    /* Called if the target closes or resets the connection first. The reason is "reset" unless this
     * function sets another. May be NULL. */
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

/* The profile's user, or NULL. For a Sentinel, this function and the next two give the Sentinels'
 * own login if the profile has one. */
const char *exchange_user(const struct exchange *exchange);

/* The profile's password, or NULL. It may be sent only as a proof that does not reveal it. */
const char *exchange_password_for_proof(const struct exchange *exchange);

/* The profile's password, to send as it is or as its MD5. NULL if there is none, or if this server
 * may not have it. */
const char *exchange_reveal_password(struct exchange *exchange);

/* Sets needs_consent if the password could not be revealed. It is for a server that accepted a
 * proof this time, but will ask for the password itself at a later login. */
void exchange_foresee_revealing(struct exchange *exchange);

void exchange_closed(struct exchange *exchange);
void exchange_free(struct exchange *exchange); /* takes NULL */

#endif
