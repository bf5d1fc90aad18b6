#include "client/server_url.h"

#include <curl/curl.h>
#include <strings.h>

#include "base/ip.h"
#include "base/mem.h"

/* Texts are in scratch, and NULL if absent. An IPv6 host has its brackets. */
struct url_parts {
    const char *scheme, *user, *host, *port, *path, *query;
};

static const char *part_of(CURLU *url, CURLUPart which)
{
    char *part = NULL;
    const char *copy;

    if (curl_url_get(url, which, &part, CURLU_DEFAULT_PORT) != CURLUE_OK)
        return NULL;
    copy = scratch_printf("%s", part);
    curl_free(part);
    return copy;
}

static bool split_url(const char *text, struct url_parts *parts)
{
    CURLU *url = curl_url();

    if (!url)
        mem_exhausted();
    *parts = (struct url_parts){ 0 };
    if (curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK)
        *parts =
            (struct url_parts){ part_of(url, CURLUPART_SCHEME), part_of(url, CURLUPART_USER),
                                part_of(url, CURLUPART_HOST),   part_of(url, CURLUPART_PORT),
                                part_of(url, CURLUPART_PATH),   part_of(url, CURLUPART_QUERY) };
    curl_url_cleanup(url);
    return parts->scheme && parts->host && parts->path;
}

static const char *without_brackets(const char *host)
{
    return *host == '[' ? scratch_copy(host + 1, strcspn(host + 1, "]")) : host;
}

/* The text is an address, with or without /BITS. */
static bool in_range(const char *host, const char *text)
{
    struct ip_range range;
    struct ip address;

    return ip_parse(host, &address) && ip_range_parse(text, &range) &&
           ip_range_covers(&range, &address);
}

/* "example.com" covers itself and what is under it; ".example.com" only what is under it. */
static bool in_domain(const char *host, const char *domain)
{
    const size_t host_len = strlen(host), len = strlen(domain);

    if (len == 0 || len > host_len || strcasecmp(host + host_len - len, domain) != 0)
        return false;
    return len == host_len || *domain == '.' || host[host_len - len - 1] == '.';
}

static bool item_covers(char *item, const char *host, const char *port)
{
    char *colon = strrchr(item, ':');

    if (strcmp(item, "*") == 0 || in_range(host, item))
        return true;
    if (colon && !strchr(colon, ']')) {
        if (strcmp(colon + 1, port) != 0)
            return false;
        *colon = '\0';
    }
    return in_range(host, without_brackets(item)) ||
           in_domain(host, item + (strncmp(item, "*.", 2) == 0));
}

bool proxy_is_bypassed(const char *no_proxy, const char *host, const char *port)
{
    char *rest = scratch_printf("localhost,127.0.0.0/8,::1,%s", no_proxy);

    for (char *item; (item = strsep(&rest, ", \t"));)
        if (item_covers(item, host, port))
            return true;
    return false;
}

static const char *variable(const char *name, const char *other_name)
{
    const char *value = getenv(name);

    if (!value || !*value)
        value = getenv(other_name);
    return value ? value : "";
}

static const char *proxy_from_environment(const struct url_parts *server, bool secure)
{
    const char *proxy =
        secure ? variable("HTTPS_PROXY", "https_proxy") : variable("HTTP_PROXY", "http_proxy");

    if (!*proxy || proxy_is_bypassed(variable("NO_PROXY", "no_proxy"),
                                     without_brackets(server->host), server->port))
        return "";
    return strstr(proxy, "://") ? proxy : scratch_printf("http://%s", proxy);
}

static bool plan_proxy(const char *proxy, struct server_url *url)
{
    struct url_parts parts;
    const char *rest = strstr(proxy, "://");

    if (!*proxy) {
        url->proxy = xstrdup("");
    } else if (!rest || !split_url(proxy, &parts)) {
        return false;
    } else if (text_equal(parts.scheme, "socks5") || text_equal(parts.scheme, "socks5h")) {
        url->proxy = xstrdup(scratch_printf("socks5h%s", rest)); /* the proxy resolves the name */
    } else if (text_equal(parts.scheme, "http") || text_equal(parts.scheme, "https")) {
        url->proxy = xstrdup(proxy);
        url->proxy_port = parts.port ? strtol(parts.port, NULL, 10) : 0;
    }
    return url->proxy != NULL;
}

static bool plan_base(const struct url_parts *server, const char *tls_name, struct server_url *url)
{
    const char *host = server->host;
    size_t path_len = strlen(server->path);

    while (path_len > 0 && server->path[path_len - 1] == '/')
        path_len--;
    if (tls_name && url->secure) {
        if (strpbrk(tls_name, "/?#@[] ") || !header_value_valid(tls_name))
            return false;
        host = strchr(tls_name, ':') ? scratch_printf("[%s]", tls_name) : tls_name;
        url->connect_to = xstrdup(scratch_printf("::%s:%s", server->host, server->port));
        url->host_header = xstrdup(scratch_printf("Host: %s:%s", server->host, server->port));
    }
    url->base = xstrdup(scratch_printf("%s://%s:%s%.*s", server->scheme, host, server->port,
                                       (int)path_len, server->path));
    return true;
}

bool server_url_plan(const struct kubeconfig *config, struct server_url *url, struct error *err)
{
    struct url_parts server;

    if (!split_url(config->server, &server) || !server.port ||
        (!text_equal(server.scheme, "https") && !text_equal(server.scheme, "http")))
        return error_set(err, "its server is not a URL such as https://HOST:PORT");
    if (server.user || server.query)
        return error_set(err, "a user name or a query in the server's URL is not supported");
    url->secure = text_equal(server.scheme, "https");
    if (!plan_base(&server, config->tls_server_name, url))
        return error_set(err, "its tls-server-name is not a host name");
    if (!plan_proxy(config->proxy_url ? config->proxy_url
                                      : proxy_from_environment(&server, url->secure),
                    url))
        return error_set(err, "%s is not an http, https or socks5 URL",
                         config->proxy_url ? "its proxy-url"
                         : url->secure     ? "HTTPS_PROXY"
                                           : "HTTP_PROXY");
    return true;
}
