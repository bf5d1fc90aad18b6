#include "why/question.h"

#include <ctype.h>

#include "base/typo.h"

#define LABEL_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

enum { MOST_TYPOS = 2, MOST_SUGGESTIONS = 3 };

enum parse_result { PARSE_OTHER_FORM, PARSE_DONE, PARSE_FAILED };

/* Cuts ":PORT" off the end. */
static char *take_port(struct question *question, const char *word)
{
    char *rest = scratch_printf("%s", word), *name = strsep(&rest, ":");

    question->port = rest;
    return name;
}

/* A Service may also be named as in DNS: web, web.shop, or web.shop.svc and any domain. */
static enum parse_result take_name(struct question *question, const char *word)
{
    char *rest = take_port(question, word);

    question->name = question->kind == API_SERVICE ? strsep(&rest, ".") : strsep(&rest, "");
    if (rest) {
        question->namespace = strsep(&rest, ".");
        question->literal = NULL;
    }
    return !rest || span_starts_with(span_of(rest), "svc") ? PARSE_DONE : PARSE_FAILED;
}

/* service web */
static enum parse_result parse_two_words(struct question *question, char *const *words,
                                         size_t count)
{
    if (count != 2)
        return PARSE_OTHER_FORM;
    question->kind = api_kind_by_word(words[0]);
    return question->kind == API_OTHER ? PARSE_FAILED : take_name(question, words[1]);
}

/* svc/web */
static enum parse_result parse_kind_and_name(struct question *question, char *const *words,
                                             size_t count)
{
    char *rest = scratch_printf("%s", words[0]);
    const char *prefix = strsep(&rest, "/");

    if (count != 1 || !rest || api_kind_by_word(prefix) == API_OTHER)
        return PARSE_OTHER_FORM;
    question->kind = api_kind_by_word(prefix);
    question->literal = prefix;
    return take_name(question, rest);
}

/* shop/web, or web alone */
static enum parse_result parse_service(struct question *question, char *const *words, size_t count)
{
    char *rest = scratch_printf("%s", words[0]);
    const char *first = strsep(&rest, "/");

    if (count != 1)
        return PARSE_OTHER_FORM;
    question->kind = API_SERVICE;
    if (!rest)
        return take_name(question, first);
    question->namespace = first;
    question->name = take_port(question, rest);
    return strchr(question->name, '.') ? PARSE_FAILED : PARSE_DONE;
}

/* The forms of a name, in the order in which they are tried. */
static enum parse_result (*const forms[])(struct question *, char *const *, size_t) = {
    parse_two_words,
    parse_kind_and_name,
    parse_service,
};

static bool is_label(const char *text)
{
    return *text && !text[strspn(text, LABEL_LETTERS)];
}

/* The port is a name or a number, or NULL if the word has no colon. */
static bool check_port(const char *port, const char *word, struct error *err)
{
    if (port && !is_label(port))
        return error_set(err, "\"%s\" has no port after its colon", word);
    return !port || port[strspn(port, "0123456789")] || port_parse(port) ||
           error_set(err, "the port in \"%s\" is not from 1 to 65535", word);
}

static bool parse_url(struct question *question, struct error *err)
{
    question->kind = API_URL;
    question->name = question->typed;
    question->namespace_is_assumed = !question->namespace;
    if (!question->namespace)
        question->namespace = "default";
    question->request = scratch_alloc(sizeof *question->request);
    return url_parse(question->typed, question->request, err);
}

static bool parse_via(struct via *via, const char *text, struct error *err)
{
    char *rest = scratch_printf("%s", text);

    via->kind = api_kind_by_word(strsep(&rest, "/"));
    if (via->kind == API_GATEWAY && rest && strchr(rest, '/'))
        via->namespace = strsep(&rest, "/");
    via->name = rest;
    if ((via->kind == API_GATEWAY || via->kind == API_INGRESS_CLASS) && rest && *rest &&
        !strchr(rest, '/') && (!via->namespace || is_label(via->namespace)))
        return true;
    return error_set(err,
                     "--via: \"%s\" is not gateway/NAME, gateway/NAMESPACE/NAME or "
                     "ingressclass/NAME",
                     text);
}

bool question_refine_request(struct question *question, const char *method,
                             const struct texts *headers, const char *via, struct error *err)
{
    if (!question->request)
        return (!method && !headers->count && !via) ||
               error_set(err, "-X, -H and --via need a URL%s",
                         question->connection ? " without --from" : "");
    for (size_t i = 0; i < headers->count; i++)
        if (!url_add_header(question->request, headers->items[i], err))
            return false;
    return (!method || url_set_method(question->request, method, err)) &&
           (!via || parse_via(&question->via, via, err));
}

bool question_parse(struct question *question, char *const *words, size_t count,
                    const char *namespace, struct error *err)
{
    enum parse_result result = PARSE_OTHER_FORM;

    question->namespace = namespace;
    if (namespace && !is_label(namespace))
        return error_set(err, "\"%s\" cannot be the name of a namespace", namespace);
    if (count == 0)
        return true;
    question->typed = count == 1 ? words[0] : scratch_printf("%s %s", words[0], words[1]);
    if (count == 1 && strstr(words[0], "://"))
        return parse_url(question, err);
    for (size_t i = 0; i < COUNT_OF(forms) && result == PARSE_OTHER_FORM; i++)
        result = forms[i](question, words, count);
    question->namespace_is_assumed = !question->namespace;
    if (!question->namespace)
        question->namespace = "default";
    if (result != PARSE_DONE || !is_label(question->namespace) || !*question->name ||
        (api_kinds[question->kind].resource && strchr(question->name, '/')))
        return error_set(err, "\"%s\" is not NAMESPACE/SERVICE", question->typed);
    return check_port(question->port, question->typed, err);
}

/* db.shop:5432, 192.0.2.1:80 or [2001:db8::1]:80 */
static bool parse_host(struct connection *connection, const char *word, struct error *err)
{
    char *rest = scratch_printf("%s", word + (*word == '['));
    char *host = strsep(&rest, *word == '[' ? "]" : ":");
    struct ip address;

    for (char *p = host; *p; p++)
        *p = (char)tolower((unsigned char)*p);
    connection->host = host;
    connection->port = *word != '[' ? rest : rest && *rest ? rest + (*rest == ':') : NULL;
    if (!ip_parse(host, &address) &&
        (!*host || *host == '.' || strstr(host, "..") || host[strspn(host, LABEL_LETTERS "._")]))
        return error_set(err, "\"%s\" is not HOST or HOST:PORT", word);
    return check_port(connection->port, word, err);
}

static const char *without_brackets(const char *host)
{
    return *host == '[' ? scratch_copy(host + 1, strcspn(host + 1, "]")) : host;
}

/* Of a URL, only the host, the port and its use of TCP matter to a connection. */
static bool parse_destination(struct connection *connection, char *const *words, size_t count,
                              struct error *err)
{
    struct question named = { 0 };

    if (count == 1 && !strchr(words[0], '/'))
        return parse_host(connection, words[0], err);
    if (!question_parse(&named, words, count, NULL, err))
        return false;
    if (named.request)
        *connection = (struct connection){ without_brackets(named.request->server_name),
                                           .port = scratch_printf("%d", named.request->port),
                                           .needs_tcp = true };
    else if (named.kind == API_SERVICE || named.literal)
        *connection = (struct connection){ NULL,
                                           named.kind != API_SERVICE    ? named.literal
                                           : named.namespace_is_assumed ? NULL
                                                                        : named.namespace,
                                           named.name, named.port };
    else
        return error_set(err, "--from needs a host or a Service to connect to");
    return true;
}

bool question_parse_connection(struct question *question, char *const *words, size_t count,
                               const char *client, const char *namespace, struct error *err)
{
    char *word = scratch_printf("%s", client);

    question->connection = scratch_array(1, sizeof *question->connection);
    if (!parse_destination(question->connection, words, count, err) ||
        !question_parse(question, NULL, 0, namespace, err))
        return false;
    if (!question_parse(question, &word, 1, namespace, err) || question->port ||
        !(question->kind == API_POD || api_kinds[question->kind].is_workload))
        return error_set(err, "--from: \"%s\" is not a pod or a workload, such as deploy/web",
                         client);
    question->literal = NULL;
    return true;
}

const char *connection_title(const struct connection *c)
{
    const char *name = !c->host ? table_key(c->namespace ? c->namespace : "svc", c->service)
                       : strchr(c->host, ':') ? scratch_printf("[%s]", c->host)
                                              : c->host;

    return c->port ? scratch_printf("%s:%s", name, c->port) : name;
}

bool question_may_mean(const struct question *question, const char *namespace)
{
    return !question->namespace || question->namespace_is_assumed ||
           text_equal(namespace, question->namespace) || text_equal(namespace, question->literal);
}

static size_t distance_to(const struct question *question, const struct item *item)
{
    const size_t typos = edit_distance(question->name, item->name);

    if (typos > 0 && *item->namespace && !question_may_mean(question, item->namespace))
        return SIZE_MAX;
    if (typos <= MOST_TYPOS && typos < strlen(question->name))
        return typos;
    return strstr(item->name, question->name) || strstr(question->name, item->name) ? MOST_TYPOS + 1
                                                                                    : SIZE_MAX;
}

static const char *name_to_type(const struct item *item)
{
    if (item->kind == API_SERVICE)
        return table_key(item->namespace, item->name);
    return *item->namespace ? scratch_printf("%s in %s", item->name, item->namespace) : item->name;
}

const char *question_suggestion(const struct question *question, const struct model *model)
{
    const char *nearest = NULL;
    size_t least = MOST_TYPOS + 2, count = 0;

    for (const struct item_link *l = model_list(model, question->kind, NULL); l; l = l->next) {
        const size_t distance = distance_to(question, l->item);

        if (distance < least) {
            least = distance;
            count = 1;
            nearest = name_to_type(l->item);
        } else if (nearest && distance == least && count++ < MOST_SUGGESTIONS) {
            nearest = scratch_printf("%s or %s", nearest, name_to_type(l->item));
        }
    }
    return nearest ? scratch_printf("; did you mean %s?", nearest) : "";
}
