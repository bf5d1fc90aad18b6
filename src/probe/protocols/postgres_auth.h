/* PostgreSQL's password methods: MD5, and SCRAM-SHA-256 (RFC 5802 and RFC 7677). */
#ifndef PROBE_POSTGRES_AUTH_H
#define PROBE_POSTGRES_AUTH_H

#include <openssl/sha.h>

#include "base/buf.h"

/* The server chooses the count, and every other probe waits while the key is derived. PostgreSQL's
 * default is 4,096. */
enum { MAX_SCRAM_ITERATIONS = 100000 };

/* Starts as { 0 }. */
struct scram {
    char nonce[25];
    unsigned char server_signature[SHA256_DIGEST_LENGTH];
};

enum scram_outcome { SCRAM_ANSWERED, SCRAM_MALFORMED, SCRAM_TOO_COSTLY };

/* Each appends the client's message to out. */
void scram_first_message(struct scram *scram, struct buf *out);
enum scram_outcome scram_final_message(struct scram *scram, const char *password,
                                       struct span server_first, struct buf *out);

/* Whether the server's last message proves that it knows the password too. */
bool scram_verify(const struct scram *scram, struct span server_final);

/* Appends the answer to an MD5 challenge. False if OpenSSL has no MD5, as in FIPS mode. */
bool postgres_md5_answer(const char *user, const char *password, struct span salt, struct buf *out);

#endif
