/* The ExecCredential that an exec plugin is given, and the one that it prints. No I/O. */
#ifndef CLIENT_EXEC_CREDENTIAL_H
#define CLIENT_EXEC_CREDENTIAL_H

#include <stdint.h>

#include "client/kubeconfig.h"

/* Texts are in scratch, and NULL if absent. */
struct exec_credential {
    const char *token, *cert, *key;
    bool expires;
    int64_t expiry_unix_ms;
};

/* The value of KUBERNETES_EXEC_INFO, in scratch. */
const char *exec_credential_request(const struct kubeconfig *config);

/* No error message quotes the output, which may hold a secret. */
bool exec_credential_parse(struct span output, const char *api_version,
                           struct exec_credential *cred, struct error *err);

#endif
