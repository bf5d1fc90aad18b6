#include "client/exec_credential.h"

#include "base/clock.h"
#include "base/mem.h"
#include "client/pem.h"
#include "json/document.h"
#include "json/json.h"

/* 0001-01-01T00:00:00Z, which a plugin in Go prints for a time that it never set. */
#define GO_ZERO_TIME_MS (-62135596800000LL)

static void put_cluster(struct buf *b, const struct kubeconfig *config)
{
    json_open(b, "cluster", '{');
    json_put_string(b, "server", config->server);
    json_put_string(b, "tls-server-name", config->tls_server_name);
    if (config->insecure)
        json_put_bool(b, "insecure-skip-tls-verify", true);
    if (config->ca.text)
        json_put_string(b, "certificate-authority-data", base64_encode(config->ca.text));
    json_put_string(b, "proxy-url", config->proxy_url);
    if (config->disable_compression)
        json_put_bool(b, "disable-compression", true);
    json_put_raw(b, "config",
                 span_of(config->exec.cluster_extension ? config->exec.cluster_extension : "null"));
    json_close(b, '}');
}

const char *exec_credential_request(const struct kubeconfig *config)
{
    struct buf b = { 0 };

    json_open(&b, NULL, '{');
    json_put_string(&b, "kind", "ExecCredential");
    json_put_string(&b, "apiVersion", config->exec.api_version);
    json_open(&b, "spec", '{');
    if (config->exec.wants_cluster)
        put_cluster(&b, config);
    json_put_bool(&b, "interactive", false);
    json_close(&b, '}');
    json_close(&b, '}');
    return buf_to_scratch(&b);
}

/* kubectl takes YAML here too. */
static const cJSON *read_tree(struct span output)
{
    struct error unquotable;
    cJSON *tree;

    return document_parse(output, &tree, &unquotable) ? tree : NULL;
}

bool exec_credential_parse(struct span output, const char *api_version,
                           struct exec_credential *cred, struct error *err)
{
    const cJSON *tree = read_tree(output), *status = json_object(tree, "status");
    const char *expiry = json_filled(status, "expirationTimestamp");

    *cred = (struct exec_credential){ .token = json_filled(status, "token"),
                                      .cert = json_filled(status, "clientCertificateData"),
                                      .key = json_filled(status, "clientKeyData"),
                                      .expires = expiry != NULL };
    if (!status ||
        (json_get(tree, "kind") && !text_equal(json_string(tree, "kind"), "ExecCredential")))
        return error_set(err, "it did not print an ExecCredential with a status");
    if (json_get(tree, "apiVersion") && !text_equal(json_string(tree, "apiVersion"), api_version))
        return error_set(err, "it did not answer in %s, which the kubeconfig asks for",
                         api_version);
    if (!cred->cert != !cred->key || (!cred->token && !cred->cert))
        return error_set(err, "it gave neither a token, nor both a certificate and a key");
    if (expiry && !time_parse(expiry, &cred->expiry_unix_ms))
        return error_set(err, "its expirationTimestamp is not in RFC 3339 form");
    if (expiry && cred->expiry_unix_ms == GO_ZERO_TIME_MS)
        cred->expires = false;
    return true;
}
