#include "why/compare/samples.h"

#include "why/path/attachment.h"
#include "why/path/command.h"
#include "why/path/ingress.h"
#include "why/path/route_rules.h"
#include "json/filter.h"

static const char *origin_of(bool is_https, const char *pattern, int64_t port)
{
    const char *host = !*pattern         ? "any.invalid"
                       : *pattern == '*' ? scratch_printf("any%s", pattern + 1)
                                         : pattern;

    return scratch_printf("http%s://%s%s", is_https ? "s" : "", host,
                          port == (is_https ? 443 : 80) ? "" : scratch_printf(":%d", (int)port));
}

/* The request for a prefix asks for a path below it, which an exact match would not take. */
static const char *below(const char *prefix)
{
    return scratch_printf("%.*s/*", (int)path_length(prefix), prefix);
}

static bool has_only_exact_values(const cJSON *pairs)
{
    const cJSON *pair;

    cJSON_ArrayForEach(pair, pairs)
        if (strcmp(text_or(pair, "type", "Exact"), "Exact") != 0 ||
            strcmp(json_text(pair, "value"), MASKED_VALUE) == 0)
            return false;
    return true;
}

static const char *query_of(const cJSON *match)
{
    const cJSON *parameters = json_array(match, "queryParams"), *parameter;
    struct buf query = { 0 };

    buf_add(&query, "");
    cJSON_ArrayForEach(parameter, parameters) {
        buf_add_char(&query, query.len ? '&' : '?');
        buf_add_url(&query, json_text(parameter, "name"));
        buf_add_char(&query, '=');
        buf_add_url(&query, json_text(parameter, "value"));
    }
    return buf_to_scratch(&query);
}

static bool add_header(struct sample_request *sample, const char *name, const char *value)
{
    const char *line = scratch_printf("%s: %s", name, value);
    struct error err;

    sample->title = scratch_printf("%s -H %s", sample->title, shell_quoted(line));
    return url_add_header(&sample->request, line, &err);
}

/* The match is NULL for an Ingress. The path is NULL if it is a pattern. */
static void add_sample(struct sample_requests *samples, const char *origin, const char *path,
                       const cJSON *match, bool is_grpc)
{
    const cJSON *headers = json_array(match, "headers"), *header;
    const char *method = is_grpc ? "POST" : json_filled(match, "method");
    struct sample_request *sample = scratch_array(1, sizeof *sample);
    struct error err;
    bool ok = path && *path == '/' && has_only_exact_values(headers) &&
              has_only_exact_values(json_array(match, "queryParams"));

    sample->title = scratch_printf("%s%s%s", origin, path ? path : "", query_of(match));
    ok = ok && url_parse(sample->title, &sample->request, &err) &&
         (!method || url_set_method(&sample->request, method, &err));
    if (method && strcmp(method, "GET") != 0)
        sample->title = scratch_printf("%s -X %s", sample->title, method);
    ok = ok && (!is_grpc || add_header(sample, "Content-Type", "application/grpc"));
    cJSON_ArrayForEach(header, headers)
        ok = ok && add_header(sample, json_text(header, "name"), json_text(header, "value"));
    if (ok)
        DL_APPEND(samples->list, sample);
    samples->is_partial |= !ok;
}

/* NULL for a pattern. Most controllers take an ImplementationSpecific path for a prefix. */
static const char *ingress_sample_path(const struct ingress_path *p, const struct vendor *vendor)
{
    if (is_pattern(p->path))
        return NULL;
    if (!p->type || strcmp(p->type, "Prefix") == 0 ||
        (strcmp(p->type, "Exact") != 0 && !vendor->has_globs &&
         (vendor->has_plain_prefixes || !path_length(p->path))))
        return below(p->path);
    return *p->path ? p->path : "/";
}

/* A default backend is asked for under the Ingress's first host, if it has one. */
static void sample_ingress(struct walk *walk, struct sample_requests *samples,
                           const struct parsed *ingress)
{
    const struct ingress_path *paths = ingress_paths(ingress);
    const struct vendor *vendor =
        ingress_class_named(walk, ingress_class_name(walk, ingress)).vendor;

    for (const struct ingress_path *p = paths; p; p = p->next) {
        const char *host = p->type ? p->host : paths->host;
        const bool is_https = ingress_has_certificate_for(ingress, host);

        add_sample(samples, origin_of(is_https, host, is_https ? 443 : 80),
                   ingress_sample_path(p, vendor), NULL, false);
    }
}

static const char *match_sample_path(const cJSON *match, bool is_grpc)
{
    const cJSON *matcher = json_object(match, is_grpc ? "method" : "path");
    const char *type = text_or(matcher, "type", is_grpc ? "Exact" : "PathPrefix");

    if (strcmp(type, "PathPrefix") == 0)
        return below(text_or(matcher, "value", "/"));
    if (strcmp(type, "Exact") != 0)
        return NULL;
    return is_grpc ? scratch_printf("/%s/%s", text_or(matcher, "service", "*"),
                                    text_or(matcher, "method", "*"))
                   : text_or(matcher, "value", "/");
}

/* The listener is NULL for a Gateway that the model lacks. */
static void sample_listener(struct sample_requests *samples, const struct parsed *route,
                            const cJSON *listener)
{
    const bool is_grpc = route->item->kind == API_GRPC_ROUTE;
    const bool is_https = strcmp(json_text(listener, "protocol"), "HTTPS") == 0;

    for (const cJSON *host = common_hostnames(route, listener)->child; host; host = host->next) {
        const char *origin = origin_of(is_https, host->valuestring, json_int(listener, "port", 80));

        for (const cJSON *rule = route_rules(route)->child; rule; rule = rule->next)
            for (const cJSON *match = rule_matches(rule)->child; match; match = match->next)
                add_sample(samples, origin, match_sample_path(match, is_grpc), match, is_grpc);
    }
}

static void sample_parent(struct walk *walk, struct sample_requests *samples,
                          const struct parent *p)
{
    const struct item *gateway =
        p->kind == API_GATEWAY ? model_find(walk->model, p->kind, p->namespace, p->name) : NULL;
    const cJSON *listeners = json_array(parsed_of(gateway).spec, "listeners"), *listener;

    samples->is_partial |= !gateway;
    if (!gateway && p->kind == API_GATEWAY)
        sample_listener(samples, p->route, NULL);
    cJSON_ArrayForEach(listener, listeners)
        if (attachment_to(walk, p, listener).fit != FIT_NO)
            sample_listener(samples, p->route, listener);
}

struct sample_requests samples_of(struct walk *walk, const struct item *item)
{
    const struct parsed route = parsed_of(item);
    const cJSON *references = json_array(route.spec, "parentRefs"), *reference;
    struct sample_requests samples = { 0 };

    if (item->kind == API_INGRESS)
        sample_ingress(walk, &samples, &route);
    cJSON_ArrayForEach(reference, references) {
        const struct parent parent = parent_of_route(&route, reference);

        sample_parent(walk, &samples, &parent);
    }
    samples.is_partial |= !samples.list;
    return samples;
}
