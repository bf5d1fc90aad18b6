#include "probe/protocols/postgres_auth.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "base/mem.h"

enum { KEY_BYTES = SHA256_DIGEST_LENGTH, CACHED_KEYS = 256 };

struct scram_key {
    unsigned char bytes[KEY_BYTES];
};

static void require(bool ok)
{
    if (!ok)
        diag_die(EXIT_TEMPORARY, "OpenSSL cannot compute SCRAM-SHA-256");
}

static struct span key_span(const struct scram_key *key)
{
    return (struct span){ (const char *)key->bytes, KEY_BYTES };
}

static struct scram_key hmac(struct span secret, const char *text)
{
    struct scram_key mac;

    require(HMAC(EVP_sha256(), secret.p, (int)secret.len, (const unsigned char *)text, strlen(text),
                 mac.bytes, NULL));
    return mac;
}

/* In scratch. */
static const char *base64(const unsigned char *bytes, size_t len)
{
    unsigned char *text = scratch_alloc(len / 3 * 4 + 5);

    EVP_EncodeBlock(text, bytes, (int)len);
    return (const char *)text;
}

/* In scratch. Absent if the text is not base64. */
static struct span base64_decode(const char *text)
{
    const size_t len = strlen(text), padding = strspn(text + strcspn(text, "="), "=");
    unsigned char *bytes = scratch_alloc(len + 1);
    const int count = EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)len);

    if (count <= (int)padding)
        return (struct span){ 0 };
    return (struct span){ (const char *)bytes, (size_t)count - padding };
}

/* PBKDF2 is slow by design, and its inputs are the same at every probe of one cluster. */
static struct scram_key salted_password(const char *password, struct span salt, int iterations)
{
    static struct {
        struct scram_key inputs, result;
    } cache[CACHED_KEYS];
    static size_t oldest;
    const struct scram_key inputs = hmac(salt, scratch_printf("%d,%s", iterations, password));
    struct scram_key result;

    for (size_t i = 0; i < CACHED_KEYS; i++)
        if (memcmp(cache[i].inputs.bytes, inputs.bytes, KEY_BYTES) == 0)
            return cache[i].result;
    require(PKCS5_PBKDF2_HMAC(password, (int)strlen(password), (const unsigned char *)salt.p,
                              (int)salt.len, iterations, EVP_sha256(), KEY_BYTES, result.bytes));
    cache[oldest].inputs = inputs;
    cache[oldest].result = result;
    oldest = (oldest + 1) % CACHED_KEYS;
    return result;
}

/* There is no channel binding, and PostgreSQL takes the user's name from the start-up packet. */
void scram_first_message(struct scram *scram, struct buf *out)
{
    unsigned char random[(sizeof scram->nonce - 1) / 4 * 3];

    require(RAND_bytes(random, sizeof random) == 1);
    EVP_EncodeBlock((unsigned char *)scram->nonce, random, sizeof random);
    buf_printf(out, "n,,n=,r=%s", scram->nonce);
}

/* The value of the next attribute, or "" if that has another name. */
static const char *take_attribute(char **rest, char name)
{
    const char *attribute = strsep(rest, ",");

    return attribute && attribute[0] == name && attribute[1] == '=' ? attribute + 2 : "";
}

/* Returns the client's proof, and keeps the signature that the server must give in return. */
static struct scram_key sign(struct scram *scram, struct scram_key salted, const char *transcript)
{
    const struct scram_key client_key = hmac(key_span(&salted), "Client Key");
    const struct scram_key server_key = hmac(key_span(&salted), "Server Key");
    const struct scram_key server_signature = hmac(key_span(&server_key), transcript);
    struct scram_key stored_key, proof;

    require(SHA256(client_key.bytes, KEY_BYTES, stored_key.bytes));
    proof = hmac(key_span(&stored_key), transcript);
    for (size_t i = 0; i < KEY_BYTES; i++)
        proof.bytes[i] ^= client_key.bytes[i];
    memcpy(scram->server_signature, server_signature.bytes, KEY_BYTES);
    return proof;
}

enum scram_outcome scram_final_message(struct scram *scram, const char *password,
                                       struct span server_first, struct buf *out)
{
    char *rest = scratch_copy(server_first.p, server_first.len), *end;
    const char *nonce = take_attribute(&rest, 'r');
    const struct span salt = base64_decode(take_attribute(&rest, 's'));
    const long iterations = strtol(take_attribute(&rest, 'i'), &end, 10);
    const char *unsigned_part = scratch_printf("c=biws,r=%s", nonce); /* "n,," in base64 */
    struct scram_key proof;

    if (!span_starts_with(span_of(nonce), scram->nonce) || !salt.p || iterations < 1 || *end)
        return SCRAM_MALFORMED;
    if (iterations > MAX_SCRAM_ITERATIONS)
        return SCRAM_TOO_COSTLY;
    proof = sign(scram, salted_password(password, salt, (int)iterations),
                 scratch_printf("n=,r=%s,%.*s,%s", scram->nonce, (int)server_first.len,
                                server_first.p, unsigned_part));
    buf_printf(out, "%s,p=%s", unsigned_part, base64(proof.bytes, KEY_BYTES));
    return SCRAM_ANSWERED;
}

bool scram_verify(const struct scram *scram, struct span server_final)
{
    char *rest = scratch_copy(server_final.p, server_final.len);
    const struct span signature = base64_decode(take_attribute(&rest, 'v'));

    return signature.len == KEY_BYTES &&
           CRYPTO_memcmp(signature.p, scram->server_signature, KEY_BYTES) == 0;
}

/* Replaces the bytes with their MD5 in hex. */
static bool replace_with_md5(struct buf *text)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned len = 0;
    const bool ok = EVP_Digest(text->p, text->len, digest, &len, EVP_md5(), NULL);

    buf_cut(text, 0);
    for (unsigned i = 0; ok && i < len; i++)
        buf_printf(text, "%02x", digest[i]);
    return ok;
}

bool postgres_md5_answer(const char *user, const char *password, struct span salt, struct buf *out)
{
    struct buf text = { 0 };
    bool ok;

    buf_printf(&text, "%s%s", password, user);
    ok = replace_with_md5(&text);
    buf_add_span(&text, salt);
    ok = ok && replace_with_md5(&text);
    if (ok)
        buf_printf(out, "md5%s", text.p);
    buf_free(&text);
    return ok;
}
