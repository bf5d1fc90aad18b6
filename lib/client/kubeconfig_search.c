#include "client/kubeconfig_search.h"

#include <errno.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/mem.h"
#include "client/kubeconfig_entry.h"
#include "client/pem.h"

#define POD_SECRETS "/var/run/secrets/kubernetes.io/serviceaccount"

static const char *filled(const char *text)
{
    return text && *text ? text : NULL;
}

struct span config_file_read(const char *path, struct error *err)
{
    struct buf text = { 0 };
    const bool ok = buf_read_file(&text, path, MAX_CONFIG_BYTES, err);
    const size_t len = text.len;
    const char *copy = buf_to_scratch(&text);

    return ok ? (struct span){ copy, len } : (struct span){ 0 };
}

/* The files of $KUBECONFIG, with colons between them, or else the one in the home directory. */
static const char *usual_list(void)
{
    const char *list = filled(getenv("KUBECONFIG")), *home = filled(getenv("HOME"));

    return list ? list : scratch_printf("%s/.kube/config", home ? home : "~");
}

/* Paths that lead to no file are skipped. NULL if a file cannot be read. */
static struct kubeconfig_file *read_files(const char *list, size_t *count, struct error *err)
{
    struct kubeconfig_file *files = scratch_array(strlen(list), sizeof *files);
    char *rest = scratch_printf("%s", list);

    *count = 0;
    for (const char *path; (path = strsep(&rest, ":"));) {
        if (access(path, F_OK) == -1 && (errno == ENOENT || errno == ENOTDIR))
            continue;
        files[*count] = (struct kubeconfig_file){ path, config_file_read(path, err) };
        if (!files[(*count)++].text.p)
            return NULL;
    }
    return files;
}

static bool read_list(const char *list, const struct kubeconfig_choice *choice,
                      struct kubeconfig *config, struct error *err)
{
    size_t count;
    const struct kubeconfig_file *files = read_files(list, &count, err);

    return files && ((count == 0 && !json_get(choice->cluster_settings, "server")) ||
                     kubeconfig_parse(files, count, choice, config, err));
}

const cJSON *kubeconfig_search_names(const char *path, const char *what)
{
    struct kubeconfig_trees trees;
    struct error ignored;
    size_t count;
    const struct kubeconfig_file *files =
        read_files(filled(path) ? path : usual_list(), &count, &ignored);

    return files && kubeconfig_entry_read_files(&trees, files, count, &ignored)
               ? kubeconfig_entry_list(&trees, what)
               : NULL;
}

static bool read_pod(const char *host, const char *port, struct kubeconfig *config,
                     struct error *err)
{
    struct error ignored;
    const char *namespace = config_file_read(POD_SECRETS "/namespace", &ignored).p;

    if (access(POD_SECRETS "/token", F_OK) == -1)
        return error_set(err, "this pod has no token in " POD_SECRETS
                              ": set automountServiceAccountToken, or give --kubeconfig");
    config->server = xstrdup(strchr(host, ':') ? scratch_printf("https://[%s]:%s", host, port)
                                               : scratch_printf("https://%s:%s", host, port));
    config->cluster_title = xstrdup("this pod's cluster");
    config->user_title = xstrdup("this pod's service account");
    config->token.file = xstrdup(POD_SECRETS "/token");
    config->ca.file = xstrdup(POD_SECRETS "/ca.crt");
    if (namespace && *namespace)
        config->namespace = span_dup((struct span){ namespace, strcspn(namespace, "\r\n") });
    return true;
}

static bool read_usual_places(const struct kubeconfig_choice *choice, struct kubeconfig *config,
                              struct error *err)
{
    const char *host = filled(getenv("KUBERNETES_SERVICE_HOST"));
    const char *port = filled(getenv("KUBERNETES_SERVICE_PORT"));
    const char *list = usual_list();

    if (!read_list(list, choice, config, err))
        return false;
    if (config->server)
        return true;
    if (host && port && !choice->context && !choice->user && json_is_empty(choice->user_settings))
        return read_pod(host, port, config, err);
    return error_set(err, "no cluster is configured in %s: give --kubeconfig or set KUBECONFIG",
                     list);
}

static bool read_given(const char *path, const struct kubeconfig_choice *choice,
                       struct kubeconfig *config, struct error *err)
{
    const struct kubeconfig_file file = { path, config_file_read(path, err) };

    if (!file.text.p)
        return error_wrap(err, "--kubeconfig");
    if (!kubeconfig_parse(&file, 1, choice, config, err))
        return false;
    return config->server ||
           error_set(err, "no cluster is configured in %s: it has no context", path);
}

bool kubeconfig_search(const char *path, const struct kubeconfig_choice *choice,
                       struct kubeconfig *config, struct error *err)
{
    if (filled(path) ? !read_given(path, choice, config, err)
                     : !read_usual_places(choice, config, err))
        return false;
    if (config->ca.file) {
        config->ca.text = xstrdup(config_file_read(config->ca.file, err).p);
        if (!config->ca.text)
            return error_wrap(err, "%s", config->cluster_title);
    }
    if (config->ca.text && !pem_has_certificate(config->ca.text))
        return error_set(err, "%s: its certificate-authority is not a certificate in PEM form",
                         config->cluster_title);
    return true;
}
