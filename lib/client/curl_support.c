#include "client/curl_support.h"

#include "base/buf.h"
#include "base/mem.h"

/* The client gives libcurl its certificates as PEM in memory. A libcurl that is built on another
 * TLS library may ignore them without an error, and the server then sees an anonymous user. */
static bool is_like_openssl(const char *tls_libraries)
{
    static const char *const names[] = { "OpenSSL", "LibreSSL", "BoringSSL", "AWS-LC", "quictls" };

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *found = strstr(tls_libraries, names[i]);

        /* Of several libraries, libcurl puts those that are not in use in parentheses. */
        if (found && (found == tls_libraries || found[-1] != '('))
            return true;
    }
    return false;
}

bool curl_support_check(const curl_version_info_data *library, bool needs_tls, struct error *err)
{
    const char *tls = library->ssl_version ? library->ssl_version : "no TLS library";

    if (library->version_num < OLDEST_LIBCURL)
        return error_set(err, "libcurl %s is too old: install 7.81 or later", library->version);
    return !needs_tls || is_like_openssl(tls) ||
           error_set(err,
                     "libcurl %s uses %s, and so may ignore a kubeconfig's certificates: use a "
                     "libcurl that is built on OpenSSL",
                     library->version, tls);
}

const char *curl_support_find_authorities(const curl_version_info_data *library,
                                          bool (*exists)(const char *path))
{
    static const char *const paths[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Arch and Alpine */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora and Red Hat */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    };

    for (size_t i = 0; !library->cainfo && i < COUNT_OF(paths); i++)
        if (exists(paths[i]))
            return paths[i];
    return NULL;
}
