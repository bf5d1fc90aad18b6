#include "client/read_ahead.h"

#include <openssl/ssl.h>

#include "base/buf.h"

/* A larger buffer is slower: after each record OpenSSL moves the unread bytes to its front. */
enum { BUFFER_BYTES = 24 << 10 };

static CURLcode configure(CURL *easy, void *tls_context, void *unused)
{
    SSL_CTX *context = tls_context;

    (void)easy, (void)unused;
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, BUFFER_BYTES);
    SSL_CTX_clear_mode(context, SSL_MODE_RELEASE_BUFFERS);
    return CURLE_OK;
}

void read_ahead_enable(CURL *easy)
{
    const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;

    if (span_starts_with(span_of(library), "OpenSSL/"))
        curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, configure);
}

/* SSL_has_pending is true for an incomplete record too. SSL_want_read tells that case apart. */
bool read_ahead_has_more(CURL *easy)
{
    struct curl_tlssessioninfo *tls = NULL;

    return curl_easy_getinfo(easy, CURLINFO_TLS_SSL_PTR, &tls) == CURLE_OK &&
           tls->backend == CURLSSLBACKEND_OPENSSL && tls->internals &&
           SSL_has_pending(tls->internals) && !SSL_want_read(tls->internals);
}
