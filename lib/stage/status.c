#include "stage/status.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

#include "base/mem.h"
#include "stage/loop.h"

enum { MAX_READY_FD = 1023, CLIENT_TIMEOUT_S = 10, MAX_HEADER_BYTES = 16 << 10, REST_MS = 1000 };

static const char *address;
static int64_t ready_fd;
static bool inherited[MAX_READY_FD + 1];
static const struct status_source *source;
static struct evconnlistener *listener;
static struct evhttp *server;
static struct timer rest;

const struct opt status_options[] = {
    { "metrics-address", "HOST:PORT", "serve /metrics, /healthz and /readyz there",
      .text = &address },
    { "ready-fd", "N", "write a newline to this descriptor after the first sync",
      .number = &ready_fd, .min = 3, .max = MAX_READY_FD },
    { 0 }
};

void status_note_descriptors(void)
{
    for (int fd = 3; fd <= MAX_READY_FD; fd++) {
        const int flags = fcntl(fd, F_GETFL);

        inherited[fd] = flags != -1 && (flags & O_ACCMODE) != O_RDONLY;
    }
}

static void respond(struct evhttp_request *request, int code, const char *phrase, struct span body)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), body.p, body.len);
    evhttp_send_reply(request, code, phrase, NULL);
}

static void respond_to_check(struct evhttp_request *request, const char *problem)
{
    if (problem)
        respond(request, HTTP_SERVUNAVAIL, "Service Unavailable",
                span_of(scratch_printf("%s\n", problem)));
    else
        respond(request, HTTP_OK, "OK", span_of("ok\n"));
}

static void serve(struct evhttp_request *request, void *context)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const struct scratch_mark mark = scratch_mark();
    struct buf page = { 0 };

    (void)context;
    if (text_equal(path, "/metrics")) {
        source->put_metrics(&page);
        respond(request, HTTP_OK, "OK", buf_span(&page));
    } else if (text_equal(path, "/healthz")) {
        respond_to_check(request, source->why_unhealthy());
    } else if (text_equal(path, "/readyz")) {
        respond_to_check(request, source->why_unready());
    } else {
        respond(request, HTTP_NOTFOUND, "Not Found",
                span_of("try /metrics, /healthz or /readyz\n"));
    }
    buf_free(&page);
    scratch_release(mark);
}

/* Pauses the listener. If the process is out of descriptors, the socket would otherwise stay
 * readable, and the loop would spin. */
static void accept_failed(struct evconnlistener *failed, void *context)
{
    (void)context;
    diag_warn("accept on %s: %s", address, strerror(errno));
    evconnlistener_disable(failed);
    timer_start(&rest, REST_MS);
}

static void rested(struct timer *timer)
{
    (void)timer;
    evconnlistener_enable(listener);
}

/* The host comes back without brackets, and as NULL for every address. */
static bool split_address(const char **host, const char **port)
{
    const char *colon = strrchr(address, ':');
    const size_t len = colon ? (size_t)(colon - address) : 0;
    const bool bracketed = len > 2 && address[0] == '[' && address[len - 1] == ']';
    long number;

    if (!colon || (!bracketed && memchr(address, ':', len)))
        return false;
    *host = bracketed ? scratch_copy(address + 1, len - 2)
            : len     ? scratch_copy(address, len)
                      : NULL;
    *port = colon + 1;
    number = strtol(*port, NULL, 10);
    return strspn(*port, "0123456789") == strlen(*port) && number >= 1 && number <= 65535;
}

/* -1 with errno set on failure. "::" takes IPv4 too. */
static int listen_on(const struct addrinfo *place)
{
    const int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int saved;

    if (fd == -1)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (place->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
    if (bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, 128) == 0)
        return fd;
    saved = errno;
    close(fd);
    errno = saved;
    return -1;
}

static int listen_at(const char *host, const char *port)
{
    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    struct addrinfo *places;
    const int problem = getaddrinfo(host, port, &hints, &places);
    int fd = -1, saved = 0;

    if (problem)
        diag_die(problem == EAI_AGAIN ? EXIT_TEMPORARY : EXIT_CONFIG, "--metrics-address: %s: %s",
                 host, gai_strerror(problem));
    for (const struct addrinfo *p = places; p && fd == -1 && saved != EADDRINUSE; p = p->ai_next) {
        fd = listen_on(p);
        saved = errno;
    }
    freeaddrinfo(places);
    errno = saved;
    return fd;
}

static int open_socket(void)
{
    const char *host, *port;
    int fd;

    if (!split_address(&host, &port))
        diag_die(EXIT_CONFIG,
                 "--metrics-address: \"%s\" is not HOST:PORT, such as 127.0.0.1:9090, [::1]:9090 "
                 "or :9090",
                 address);
    fd = listen_at(host ? host : "::", port);
    if (fd == -1 && !host && errno != EADDRINUSE)
        fd = listen_at("0.0.0.0", port);
    if (fd == -1)
        diag_die(errno == EADDRINUSE ? EXIT_TEMPORARY : EXIT_CONFIG, "listen on %s: %s", address,
                 strerror(errno));
    return fd;
}

static void start_server(void)
{
    listener = evconnlistener_new(loop_base(), NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, open_socket());
    server = evhttp_new(loop_base());
    if (!listener || !server || !evhttp_bind_listener(server, listener))
        mem_exhausted();
    timer_init(&rest, rested);
    evconnlistener_set_error_cb(listener, accept_failed);
    evhttp_set_allowed_methods(server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(server, 0);
    evhttp_set_timeout(server, CLIENT_TIMEOUT_S);
    evhttp_set_gencb(server, serve, NULL);
}

void status_start(const struct status_source *given)
{
    source = given;
    if (ready_fd && !inherited[ready_fd])
        diag_die(EXIT_CONFIG, "--ready-fd: descriptor %d is not open for writing", (int)ready_fd);
    if (ready_fd)
        fcntl((int)ready_fd, F_SETFD, FD_CLOEXEC);
    if (address && *address)
        start_server();
}

void status_turn(void)
{
    if (!ready_fd || source->why_unready())
        return;
    if (write((int)ready_fd, "\n", 1) != 1)
        diag_warn("write to --ready-fd: %s", strerror(errno));
    close((int)ready_fd);
    ready_fd = 0;
}
