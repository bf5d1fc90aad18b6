/* The answers that MySQL's and MariaDB's password plugins expect. Each function appends one to out,
 * given the random bytes that the server sent. */
#ifndef PROBE_MYSQL_AUTH_H
#define PROBE_MYSQL_AUTH_H

#include "base/buf.h"

enum { MYSQL_NONCE_BYTES = 20 };

struct mysql_nonce {
    unsigned char bytes[MYSQL_NONCE_BYTES];
};

/* For an empty password, these two append nothing. */
void mysql_native_answer(const char *password, const struct mysql_nonce *nonce, struct buf *out);
void mysql_sha2_answer(const char *password, const struct mysql_nonce *nonce, struct buf *out);

/* The password under the server's RSA key, which is in PEM form. False if the key is unusable. */
bool mysql_rsa_answer(const char *password, const struct mysql_nonce *nonce, struct span key,
                      struct buf *out);

#endif
