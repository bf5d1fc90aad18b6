/* What the user asks, in the forms that kubectl users type. */
#ifndef WHY_QUESTION_H
#define WHY_QUESTION_H

#include "base/texts.h"
#include "why/model/model.h"
#include "why/url.h"

enum output_format { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_YAML, OUTPUT_PATHS };

/* The one Gateway or IngressClass through which a URL is followed. */
struct via {
    enum api_kind kind;    /* API_OTHER for all that have a rule for the host */
    const char *namespace; /* NULL if it was not given */
    const char *name;
};

/* What a client connects to: a host, or else a Service. */
struct connection {
    const char *host;                /* a DNS name or an address, as the client has it; or NULL */
    const char *namespace, *service; /* the namespace is NULL for the client's own */
    const char *port;                /* a number or a name; NULL for any */
    bool needs_tcp;                  /* the client is known to use TCP, as it does for a URL */
};

/* Texts are borrowed, or in scratch. With no name, the question is a scan of the namespace, or of
 * all namespaces if that is NULL too. */
struct question {
    enum api_kind kind; /* of the object at which the walk starts */
    const char *typed;
    const char *namespace, *name;
    const char *port;             /* a number or a name; NULL for any */
    const char *literal;          /* "svc" for svc/web, which may also mean a namespace named svc */
    bool namespace_is_assumed;    /* none was given, so a file may have the object in any */
    struct http_request *request; /* NULL unless the question is a URL */
    struct via via;
    struct connection *connection; /* NULL without --from; then kind and name are the client's */

    const char *at_text; /* as typed; NULL asks about the end of the input */
    int64_t at_ms;
    const char *diff;       /* the path of the manifests whose effect is asked for, or NULL */
    const char *since_text; /* the earlier instant to compare with, as typed; or NULL */
    bool prune;
    bool all, timeline, colour;
    enum output_format format;
    const char *kubectl; /* how a command in advice begins, so that it reaches the same cluster */
};

static inline bool question_is_scan(const struct question *question)
{
    return !question->name;
}

static inline bool question_compares(const struct question *question)
{
    return question->diff || question->since_text;
}

/* Fills in the members from kind to namespace_is_assumed. The namespace is that of -n, or NULL. */
bool question_parse(struct question *question, char *const *words, size_t count,
                    const char *namespace, struct error *err);

/* Parses a question with --from. The words name the destination, and client is the value of
 * --from. */
bool question_parse_connection(struct question *question, char *const *words, size_t count,
                               const char *client, const char *namespace, struct error *err);

const char *connection_title(const struct connection *connection); /* "db.shop:5432" */

/* Adds the values of -X, -H and --via to a question that has been parsed. */
bool question_refine_request(struct question *question, const char *method,
                             const struct texts *headers, const char *via, struct error *err);

/* Whether the object in question could be in this namespace. */
bool question_may_mean(const struct question *question, const char *namespace);

/* "; did you mean shop/web?", or "". */
const char *question_suggestion(const struct question *question, const struct model *model);

#endif
