#include "probe/protocols/mysql_auth.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "base/mem.h"

enum { MIN_RSA_BITS = 2048, MAX_RSA_BITS = 8192 };

/* The hash of two pieces, in scratch. */
static struct span digest(const EVP_MD *type, struct span first, struct span second)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    unsigned char *hash = scratch_alloc(EVP_MAX_MD_SIZE);
    unsigned len = 0;

    if (!context || !EVP_DigestInit(context, type) ||
        !EVP_DigestUpdate(context, first.p, first.len) ||
        !EVP_DigestUpdate(context, second.p, second.len) || !EVP_DigestFinal(context, hash, &len))
        diag_die(EXIT_TEMPORARY, "OpenSSL cannot compute %s", EVP_MD_get0_name(type));
    EVP_MD_CTX_free(context);
    return (struct span){ (const char *)hash, len };
}

static struct span nonce_span(const struct mysql_nonce *nonce)
{
    return (struct span){ (const char *)nonce->bytes, sizeof nonce->bytes };
}

/* The mask is repeated as often as need be. */
static void add_xor(struct buf *out, struct span bytes, struct span mask)
{
    for (size_t i = 0; i < bytes.len; i++)
        buf_add_char(out, (char)(bytes.p[i] ^ mask.p[i % mask.len]));
}

void mysql_native_answer(const char *password, const struct mysql_nonce *nonce, struct buf *out)
{
    const struct span once = digest(EVP_sha1(), span_of(password), span_of(""));
    const struct span twice = digest(EVP_sha1(), once, span_of(""));

    if (*password)
        add_xor(out, once, digest(EVP_sha1(), nonce_span(nonce), twice));
}

void mysql_sha2_answer(const char *password, const struct mysql_nonce *nonce, struct buf *out)
{
    const struct span once = digest(EVP_sha256(), span_of(password), span_of(""));
    const struct span twice = digest(EVP_sha256(), once, span_of(""));

    if (*password)
        add_xor(out, once, digest(EVP_sha256(), twice, nonce_span(nonce)));
}

bool mysql_rsa_answer(const char *password, const struct mysql_nonce *nonce, struct span key,
                      struct buf *out)
{
    BIO *pem = BIO_new_mem_buf(key.p, (int)key.len);
    /* With a pass phrase given, a key that claims to be encrypted cannot make OpenSSL prompt. */
    EVP_PKEY *rsa = pem ? PEM_read_bio_PUBKEY(pem, NULL, NULL, "") : NULL;
    EVP_PKEY_CTX *context = rsa ? EVP_PKEY_CTX_new(rsa, NULL) : NULL;
    unsigned char sealed[MAX_RSA_BITS / 8];
    size_t len = sizeof sealed;
    struct buf masked = { 0 };
    bool ok;

    add_xor(&masked, (struct span){ password, strlen(password) + 1 }, nonce_span(nonce));
    ok = context && EVP_PKEY_get_bits(rsa) >= MIN_RSA_BITS &&
         EVP_PKEY_get_bits(rsa) <= MAX_RSA_BITS && EVP_PKEY_encrypt_init(context) > 0 &&
         EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_OAEP_PADDING) > 0 &&
         EVP_PKEY_encrypt(context, sealed, &len, (const unsigned char *)masked.p, masked.len) > 0;
    if (ok)
        buf_append(out, (const char *)sealed, len);
    buf_free(&masked);
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(rsa);
    BIO_free(pem);
    ERR_clear_error();
    return ok;
}
