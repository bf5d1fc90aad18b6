/* How to reach the server that a kubeconfig names: by which URL, and through which proxy. */
#ifndef CLIENT_SERVER_URL_H
#define CLIENT_SERVER_URL_H

#include "client/kubeconfig.h"

/* Owns its texts. */
struct server_url {
    char *base; /* the URL to which a request's path is appended */
    bool secure;
    /* With tls-server-name, base has that name as its host. These two make libcurl connect to the
     * real host and name it in the Host header. */
    char *connect_to, *host_header;
    char *proxy;     /* "" for none; it may hold a password */
    long proxy_port; /* its own, or its scheme's; 0 for SOCKS's usual one */
};

/* Chooses the proxy by kubectl's rules for the environment, which are not libcurl's. */
bool server_url_plan(const struct kubeconfig *config, struct server_url *url, struct error *err);

/* Whether a host, written without brackets, is local or is covered by a NO_PROXY list. */
bool proxy_is_bypassed(const char *no_proxy, const char *host, const char *port);

#endif
