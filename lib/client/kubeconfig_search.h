/* Looks for the cluster where kubectl does: the file given, $KUBECONFIG, ~/.kube/config, and then
 * the pod that we run in. */
#ifndef CLIENT_KUBECONFIG_SEARCH_H
#define CLIENT_KUBECONFIG_SEARCH_H

#include "client/kubeconfig.h"

/* Path and context may be NULL. On success there is a server, and any CA is in ca.text. */
bool kubeconfig_search(const char *path, const struct kubeconfig_choice *choice,
                       struct kubeconfig *config, struct error *err);

/* A file of settings or credentials, in scratch. Absent on error. */
struct span config_file_read(const char *path, struct error *err);

#endif
