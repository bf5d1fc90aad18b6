/* Looks for the cluster where kubectl does: the file given, $KUBECONFIG, ~/.kube/config, and then
 * the pod that we run in. */
#ifndef CLIENT_KUBECONFIG_SEARCH_H
#define CLIENT_KUBECONFIG_SEARCH_H

#include "client/kubeconfig.h"

/* Path and context may be NULL. On success there is a server, and any CA is in ca.text. */
bool kubeconfig_search(const char *path, const struct kubeconfig_choice *choice,
                       struct kubeconfig *config, struct error *err);

/* The names of every "context", "cluster" or "user" in those files, as an array in scratch. NULL if
 * the files cannot be read. */
const cJSON *kubeconfig_search_names(const char *path, const char *what);

/* A file of settings or credentials, in scratch. Absent on error. */
struct span config_file_read(const char *path, struct error *err);

#endif
