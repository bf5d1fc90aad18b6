#include "client/client.h"

#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/version.h"
#include "client/credentials.h"
#include "client/curl_loop.h"
#include "client/curl_support.h"
#include "client/kubeconfig_search.h"
#include "client/pem.h"
#include "client/server_url.h"
#include "stage/timer.h"

#if !CURL_AT_LEAST_VERSION(7, 87, 0)
#define CURL_WRITEFUNC_ERROR 0xFFFFFFFF
#endif

enum {
    CONNECT_TIMEOUT_MS = 5000,
    MAX_RETRY_AFTER_S = 300,
    QUOTED_BYTES = 200,
    MAX_WARNING_BYTES = 4096,
    REREAD_CA_MS = 1000,
};

static const char *config_path, *context_name;
static struct kubeconfig config;
static struct server_url url;
static struct curl_slist *connect_to;
static unsigned ca_generation = 1; /* grows when the authority's file changes */

static struct client_call *waiting; /* the calls that wait for an exec plugin */
static struct timer waiting_timer;

const struct opt client_options[] = {
    { "kubeconfig", "FILE", "use this file, not $KUBECONFIG or ~/.kube/config",
      .text = &config_path },
    { "context", "NAME", "use this context, not the current one", .text = &context_name },
    { 0 }
};

static void add_to(struct curl_slist **list, const char *text)
{
    *list = curl_slist_append(*list, text);
    if (!*list)
        mem_exhausted();
}

static bool is_streaming(const struct client_call *call)
{
    long status = 0;

    return call->data &&
           curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status) == CURLE_OK &&
           status == 200;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct client_call *call = context;
    const struct span piece = { bytes, size * count };

    if (is_streaming(call))
        return call->data(call, piece) ? piece.len : CURL_WRITEFUNC_ERROR;
    if (call->body.len + piece.len > MAX_REPLY_BYTES)
        return CURL_WRITEFUNC_ERROR;
    buf_add_span(&call->body, piece);
    return piece.len;
}

static void keep_warning(struct client_call *call, struct span header)
{
    const size_t name_len = strlen("Warning: ");

    if (header.len <= name_len || strncasecmp(header.p, "Warning: ", name_len) != 0 ||
        call->warnings.len + header.len > MAX_WARNING_BYTES)
        return;
    while (header.len > name_len && strchr("\r\n", header.p[header.len - 1]))
        header.len--;
    buf_append(&call->warnings, header.p + name_len, header.len - name_len);
    buf_add_char(&call->warnings, '\n');
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct client_call *call = context;

    keep_warning(call, (struct span){ bytes, size * count });
    if (size * count <= 2 && is_streaming(call) && !call->data(call, (struct span){ bytes, 0 }))
        return CURL_WRITEFUNC_ERROR;
    return size * count;
}

static void set_pem(CURL *easy, CURLoption option, char *pem)
{
    curl_easy_setopt(easy, option,
                     pem ? &((struct curl_blob){ pem, strlen(pem), CURL_BLOB_COPY }) : NULL);
}

static bool is_readable(const char *path)
{
    return access(path, R_OK) == 0;
}

static void trust_system_authorities(CURL *easy)
{
    const char *path =
        curl_support_find_authorities(curl_version_info(CURLVERSION_NOW), is_readable);

    if (!path)
        return;
    curl_easy_setopt(easy, CURLOPT_CAINFO, path);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, path);
}

/* libcurl would trust the system's authorities as well as the cluster's. Some versions take a
 * null path to mean their default, so the paths name a place that can hold no certificate. As in
 * kubectl, an https proxy is held to the same settings as the server. */
static void set_trust(CURL *easy)
{
    static const char nowhere[] = "/dev/null";

    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, config.insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, config.insecure ? 0L : 2L);
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYPEER, config.insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYHOST, config.insecure ? 0L : 2L);
    if (config.ca.text || config.insecure) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, nowhere);
        curl_easy_setopt(easy, CURLOPT_CAPATH, nowhere);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, nowhere);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, nowhere);
    } else {
        trust_system_authorities(easy);
    }
    set_pem(easy, CURLOPT_CAINFO_BLOB, config.ca.text);
    set_pem(easy, CURLOPT_PROXY_CAINFO_BLOB, config.ca.text);
}

static CURL *new_easy(struct client_call *call)
{
    CURL *easy = curl_easy_init();

    if (!easy)
        mem_exhausted();
    curl_easy_setopt(easy, CURLOPT_PRIVATE, call);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->failure);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "endpipe/" ENDPIPE_VERSION);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Without this, cancelling a request waits for a slow DNS lookup to end, which blocks the event
     * loop. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    /* With HTTP/2, libcurl reuses a hung connection and buffers a paused watch without bound. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, 80L); /* the server closes idle ones at 90 s */
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, connect_to);
    curl_easy_setopt(easy, CURLOPT_PROXY, url.proxy);
    curl_easy_setopt(easy, CURLOPT_PROXYPORT, url.proxy_port);
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    return easy;
}

/* A file that is missing or half written leaves the last authority in force. */
static void reread_authority(int64_t now_ms)
{
    static int64_t read_ms;
    struct error err;
    const char *text;

    if (!config.ca.file || now_ms - read_ms < REREAD_CA_MS)
        return;
    read_ms = now_ms;
    text = config_file_read(config.ca.file, &err).p;
    if (text && !text_equal(text, config.ca.text) && pem_has_certificate(text)) {
        text_replace(&config.ca.text, text);
        ca_generation++;
    }
}

/* Adds the credentials to a request. libcurl reuses a connection only for the same client
 * certificate, so a new certificate takes effect at once. */
static void sign(struct client_call *call, const struct credentials *credentials)
{
    curl_slist_free_all(call->headers);
    call->headers = NULL;
    for (const struct curl_slist *header = call->own_headers; header; header = header->next)
        add_to(&call->headers, header->data);
    for (size_t i = 0; i < config.impersonation.count; i++)
        add_to(&call->headers, config.impersonation.items[i]);
    if (url.host_header)
        add_to(&call->headers, url.host_header);
    if (credentials->token)
        add_to(&call->headers, scratch_printf("Authorization: Bearer %s", credentials->token));
    curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers);
    if (call->generation != credentials->generation) {
        set_pem(call->easy, CURLOPT_SSLCERT_BLOB, credentials->cert);
        set_pem(call->easy, CURLOPT_SSLKEY_BLOB, credentials->key);
    }
    call->generation = credentials->generation;
}

static struct client_call *most_urgent(void)
{
    struct client_call *call, *first = waiting;

    DL_FOREACH(waiting, call) {
        if (call->deadline_ms < first->deadline_ms)
            first = call;
    }
    return first;
}

/* A call whose time has run out is never sent: it waits for the timer, which fails it. */
static void launch(struct client_call *call)
{
    const struct credentials *credentials = credentials_get();
    const int64_t now_ms = clock_now_ms();

    call->waits = !credentials || now_ms >= call->deadline_ms;
    if (call->waits) {
        DL_APPEND(waiting, call);
        timer_start(&waiting_timer, 0);
        return;
    }
    reread_authority(now_ms);
    if (call->ca_generation != ca_generation)
        set_trust(call->easy);
    call->ca_generation = ca_generation;
    sign(call, credentials);
    curl_easy_setopt(call->easy, CURLOPT_TIMEOUT_MS, (long)(call->deadline_ms - now_ms));
    curl_loop_add(call->easy);
}

static void deliver(struct client_call *call, struct client_reply *reply)
{
    struct buf body = call->body, warnings = call->warnings;

    call->body = call->warnings = (struct buf){ 0 };
    reply->warnings = buf_span(&warnings);
    reply->body = buf_span(&body);
    client_cancel(call);
    call->done(call, reply);
    buf_free(&body);
    buf_free(&warnings);
}

static void give_up_waiting(struct timer *timer)
{
    struct client_call *call;

    while ((call = most_urgent()) && call->deadline_ms <= clock_now_ms())
        deliver(call,
                &(struct client_reply){ .failure = "timed out while waiting for credentials" });
    if (call)
        timer_start(timer, call->deadline_ms - clock_now_ms());
}

static void plugin_answered(const char *failure, bool misconfigured)
{
    struct client_call *call;
    int count;

    DL_COUNT(waiting, call, count); /* a callback may add to the list, or take from it */
    while (count-- > 0 && (call = waiting)) {
        if (failure) {
            deliver(call,
                    &(struct client_reply){ .failure = failure, .misconfigured = misconfigured });
        } else {
            DL_DELETE(waiting, call);
            launch(call);
        }
    }
}

static void explain_failure(const struct client_call *call, CURLcode code,
                            struct client_reply *reply)
{
    const char *cause = *call->failure ? call->failure : curl_easy_strerror(code);

    reply->misconfigured = code == CURLE_PEER_FAILED_VERIFICATION ||
                           code == CURLE_SSL_CERTPROBLEM || code == CURLE_SSL_CACERT_BADFILE ||
                           code == CURLE_URL_MALFORMAT;
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        reply->failure = scratch_printf("%s; check the certificate-authority, server and "
                                        "tls-server-name of %s",
                                        cause, config.cluster_title);
    else if (code == CURLE_WRITE_ERROR && call->body.len > 0)
        reply->failure = scratch_printf("the reply is larger than %d MiB", MAX_REPLY_BYTES >> 20);
    else
        reply->failure = scratch_printf("%s%s", cause, *url.proxy ? " (through a proxy)" : "");
}

static void finish(CURL *easy, CURLcode code)
{
    const struct scratch_mark mark = scratch_mark();
    struct client_reply reply = { 0 };
    struct client_call *call;
    curl_off_t retry_after_s = 0;
    char *redirect = NULL;

    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &call);
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    reply.retry_after_ms =
        1000 * (retry_after_s < MAX_RETRY_AFTER_S ? retry_after_s : MAX_RETRY_AFTER_S);
    if (code == CURLE_OK)
        curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &reply.status);
    else
        explain_failure(call, code, &reply);
    curl_easy_getinfo(easy, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect) /* its query could hold a secret */
        reply.redirect = scratch_copy(redirect, strcspn(redirect, "?#"));
    if (reply.status && reply.status != 401)
        credentials_accepted();
    /* The server has done nothing with a request that got a 401, so any may be sent again. */
    if (reply.status == 401 && credentials_refused(call->generation) && !call->resent) {
        curl_loop_remove(easy);
        buf_free(&call->body);
        call->resent = true;
        launch(call);
    } else {
        deliver(call, &reply);
    }
    scratch_release(mark);
}

void client_init(void)
{
    client_init_with((struct kubeconfig_choice){ 0 });
}

void client_init_with(struct kubeconfig_choice choice)
{
    struct error err;

    choice.context = context_name && *context_name ? context_name : NULL;
    if (!kubeconfig_search(config_path, &choice, &config, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    for (size_t i = 0; i < config.warnings.count; i++)
        diag_warn("%s", config.warnings.items[i]);
    if (!server_url_plan(&config, &url, &err))
        diag_die(EXIT_CONFIG, "%s: %s", config.cluster_title, err.text);
    if (!curl_support_check(curl_version_info(CURLVERSION_NOW), url.secure, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    if (url.secure && !credentials_init(&config, plugin_answered, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    if (url.connect_to)
        add_to(&connect_to, url.connect_to);
    timer_init(&waiting_timer, give_up_waiting);
    curl_loop_init(finish);
}

const char *client_namespace(void)
{
    return config.namespace ? config.namespace : "default";
}

static const char *accept_header(const struct client_request *request)
{
    if (request->metadata_only)
        return "Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,"
               "application/json";
    if (request->takes_protobuf)
        return "Accept: application/vnd.kubernetes.protobuf,application/json";
    return "Accept: application/json";
}

void client_send(struct client_call *call, const struct client_request *request)
{
    if (!call->easy)
        call->easy = new_easy(call);
    add_to(&call->own_headers, accept_header(request));
    curl_easy_setopt(call->easy, CURLOPT_HTTPGET, 1L);
    if (request->body.p) {
        add_to(&call->own_headers,
               scratch_printf("Content-Type: %s",
                              request->content_type ? request->content_type : "application/json"));
        add_to(&call->own_headers, "Expect:");
        curl_easy_setopt(call->easy, CURLOPT_POSTFIELDSIZE, (long)request->body.len);
        curl_easy_setopt(call->easy, CURLOPT_COPYPOSTFIELDS, request->body.p);
    }
    curl_easy_setopt(call->easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(call->easy, CURLOPT_URL, scratch_printf("%s%s", url.base, request->path));
    call->deadline_ms = clock_now_ms() + request->timeout_ms;
    call->resent = false;
    call->busy = true;
    launch(call);
}

void client_pause(struct client_call *call, bool paused)
{
    if (!call->busy || call->waits)
        return;
    call->paused = paused;
    curl_easy_pause(call->easy, paused ? CURLPAUSE_RECV : CURLPAUSE_CONT);
}

/* libcurl 8.18 would keep the handle paused for its next request too. */
static void drop_paused_handle(struct client_call *call)
{
    curl_easy_cleanup(call->easy);
    call->easy = NULL;
    call->paused = false;
    call->generation = call->ca_generation = 0;
}

void client_cancel(struct client_call *call)
{
    if (!call->busy)
        return;
    if (call->waits)
        DL_DELETE(waiting, call);
    else
        curl_loop_remove(call->easy);
    if (call->paused)
        drop_paused_handle(call);
    curl_slist_free_all(call->headers);
    curl_slist_free_all(call->own_headers);
    call->headers = call->own_headers = NULL;
    call->busy = false;
    buf_free(&call->body);
    buf_free(&call->warnings);
}

void client_close(struct client_call *call)
{
    client_cancel(call);
    curl_easy_cleanup(call->easy);
    *call = (struct client_call){ .done = call->done, .data = call->data };
}

const cJSON *client_status(const struct client_reply *reply)
{
    const cJSON *status = json_parse(reply->body, NULL);

    return text_equal(json_string(status, "kind"), "Status") ? status : NULL;
}

const char *client_explain(const struct client_reply *reply)
{
    const char *message = json_filled(client_status(reply), "message");
    const char *body = reply->body.p ? reply->body.p : "";
    const size_t line = strcspn(body, "\r\n");

    if (reply->failure)
        return reply->failure;
    if (reply->redirect)
        message = scratch_printf("redirected to %s, which is not followed; check the server of %s",
                                 reply->redirect, config.cluster_title);
    if (credentials_appear_in(message ? message : body))
        message = "a reply that quotes the token";
    if (!message)
        message = scratch_copy(body, line < QUOTED_BYTES ? line : QUOTED_BYTES);
    if (reply->status == 401)
        return scratch_printf("HTTP 401: %s; %s", message, credentials_advice());
    return scratch_printf("HTTP %ld: %s", reply->status, message);
}
