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

/* Told whenever a plugin's run is over. Failure is NULL if it gave credentials. */
typedef void credentials_listener(const char *failure, bool misconfigured);

/* Borrows config for the life of the process. Without this call there are no credentials. */
bool credentials_init(const struct kubeconfig *config, credentials_listener *listener,
                      struct error *err);

/* Borrowed until the next call. NULL while a plugin must be waited for: the listener is then told
 * on a later turn of the loop. */
const struct credentials *credentials_get(void);

/* What the server made of a generation. A refusal reports whether others may be had. */
void credentials_accepted(void);
bool credentials_refused(unsigned generation);

/* What to do about a 401, in scratch. */
const char *credentials_advice(void);

/* Whether text holds the token, as the error page of some proxy might. */
bool credentials_appear_in(const char *text);

#endif
