/* Where the API server is and who we are: from a kubeconfig, or from inside a pod. */
#ifndef KUBECONFIG_H
#define KUBECONFIG_H

#include "buf.h"

/* Owns its texts, each of which is NULL if not set. Certificates and keys are PEM. */
struct kubeconfig {
    char *server;
    char *ca, *client_cert, *client_key;
    char *token, *token_file;
    bool insecure;
};

/* Path and context may be NULL, for kubectl's defaults. */
bool kubeconfig_load(struct kubeconfig *config, const char *path, const char *context,
                     struct error *err);

#endif
