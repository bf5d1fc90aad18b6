#include "kubeconfig.h"

#include <openssl/evp.h>
#include <unistd.h>

#include "bounds.h"
#include "mem.h"
#include "yamltree.h"

#define POD_SECRETS "/var/run/secrets/kubernetes.io/serviceaccount"

static const cJSON *named(const cJSON *config, const char *what, const char *name)
{
    const cJSON *list = json_array(config, scratch_printf("%ss", what)), *item;

    cJSON_ArrayForEach(item, list)
        if (text_equal(json_string(item, "name"), name))
            return json_get(item, what);
    return NULL;
}

static const char *beside(const char *file, const char *path)
{
    const char *slash = strrchr(file, '/');

    if (!path || *path == '/' || !slash)
        return path;
    return scratch_printf("%.*s/%s", (int)(slash - file), file, path);
}

static bool read_pem(char **pem, const char *file, const cJSON *section, const char *key,
                     struct error *err)
{
    const char *data = json_filled(section, scratch_printf("%s-data", key));
    const char *path = beside(file, json_filled(section, key));
    struct buf text = { 0 };

    if (data) {
        *pem = xcalloc(strlen(data) + 1, 1);
        return EVP_DecodeBlock((unsigned char *)*pem, (const unsigned char *)data,
                               (int)strlen(data)) >= 0 ||
               error_set(err, "%s-data is not base64", key);
    }
    if (path && !buf_read_file(&text, path, MAX_CONFIG_BYTES, err))
        return false;
    *pem = text.p;
    return true;
}

static bool load_file(struct kubeconfig *config, const char *path, const char *context_name,
                      struct error *err)
{
    struct buf text = { 0 };
    const cJSON *file, *context, *cluster, *user;

    if (!buf_read_file(&text, path, MAX_CONFIG_BYTES, err))
        return false;
    file = yaml_documents(span_of(buf_to_scratch(&text)), err);
    if (!file)
        return error_wrap(err, "%s", path);
    file = file->child;
    context_name = context_name ? context_name : json_text(file, "current-context");
    context = named(file, "context", context_name);
    cluster = named(file, "cluster", json_text(context, "cluster"));
    user = named(file, "user", json_text(context, "user"));
    if (!json_filled(cluster, "server"))
        return error_set(err, "%s: the context \"%s\" leads to no server", path, context_name);
    config->server = xstrdup(json_text(cluster, "server"));
    config->insecure = json_tristate(cluster, "insecure-skip-tls-verify") == TRI_TRUE;
    config->token = xstrdup(json_filled(user, "token"));
    config->token_file = xstrdup(beside(path, json_filled(user, "tokenFile")));
    return read_pem(&config->ca, path, cluster, "certificate-authority", err) &&
           read_pem(&config->client_cert, path, user, "client-certificate", err) &&
           read_pem(&config->client_key, path, user, "client-key", err);
}

static bool load_in_cluster(struct kubeconfig *config, struct error *err)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    struct buf ca = { 0 };

    if (!host || !port)
        return error_set(err, "no cluster is configured: give --kubeconfig or set KUBECONFIG");
    config->server = xstrdup(strchr(host, ':') ? scratch_printf("https://[%s]:%s", host, port)
                                               : scratch_printf("https://%s:%s", host, port));
    config->token_file = xstrdup(POD_SECRETS "/token");
    if (!buf_read_file(&ca, POD_SECRETS "/ca.crt", MAX_CONFIG_BYTES, err))
        return false;
    config->ca = ca.p;
    return true;
}

bool kubeconfig_load(struct kubeconfig *config, const char *path, const char *context,
                     struct error *err)
{
    const char *home = getenv("HOME");
    const char *usual = scratch_printf("%s/.kube/config", home ? home : "");

    if (!path)
        path = getenv("KUBECONFIG");
    if (path && *path)
        return load_file(config, path, context, err);
    return access(usual, F_OK) == 0 ? load_file(config, usual, context, err)
                                    : load_in_cluster(config, err);
}
