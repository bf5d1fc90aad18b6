/* Requests to the API server: libcurl on the stage's event loop. */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include <curl/curl.h>

#include "base/opts.h"
#include "client/kubeconfig.h"
#include "json/json.h"

struct client_request {
    const char *method;
    const char *path;         /* with its query, already encoded */
    struct span body;         /* copied */
    const char *content_type; /* NULL for JSON */
    bool metadata_only;       /* asks for the reply to be cut to metadata */
    int64_t timeout_ms;       /* above 0; it covers any wait for an exec plugin too */
    bool takes_protobuf;      /* the reply, even a refusal, may then be in either form */
};

/* Borrowed for the callback. */
struct client_reply {
    long status;         /* 0 if no whole reply came */
    const char *failure; /* why no whole reply came */
    bool misconfigured;  /* the failure lies in our settings: a wrong CA, say */
    int64_t retry_after_ms;
    struct span body;
    struct span warnings; /* the value of each Warning header, each ended by a newline */
    const char *redirect; /* where a 3xx points; it is never followed */
};

/* One request at a time, to embed in its owner. Starts as { 0 } with the callbacks set. */
struct client_call {
    /* May send again. Never called from inside client_send. */
    void (*done)(struct client_call *call, const struct client_reply *reply);

    /* If set, it is called once with no bytes when a successful reply's headers have arrived, and
     * then with each piece of the body. Returning false ends the request. It must not send or
     * cancel. */
    bool (*data)(struct client_call *call, struct span bytes);

    bool busy;

    /* The rest is the client's own. */
    bool waits, resent, paused;
    unsigned generation; /* of the credentials that it was sent with */
    unsigned ca_generation;
    int64_t deadline_ms;
    struct client_call *prev, *next;
    CURL *easy;
    struct curl_slist *own_headers, *headers;
    struct buf body, warnings;
    char failure[CURL_ERROR_SIZE];
};

extern const struct opt client_options[];

/* Finds the cluster and the credentials, or dies with a message that says what to set. Opens no
 * connection. */
void client_init(void);
void client_init_with(struct kubeconfig_choice choice); /* --context overrides choice.context */

/* The namespace that kubectl would use: the context's, the pod's own, or "default". */
const char *client_namespace(void);

/* After a 401 the request is sent once more, if there may be newer credentials. */
void client_send(struct client_call *call, const struct client_request *request);

/* Stops or resumes reading the reply. The request's timeout keeps running, and the pause ends with
 * the request. */
void client_pause(struct client_call *call, bool paused);

/* Abandons the request, if there is one. Its callbacks are not called again. */
void client_cancel(struct client_call *call);

/* Abandons any request, and frees what the call keeps between requests. */
void client_close(struct client_call *call);

static inline bool client_ok(const struct client_reply *reply)
{
    return reply->status >= 200 && reply->status <= 299;
}

/* The Status object in a refusal, in scratch, or NULL. */
const cJSON *client_status(const struct client_reply *reply);

/* What went wrong, in the server's words if it gave any. In scratch. */
const char *client_explain(const struct client_reply *reply);

#endif
