/* The ExecCredential that an exec plugin is given, and the one that it prints. No I/O. */
#ifndef EXECCRED_H
#define EXECCRED_H

#include <stdint.h>

#include "kubeconfig.h"

/* Texts are in scratch, and NULL if absent. */
struct execcred {
    const char *token, *cert, *key;
    bool expires;
    int64_t expiry_unix_ms;
};

/* The value of KUBERNETES_EXEC_INFO, in scratch. */
const char *execcred_request(const struct kubeconfig *config);

/* No message quotes the output. */
bool execcred_parse(struct span output, const char *api_version, struct execcred *cred,
                    struct error *err);

#endif
