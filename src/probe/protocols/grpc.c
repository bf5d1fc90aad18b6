/* The grpc check: one call of grpc.health.v1.Health/Check. */
#include <nghttp2/nghttp2.h>
#include <strings.h>

#include "base/mem.h"
#include "base/version.h"
#include "probe/protocols/http.h"

enum {
    PREFIX_BYTES = 5, /* before each message: a compression flag and the length */
    SERVICE_TAG = 0x0A,
    STATUS_TAG = 0x08,
    SERVING = 1,
    GRPC_NOT_FOUND = 5,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_UNAUTHENTICATED = 16,
    NO_STATUS = -1,
};

struct grpc_call {
    struct exchange exchange;
    nghttp2_session *session;
    struct buf request;
    uint8_t reply[PREFIX_BYTES + 2]; /* the status is the first field, and nothing else matters */
    size_t reply_len, total;
    int http_status, grpc_status;
    bool closed;
};

static ssize_t read_request(nghttp2_session *session, int32_t stream, uint8_t *to, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context)
{
    struct buf *request = &((struct grpc_call *)context)->request;
    const size_t len = request->len < room ? request->len : room;

    (void)session, (void)stream, (void)source;
    memcpy(to, request->p, len);
    buf_shift(request, len);
    if (request->len == 0)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)len;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *context)
{
    struct grpc_call *call = context;
    const struct span key = { (const char *)name, name_len };
    const char *text = (const char *)value; /* nghttp2 ends it with a NUL */
    const bool is_number =
        value_len > 0 && value_len <= 3 && strspn(text, "0123456789") == value_len;

    (void)session, (void)frame, (void)flags;
    if (is_number && span_is(key, ":status"))
        call->http_status = (int)strtol(text, NULL, 10);
    else if (is_number && span_is(key, "grpc-status"))
        call->grpc_status = (int)strtol(text, NULL, 10);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data,
                   size_t len, void *context)
{
    struct grpc_call *call = context;

    (void)session, (void)flags, (void)stream;
    for (size_t i = 0; i < len && call->reply_len < sizeof call->reply; i++)
        call->reply[call->reply_len++] = data[i];
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context)
{
    (void)session, (void)stream, (void)code;
    ((struct grpc_call *)context)->closed = true;
    return 0;
}

static void open_session(struct grpc_call *call)
{
    const nghttp2_settings_entry no_push = { NGHTTP2_SETTINGS_ENABLE_PUSH, 0 };
    nghttp2_session_callbacks *callbacks;

    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        mem_exhausted();
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    if (nghttp2_session_client_new(&call->session, callbacks, call) != 0 ||
        nghttp2_submit_settings(call->session, NGHTTP2_FLAG_NONE, &no_push, 1) != 0)
        mem_exhausted();
    nghttp2_session_callbacks_del(callbacks);
}

/* A setting is short enough for its length to fit in two bytes of a varint. */
static void add_message(struct buf *out, const char *service)
{
    const size_t len = service ? strlen(service) : 0, size = len ? len + 2 + (len > 0x7F) : 0;

    buf_append(out, (const char[PREFIX_BYTES]){ [3] = (char)(size >> 8), (char)size },
               PREFIX_BYTES);
    if (len == 0)
        return;
    buf_add_char(out, SERVICE_TAG);
    if (len > 0x7F)
        buf_add_char(out, (char)(len | 0x80));
    buf_add_char(out, (char)(len > 0x7F ? len >> 7 : len));
    buf_add(out, service);
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0 };
}

static bool drain(struct grpc_call *call, struct buf *out)
{
    const uint8_t *bytes;
    ssize_t len;

    while ((len = nghttp2_session_mem_send(call->session, &bytes)) > 0)
        buf_append(out, (const char *)bytes, (size_t)len);
    return len == 0;
}

/* In scratch. nghttp2 puts the names in lower case. */
static const nghttp2_nv *request_headers(const struct exchange *exchange, const char *authority,
                                         size_t *count)
{
    const struct profile *profile = exchange->profile;
    const char *host = profile_header(profile, "Host"),
               *agent = profile_header(profile, "User-Agent");
    const nghttp2_nv own[] = {
        header(":method", "POST"),
        header(":scheme", exchange->is_encrypted ? "https" : "http"),
        header(":authority", host ? host : authority),
        header(":path", "/grpc.health.v1.Health/Check"),
        header("content-type", "application/grpc"),
        header("te", "trailers"),
        header("user-agent", agent ? agent : "endpipe/" ENDPIPE_VERSION),
    };
    const size_t extra = profile ? profile->header_names.count : 0;
    nghttp2_nv *all = scratch_array(COUNT_OF(own) + extra, sizeof *all);

    memcpy(all, own, sizeof own);
    *count = COUNT_OF(own);
    for (size_t i = 0; i < extra; i++) {
        const char *name = profile->header_names.items[i], *value = profile->header_values.items[i];

        if (value != host && value != agent && strcasecmp(name, "Content-Type") != 0)
            all[(*count)++] = header(name, value);
    }
    return all;
}

static void begin(struct exchange *exchange, const char *authority)
{
    struct grpc_call *call = OWNER_OF(exchange, struct grpc_call, exchange);
    size_t count;
    const nghttp2_nv *headers = request_headers(exchange, authority, &count);

    call->grpc_status = NO_STATUS;
    add_message(&call->request, exchange->check->service);
    open_session(call);
    if (nghttp2_submit_request(call->session, NULL, headers, count,
                               &(nghttp2_data_provider){ .read_callback = read_request },
                               NULL) < 0 ||
        !drain(call, &exchange->out))
        mem_exhausted();
}

static void judge(const struct grpc_call *call, struct result *result)
{
    const uint8_t *message = call->reply + PREFIX_BYTES;

    if (call->http_status && call->http_status != 200) {
        result->reason = http_unwanted_status(&call->exchange, call->http_status);
        result->status = call->http_status;
    } else if ((call->grpc_status == GRPC_UNAUTHENTICATED ||
                call->grpc_status == GRPC_PERMISSION_DENIED) &&
               profile_has_http_credentials(call->exchange.profile)) {
        result->reason = REASON_AUTH;
        result->status = call->grpc_status;
    } else if (call->grpc_status > 0) {
        result->reason = REASON_NOT_SERVING;
        result->status = call->grpc_status;
        if (call->grpc_status == GRPC_NOT_FOUND)
            result->note = "the server does not know the service in check-service";
        else if (call->grpc_status == GRPC_UNIMPLEMENTED)
            result->note = "the server has no health service";
    } else if (call->grpc_status == NO_STATUS || call->reply_len < PREFIX_BYTES || call->reply[0]) {
        result->reason = REASON_BAD_REPLY;
    } else {
        result->reason =
            message[0] == STATUS_TAG && message[1] == SERVING ? REASON_OK : REASON_NOT_SERVING;
    }
}

static enum progress receive(struct exchange *exchange, struct span bytes)
{
    struct grpc_call *call = OWNER_OF(exchange, struct grpc_call, exchange);
    bool ok;

    call->total += bytes.len;
    if (call->total > MAX_KEPT_BYTES) {
        exchange->result.reason = REASON_TOO_LARGE;
        return PROGRESS_DONE;
    }
    ok = nghttp2_session_mem_recv(call->session, (const uint8_t *)bytes.p, bytes.len) >= 0 &&
         (call->closed || drain(call, &exchange->out));
    if (call->closed)
        judge(call, &exchange->result);
    else if (ok && nghttp2_session_want_read(call->session))
        return PROGRESS_MORE;
    else
        exchange->result = (struct result){ .reason = REASON_BAD_REPLY, .note = "not HTTP/2" };
    return PROGRESS_DONE;
}

static void release(struct exchange *exchange)
{
    struct grpc_call *call = OWNER_OF(exchange, struct grpc_call, exchange);

    nghttp2_session_del(call->session);
    buf_free(&call->request);
}

const struct protocol grpc_protocol = {
    .size = sizeof(struct grpc_call),
    .alpn = "h2",
    .begin = begin,
    .receive = receive,
    .release = release,
};
