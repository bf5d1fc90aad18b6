#include "why/url.h"

#include <ctype.h>
#include <strings.h>

#include "base/mem.h"
#include "check/target.h"

#define ALPHANUMERICS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool is_token(const char *text)
{
    return *text && !text[strspn(text, ALPHANUMERICS "!#$%&'*+-.^_`|~")];
}

/* Takes HOST or HOST:PORT, and leaves the port as it is if there is none. NULL if it is neither. */
static const char *parse_authority(const char *text, int32_t *port)
{
    const size_t len = *text == '[' && strchr(text, ']') ? strcspn(text, "]") + 1
                                                         : strspn(text, ALPHANUMERICS "-._");
    char *host = scratch_copy(text, len > 1 && text[len - 1] == '.' ? len - 1 : len);

    if (text[len])
        *port = text[len] == ':' ? port_parse(text + len + 1) : 0;
    for (char *p = host; *p; p++)
        *p = (char)tolower((unsigned char)*p);
    return len && *port ? host : NULL;
}

static const char *form_decoded(const char *text)
{
    char *decoded = scratch_printf("%s", text), *out = decoded;

    for (const char *p = text; *p; p++) {
        if (*p == '%' && isxdigit((unsigned char)p[1]) && isxdigit((unsigned char)p[2]) &&
            strncmp(p, "%00", 3) != 0) {
            *out++ = (char)strtol(scratch_copy(p + 1, 2), NULL, 16);
            p += 2;
        } else {
            *out++ = (char)(*p == '+' ? ' ' : *p);
        }
    }
    *out = '\0';
    return decoded;
}

static cJSON *parse_query(char *query)
{
    cJSON *parameters = cJSON_CreateObject();

    while (query) {
        char *value = strsep(&query, "&");
        const char *name = strsep(&value, "=");

        if (*name)
            cJSON_AddStringToObject(parameters, form_decoded(name),
                                    form_decoded(value ? value : ""));
    }
    return parameters;
}

bool url_parse(const char *url, struct http_request *request, struct error *err)
{
    const bool is_https = strncasecmp(url, "https://", strlen("https://")) == 0;
    const char *start, *authority;
    char *rest;

    if (!is_https && strncasecmp(url, "http://", strlen("http://")) != 0)
        return error_set(err, "a URL must begin with http:// or https://");
    start = strstr(url, "://") + strlen("://");
    authority = scratch_copy(start, strcspn(start, "/?#"));
    if (strchr(authority, '@'))
        return error_set(err, "leave the user and the password out of the URL");
    for (const char *p = url; *p; p++)
        if (*p == ' ' || iscntrl((unsigned char)*p))
            return error_set(err, "a URL cannot hold a space or a control character");
    *request = (struct http_request){ "GET", is_https, .port = is_https ? 443 : 80,
                                      .headers = cJSON_CreateObject() };
    request->host = request->server_name = parse_authority(authority, &request->port);
    if (!request->host)
        return error_set(err, "\"%s\" in the URL is not HOST or HOST:PORT", authority);
    start += strlen(authority);
    rest = scratch_copy(start, strcspn(start, "#"));
    request->path = strsep(&rest, "?");
    request->path = *request->path ? request->path : "/";
    request->parameters = parse_query(rest);
    return true;
}

bool url_set_method(struct http_request *request, const char *method, struct error *err)
{
    request->method = method;
    return is_token(method) || error_set(err, "\"%s\" is not an HTTP method", method);
}

/* No message repeats the value, which may be a credential. */
bool url_add_header(struct http_request *request, const char *line, struct error *err)
{
    char *value = scratch_printf("%s", line);
    const char *name = strsep(&value, ":");
    int32_t port = request->port;

    if (!value || !is_token(name) || strpbrk(value, "\r\n"))
        return error_set(err, "a header must have the form \"Name: value\"");
    value += strspn(value, " \t");
    for (size_t len = strlen(value); len > 0 && strchr(" \t", value[len - 1]); len--)
        value[len - 1] = '\0';
    cJSON_AddStringToObject(request->headers, name, value);
    if (strcasecmp(name, "Host") == 0)
        request->host = parse_authority(value, &port);
    return request->host || error_set(err, "the Host header is not HOST or HOST:PORT");
}
