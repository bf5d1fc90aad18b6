/* An HTTP request, as a question gives it: a URL, with the method and headers that curl would take.
 * Texts are borrowed, or in scratch. */
#ifndef WHY_URL_H
#define WHY_URL_H

#include "json/json.h"

struct http_request {
    const char *method;
    bool is_https;
    const char *server_name; /* the URL's host, which TLS announces */
    const char *host; /* the same, unless there is a Host header. Both are in small letters */
    int32_t port;
    const char *path;
    cJSON *headers, *parameters; /* objects of texts, in which a name may repeat */
};

bool url_parse(const char *url, struct http_request *request, struct error *err);
bool url_set_method(struct http_request *request, const char *method, struct error *err);

/* Takes "Name: value". */
bool url_add_header(struct http_request *request, const char *line, struct error *err);

#endif
