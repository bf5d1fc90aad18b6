#include "kube.h"

#include "bounds.h"
#include "clock.h"
#include "kubeconfig.h"
#include "loop.h"
#include "mem.h"
#include "version.h"

enum { CONNECT_TIMEOUT_MS = 5000, TOKEN_REREAD_MS = 60000, MAX_RETRY_AFTER_S = 300 };

static const char *config_path, *context_name;
static struct kubeconfig config;
static int64_t token_read_ms;
static CURLM *multi;
static struct timer curl_timer;

const struct opt kube_options[] = {
    { "kubeconfig", "FILE", "use this file, not $KUBECONFIG or ~/.kube/config",
      .text = &config_path },
    { "context", "NAME", "use this context, not the current one", .text = &context_name },
    { 0 }
};

static void reread_token(void)
{
    struct buf text = { 0 };
    struct error err;

    if (!config.token_file || (token_read_ms && clock_now_ms() - token_read_ms < TOKEN_REREAD_MS))
        return;
    token_read_ms = clock_now_ms();
    if (buf_read_file(&text, config.token_file, MAX_CONFIG_BYTES, &err)) {
        text.p[strcspn(text.p, "\r\n")] = '\0';
        text_replace(&config.token, text.p);
    } else {
        diag_warn("%s", err.text);
    }
    buf_free(&text);
}

static void finish(CURL *easy, CURLcode code)
{
    const struct scratch_mark mark = scratch_mark();
    struct kube_reply reply = { 0 };
    struct kube_call *call;
    curl_off_t retry_after_s = 0;
    struct buf body;

    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &call);
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    if (code == CURLE_OK)
        curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &reply.status);
    else
        reply.failure =
            scratch_printf("%s", *call->failure ? call->failure : curl_easy_strerror(code));
    reply.misconfigured = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
                          code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT;
    reply.retry_after_ms =
        1000 * (retry_after_s < MAX_RETRY_AFTER_S ? retry_after_s : MAX_RETRY_AFTER_S);
    if (reply.status == 401)
        token_read_ms = 0;
    body = call->body;
    call->body = (struct buf){ 0 };
    reply.body = buf_span(&body);
    kube_cancel(call);
    call->done(call, &reply);
    buf_free(&body);
    scratch_release(mark);
}

static void drive(curl_socket_t fd, int events)
{
    const CURLMsg *message;
    int count;

    curl_multi_socket_action(multi, fd, events, &count);
    while ((message = curl_multi_info_read(multi, &count)))
        if (message->msg == CURLMSG_DONE)
            finish(message->easy_handle, message->data.result);
}

static void socket_ready(evutil_socket_t fd, short what, void *context)
{
    (void)context;
    drive(fd, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *old_event)
{
    const int events = (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);
    struct event *event = NULL;

    (void)easy, (void)context;
    if (old_event)
        event_free(old_event);
    if (what != CURL_POLL_REMOVE) {
        event = event_new(loop_base(), fd, (short)(events | EV_PERSIST), socket_ready, NULL);
        if (!event)
            mem_exhausted();
        event_add(event, NULL);
    }
    curl_multi_assign(multi, fd, event);
    return 0;
}

static void curl_timer_fired(struct timer *timer)
{
    (void)timer;
    drive(CURL_SOCKET_TIMEOUT, 0);
}

static int set_curl_timer(CURLM *owner, long delay_ms, void *context)
{
    (void)owner, (void)context;
    if (delay_ms < 0)
        timer_stop(&curl_timer);
    else
        timer_start(&curl_timer, delay_ms);
    return 0;
}

void kube_init(void)
{
    struct error err;

    if (!kubeconfig_load(&config, config_path, context_name, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
    multi = curl_multi_init();
    if (!multi)
        mem_exhausted();
    timer_init(&curl_timer, curl_timer_fired);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_curl_timer);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, 256L);
}

static bool is_streaming(const struct kube_call *call)
{
    long status = 0;

    return call->data &&
           curl_easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status) == CURLE_OK &&
           status == 200;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
    struct kube_call *call = context;
    const struct span piece = { bytes, size * count };

    if (is_streaming(call))
        return call->data(call, piece) ? piece.len : CURL_WRITEFUNC_ERROR;
    if (call->body.len + piece.len > MAX_REPLY_BYTES)
        return CURL_WRITEFUNC_ERROR;
    buf_add_span(&call->body, piece);
    return piece.len;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context)
{
    struct kube_call *call = context;

    if (size * count <= 2 && is_streaming(call) && !call->data(call, (struct span){ bytes, 0 }))
        return CURL_WRITEFUNC_ERROR;
    return size * count;
}

static void set_pem(CURL *easy, CURLoption option, char *pem)
{
    if (pem)
        curl_easy_setopt(easy, option, &((struct curl_blob){ pem, strlen(pem), CURL_BLOB_COPY }));
}

static CURL *new_easy(struct kube_call *call)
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
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    /* With HTTP/2, libcurl reuses a hung connection and buffers a paused watch without bound. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, 80L); /* the server closes idle ones at 90 s */
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, config.insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, config.insecure ? 0L : 2L);
    if (config.ca || config.insecure) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    set_pem(easy, CURLOPT_CAINFO_BLOB, config.ca);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, config.client_cert);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, config.client_key);
    return easy;
}

static void add_header(struct kube_call *call, const char *header)
{
    call->headers = curl_slist_append(call->headers, header);
    if (!call->headers)
        mem_exhausted();
}

void kube_send(struct kube_call *call, const struct kube_request *request)
{
    if (!call->easy)
        call->easy = new_easy(call);
    reread_token();
    if (config.token && strncmp(config.server, "https://", 8) == 0)
        add_header(call, scratch_printf("Authorization: Bearer %s", config.token));
    add_header(call, request->metadata_only
                         ? "Accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,"
                           "application/json"
                         : "Accept: application/json");
    curl_easy_setopt(call->easy, CURLOPT_HTTPGET, 1L);
    if (request->body.p) {
        add_header(call,
                   scratch_printf("Content-Type: %s", request->content_type ? request->content_type
                                                                            : "application/json"));
        add_header(call, "Expect:");
        curl_easy_setopt(call->easy, CURLOPT_POSTFIELDSIZE, (long)request->body.len);
        curl_easy_setopt(call->easy, CURLOPT_COPYPOSTFIELDS, request->body.p);
    }
    curl_easy_setopt(call->easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(call->easy, CURLOPT_URL, scratch_printf("%s%s", config.server, request->path));
    curl_easy_setopt(call->easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(call->easy, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    call->busy = true;
    if (curl_multi_add_handle(multi, call->easy) != CURLM_OK)
        mem_exhausted();
}

void kube_cancel(struct kube_call *call)
{
    if (!call->busy)
        return;
    curl_multi_remove_handle(multi, call->easy);
    curl_slist_free_all(call->headers);
    call->headers = NULL;
    call->busy = false;
    buf_free(&call->body);
}

const cJSON *kube_status(const struct kube_reply *reply)
{
    const cJSON *status = json_parse(reply->body, NULL);

    return text_equal(json_string(status, "kind"), "Status") ? status : NULL;
}

const char *kube_explain(const struct kube_reply *reply)
{
    const char *message = json_filled(kube_status(reply), "message");
    const size_t line = strcspn(reply->body.p, "\r\n");

    if (reply->failure)
        return reply->failure;
    if (!message)
        message = scratch_copy(reply->body.p, line < 200 ? line : 200);
    return scratch_printf("HTTP %ld: %s", reply->status, message);
}
