/* Stands between a pipeline and the API server, and misbehaves as told. It takes plain HTTP on
 * 127.0.0.1, adds its own credentials, and prints "FAULT METHOD URI" for each request. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <fnmatch.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>

#include "base/mem.h"
#include "client/client.h"
#include "stage/loop.h"

enum { MAX_RULES = 16, MAX_EXCHANGES = 256, UPSTREAM_TIMEOUT_MS = 120000 };

struct rule {
    char fault[16], pattern[200];
    unsigned every, matches;
};

struct exchange {
    struct client_call call;
    struct evhttp_request *request; /* NULL if this one is free */
    char fault[16];
    bool streaming;
};

static int64_t port;
static struct rule rules[MAX_RULES];
static size_t rule_count;
static struct exchange exchanges[MAX_EXCHANGES];

static const struct opt options[] = { { "listen", "PORT", "the port to serve", "8001",
                                        .number = &port, .min = 1, .max = 65535 },
                                      { 0 } };

static const struct program program = {
    .name = "fault-proxy",
    .usage = "[OPTION]...",
    .about = "POST /cut breaks every open watch. POST /rules replaces the rules, one a line:\n"
             "FAULT N GLOB strikes every Nth request whose \"METHOD URI\" matches. The faults:\n\n"
             "  hold    keep the request until the rules change\n"
             "  lose    pass it on, and hang up without a reply\n"
             "  halve   pass it on, and return half of the reply as if it were whole\n"
             "  NUMBER  answer with this status and a line of text; 429 has Retry-After: 1",
    .example = "curl --data-binary '503 2 PUT *' http://127.0.0.1:8001/rules",
    .groups = (const struct opt_group[]){ { "Options", options },
                                          { "The cluster", client_options },
                                          { 0 } },
};

static const char *method_of(const struct evhttp_request *request)
{
    switch (evhttp_request_get_command(request)) {
    case EVHTTP_REQ_POST:
        return "POST";
    case EVHTTP_REQ_PUT:
        return "PUT";
    case EVHTTP_REQ_PATCH:
        return "PATCH";
    case EVHTTP_REQ_DELETE:
        return "DELETE";
    default:
        return "GET";
    }
}

static char *body_of(struct evhttp_request *request)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(request);

    return scratch_copy((const char *)evbuffer_pullup(body, -1), evbuffer_get_length(body));
}

static bool suffers(const struct exchange *exchange, const char *fault)
{
    return strcmp(exchange->fault, fault) == 0;
}

static void hang_up(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);

    if (connection)
        shutdown(bufferevent_getfd(evhttp_connection_get_bufferevent(connection)), SHUT_RDWR);
}

static void answer(struct exchange *exchange, int status, struct span body)
{
    struct evhttp_request *request = exchange->request;

    exchange->request = NULL;
    if (exchange->streaming) {
        evhttp_send_reply_end(request);
        return;
    }
    if (status == 429)
        evhttp_add_header(evhttp_request_get_output_headers(request), "Retry-After", "1");
    evbuffer_add(evhttp_request_get_output_buffer(request), body.p, body.len);
    evhttp_send_reply(request, status, "-", NULL);
}

static void reply_came(struct client_call *call, const struct client_reply *reply)
{
    struct exchange *exchange = OWNER_OF(call, struct exchange, call);
    struct span body = reply->body;

    if (reply->status == 0 || suffers(exchange, "lose"))
        hang_up(exchange->request);
    if (suffers(exchange, "halve"))
        body.len /= 2;
    answer(exchange, reply->status ? (int)reply->status : 502, body);
}

static bool events_came(struct client_call *call, struct span bytes)
{
    struct exchange *exchange = OWNER_OF(call, struct exchange, call);
    struct evbuffer *chunk;

    if (!evhttp_request_get_connection(exchange->request))
        return false;
    if (!exchange->streaming)
        evhttp_send_reply_start(exchange->request, 200, "OK");
    exchange->streaming = true;
    chunk = evbuffer_new();
    evbuffer_add(chunk, bytes.p, suffers(exchange, "halve") ? bytes.len / 2 : bytes.len);
    evhttp_send_reply_chunk(exchange->request, chunk);
    evbuffer_free(chunk);
    return true;
}

static void forward(struct exchange *exchange)
{
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(exchange->request);
    const char *accept = evhttp_find_header(headers, "Accept");
    const char *uri = evhttp_request_get_uri(exchange->request);
    const char *body = body_of(exchange->request);

    exchange->call.done = reply_came;
    exchange->call.data = strstr(uri, "watch=true") ? events_came : NULL;
    client_send(&exchange->call, &(struct client_request){
                                     .method = method_of(exchange->request),
                                     .path = uri,
                                     .body = span_of(*body ? body : NULL),
                                     .content_type = evhttp_find_header(headers, "Content-Type"),
                                     .metadata_only = accept && strstr(accept, "PartialObject"),
                                     .timeout_ms = UPSTREAM_TIMEOUT_MS,
                                 });
}

static const char *fault_for(const char *title)
{
    for (struct rule *rule = rules; rule < rules + rule_count; rule++)
        if (fnmatch(rule->pattern, title, 0) == 0 && ++rule->matches % rule->every == 0)
            return rule->fault;
    return "pass";
}

static void judge(struct exchange *exchange)
{
    const char *title = scratch_printf("%s %s", method_of(exchange->request),
                                       evhttp_request_get_uri(exchange->request));
    const char *fault = fault_for(title);
    const int status = (int)strtol(fault, NULL, 10);

    snprintf(exchange->fault, sizeof exchange->fault, "%s", fault);
    printf("%s %s\n", fault, title);
    if (status)
        answer(exchange, status, span_of("injected fault\n"));
    else if (!suffers(exchange, "hold"))
        forward(exchange);
}

static void read_rules(char *text)
{
    rule_count = 0;
    for (char *line; (line = strsep(&text, "\n")) && *line; rule_count++) {
        const char *fault = strsep(&line, " ");
        const unsigned every = line ? (unsigned)strtoul(line, &line, 10) : 0;

        if (rule_count == MAX_RULES || every == 0 || *line != ' ')
            diag_die(EXIT_CONFIG, "rule %zu is not FAULT N GLOB, or one too many", rule_count + 1);
        rules[rule_count] = (struct rule){ .every = every };
        snprintf(rules[rule_count].fault, sizeof rules->fault, "%s", fault);
        snprintf(rules[rule_count].pattern, sizeof rules->pattern, "%s", line + 1);
    }
}

static void change_rules(struct evhttp_request *request, void *context)
{
    (void)context;
    read_rules(body_of(request));
    for (struct exchange *exchange = exchanges; exchange < exchanges + MAX_EXCHANGES; exchange++)
        if (exchange->request && suffers(exchange, "hold"))
            judge(exchange);
    evhttp_send_reply(request, 204, "Done", NULL);
}

static void cut_watches(struct evhttp_request *request, void *context)
{
    (void)context;
    for (struct exchange *exchange = exchanges; exchange < exchanges + MAX_EXCHANGES; exchange++) {
        if (!exchange->call.busy || !exchange->call.data)
            continue;
        client_cancel(&exchange->call);
        hang_up(exchange->request);
        answer(exchange, 502, span_of(""));
    }
    evhttp_send_reply(request, 204, "Done", NULL);
}

static void request_came(struct evhttp_request *request, void *context)
{
    struct exchange *exchange = exchanges;

    (void)context;
    while (exchange->request)
        if (++exchange == exchanges + MAX_EXCHANGES)
            diag_die(EXIT_TEMPORARY, "more than %d requests at once", MAX_EXCHANGES);
    exchange->request = request;
    exchange->streaming = false;
    judge(exchange);
}

static void serve(void)
{
    struct evhttp *http = evhttp_new(loop_base());
    struct evhttp_bound_socket *bound =
        evhttp_bind_socket_with_handle(http, "127.0.0.1", (uint16_t)port);

    if (!bound)
        diag_die(EXIT_TEMPORARY, "cannot listen on port %d", (int)port);
    setsockopt(evhttp_bound_socket_get_fd(bound), IPPROTO_TCP, TCP_NODELAY, &(int){ 1 },
               sizeof(int));
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_POST | EVHTTP_REQ_PUT |
                                         EVHTTP_REQ_PATCH | EVHTTP_REQ_DELETE);
    evhttp_set_cb(http, "/rules", change_rules, NULL);
    evhttp_set_cb(http, "/cut", cut_watches, NULL);
    evhttp_set_gencb(http, request_came, NULL);
}

int main(int argc, char **argv)
{
    opts_parse(&program, argc, argv);
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);
    client_init();
    serve();
    for (const struct scratch_mark mark = scratch_mark();; scratch_release(mark))
        if (event_base_loop(loop_base(), EVLOOP_ONCE) == -1)
            return EXIT_TEMPORARY;
}
