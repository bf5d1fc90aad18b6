/* Checks certificates and keys before they are used, so that a message can name the faulty one. */
#ifndef CLIENT_PEM_H
#define CLIENT_PEM_H

#include "base/diag.h"

/* In scratch. */
const char *base64_encode(const char *text);

bool pem_has_certificate(const char *pem);

/* Whether the key can be read without a passphrase, belongs to the certificate, and is strong
 * enough for OpenSSL. */
bool pem_check_pair(const char *certificate, const char *key, struct error *err);

#endif
