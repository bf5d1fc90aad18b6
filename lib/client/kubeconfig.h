/* Reads kubeconfig files as kubectl does: where the API server is, and who we are. It takes texts,
 * and opens nothing. */
#ifndef CLIENT_KUBECONFIG_H
#define CLIENT_KUBECONFIG_H

#include "base/buf.h"
#include "base/texts.h"
#include "json/json.h"

/* The path is for messages, and is what the paths inside the text are relative to. */
struct kubeconfig_file {
    const char *path;
    struct span text;
};

/* A token, certificate or key: given in place, or kept in a file. */
struct material {
    char *text, *file;
};

struct exec_config {
    struct texts argv; /* empty if there is no plugin */
    struct texts env;  /* NAME=VALUE */
    char *api_version, *install_hint;
    bool wants_cluster;
    char *cluster_extension; /* JSON */
};

/* Starts as { 0 }, and owns its texts, each of which is NULL if not set. */
struct kubeconfig {
    char *cluster_title, *user_title; /* for messages: the cluster "prod" in FILE */
    char *server, *tls_server_name, *proxy_url;
    char *namespace;
    bool insecure, disable_compression;
    struct material ca, cert, key, token;
    struct exec_config exec;
    struct texts impersonation; /* whole headers */
    struct texts warnings;
};

/* The command line's overrides of the kubeconfig. Any member may be NULL. */
struct kubeconfig_choice {
    const char *context, *cluster, *user;
    const cJSON *cluster_settings, *user_settings; /* keys of those entries; null removes one */
};

/* Merges the files, and reads what the context leads to, which by default is the current one. If
 * nothing names a cluster at all, server stays NULL. No message quotes a secret. */
bool kubeconfig_parse(const struct kubeconfig_file *files, size_t count,
                      const struct kubeconfig_choice *choice, struct kubeconfig *config,
                      struct error *err);

/* Call it after a failed parse too. */
void kubeconfig_free(struct kubeconfig *config);

/* Whether text can be a header's value without adding another. */
bool header_value_valid(const char *text);

#endif
