/* Keeps the token and the client certificate current: files are read again as they rotate, and an
 * exec plugin is run ahead of each expiry, while the old credentials still serve. */
#ifndef CLIENT_CREDENTIALS_H
#define CLIENT_CREDENTIALS_H

#include "client/kubeconfig.h"

/* Each text may be NULL. */
struct credentials {
    char *token, *cert, *key;
    unsigned generation; /* changes with any of them */
};

/* Called whenever a run of the plugin ends. "failure" is NULL if the plugin gave credentials. */
typedef void credentials_listener(const char *failure, bool misconfigured);

/* Borrows config for the life of the process. Without this call there are no credentials. */
bool credentials_init(const struct kubeconfig *config, credentials_listener *listener,
                      struct error *err);

/* The result is valid until the next call. It is NULL while the plugin must be waited for, and the
 * listener is then called on a later turn of the loop. */
const struct credentials *credentials_get(void);

/* Call these when the server accepts credentials, or refuses those of this generation.
 * credentials_refused returns whether newer ones may be available. */
void credentials_accepted(void);
bool credentials_refused(unsigned generation);

/* What to do about a 401, in scratch. */
const char *credentials_advice(void);

/* Whether text holds the token, as the error page of some proxy might. */
bool credentials_appear_in(const char *text);

#endif
