#include "client/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/mem.h"

const char *base64_encode(const char *text)
{
    const size_t len = strlen(text);
    unsigned char *encoded = scratch_alloc(len / 3 * 4 + 5);

    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)len);
    return (const char *)encoded;
}

/* OpenSSL's default would ask on the terminal. */
static int no_passphrase(char *buffer, int size, int writing, void *context)
{
    (void)buffer, (void)size, (void)writing, (void)context;
    return -1;
}

static X509 *read_certificate(const char *pem)
{
    BIO *source = BIO_new_mem_buf(pem, -1);
    X509 *certificate = source ? PEM_read_bio_X509(source, NULL, no_passphrase, NULL) : NULL;

    BIO_free(source);
    ERR_clear_error();
    return certificate;
}

bool pem_has_certificate(const char *pem)
{
    X509 *certificate = read_certificate(pem);
    const bool found = certificate != NULL;

    X509_free(certificate);
    return found;
}

/* The system's settings decide which keys and signatures are too weak, so OpenSSL is asked. */
static bool check_strength(X509 *certificate, const EVP_PKEY *key, struct error *err)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    const bool refused = context && SSL_CTX_use_certificate(context, certificate) != 1;
    const int reason = ERR_GET_REASON(ERR_peek_last_error());

    SSL_CTX_free(context);
    if (refused && reason == SSL_R_EE_KEY_TOO_SMALL)
        return error_set(err,
                         "the client key has %d bits, which OpenSSL refuses as too few: get a "
                         "certificate for a longer key",
                         EVP_PKEY_bits(key));
    if (refused && reason == SSL_R_CA_MD_TOO_WEAK)
        return error_set(err,
                         "the client certificate is signed with %s, which OpenSSL refuses as too "
                         "weak: get a new certificate",
                         OBJ_nid2ln(X509_get_signature_nid(certificate)));
    return true;
}

bool pem_check_pair(const char *certificate_pem, const char *key_pem, struct error *err)
{
    X509 *certificate = read_certificate(certificate_pem);
    BIO *source = BIO_new_mem_buf(key_pem, -1);
    EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, no_passphrase, NULL) : NULL;
    bool ok = true;

    if (!certificate)
        ok = error_set(err, "the client certificate is not a certificate in PEM form");
    else if (!key)
        ok = error_set(err, "the client key is not a key in PEM form, or needs a passphrase");
    else if (X509_check_private_key(certificate, key) != 1)
        ok = error_set(err, "the client key does not belong to the client certificate");
    else
        ok = check_strength(certificate, key, err);
    X509_free(certificate);
    EVP_PKEY_free(key);
    BIO_free(source);
    ERR_clear_error();
    return ok;
}
