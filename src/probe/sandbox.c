#include "probe/sandbox.h"

#include <openssl/crypto.h>
#include <openssl/x509.h>

#include "base/mem.h"
#include "prober_api/messages.h"
#include "stage/confine.h"

/* The links in the system's directory of certificate authorities lead to these directories. */
static const char *const authority_stores[] = {
    "/etc/ca-certificates",       "/etc/pki/ca-trust",        "/usr/local/share/ca-certificates",
    "/usr/share/ca-certificates", "/var/lib/ca-certificates",
};

static const char *variable_or(const char *name, const char *fallback)
{
    const char *value = getenv(name);

    return value ? value : fallback;
}

/* In scratch. */
static const char *const *readable_paths(void)
{
    const char *file = variable_or(X509_get_default_cert_file_env(), X509_get_default_cert_file());
    char *directories = scratch_printf(
        "%s", variable_or(X509_get_default_cert_dir_env(), X509_get_default_cert_dir()));
    const char **paths =
        scratch_array(strlen(directories) + COUNT_OF(authority_stores) + 5, sizeof *paths);
    size_t count = 0;

    paths[count++] = "/dev/urandom"; /* without it, c-ares picks query ids that can be guessed */
    if (prober_settings.profiles)
        paths[count++] = prober_settings.profiles;
    if (prober_settings.ca_file) /* that file is loaded, and replaces the system's */
        return paths;
    paths[count++] = file;
    while (directories)
        paths[count++] = strsep(&directories, ":");
    memcpy(paths + count, authority_stores, sizeof authority_stores);
    return paths;
}

void sandbox_enter(void)
{
    static const char *const variables[] = { "ENDPIPE_", "SSL_CERT_", "OPENSSL_", NULL };
    struct error missing;

    /* OpenSSL's configuration is loaded before the confinement, since it may include other files
     * and load providers. */
    OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, NULL);
    if (confine_to_network(&(struct confinement){ readable_paths(), variables }, &missing))
        return;
    if (prober_settings.require_confinement)
        diag_die(EXIT_CONFIG, "--require-confinement: %s", missing.text);
    diag_warn("not fully confined: %s", missing.text);
}
