#include "why/path/route_rules.h"

#include <limits.h>
#include <strings.h>

#include "json/filter.h"

/* Headers and query parameters are matched alike, but for the case of their names. */
struct pair_kind {
    const char *member, *noun;
    int (*compare_names)(const char *, const char *);
    int rank;
};

static const struct pair_kind header_kind = { "headers", "header", strcasecmp, RANK_HEADERS };
static const struct pair_kind parameter_kind = { "queryParams", "parameter", strcmp,
                                                 RANK_PARAMETERS };

static const cJSON *list_or_default(const cJSON *list)
{
    return json_is_empty(list) ? json_tree(span_of("[{}]")) : list;
}

const cJSON *route_rules(const struct parsed *route)
{
    return list_or_default(json_array(route->spec, "rules"));
}

const cJSON *rule_matches(const cJSON *rule)
{
    return list_or_default(json_array(rule, "matches"));
}

const char *rule_title(const cJSON *rule, int number)
{
    return json_filled(rule, "name") ? scratch_printf("rule %s", json_text(rule, "name"))
                                     : scratch_printf("rule %d", number);
}

static bool is_exact(const cJSON *matcher)
{
    return strcmp(text_or(matcher, "type", "Exact"), "Exact") == 0;
}

static const char *pair_text(const struct pair_kind *kind, const cJSON *pair)
{
    return scratch_printf("%s %s%c%s", kind->noun, json_text(pair, "name"),
                          is_exact(pair) ? '=' : '~', json_text(pair, "value"));
}

static void add_pair_texts(struct buf *text, const struct pair_kind *kind, const cJSON *match)
{
    const cJSON *pairs = json_array(match, kind->member), *pair;

    cJSON_ArrayForEach(pair, pairs)
        buf_printf(text, ", %s", pair_text(kind, pair));
}

const char *match_text(const struct parsed *route, const cJSON *match)
{
    const cJSON *path = json_get(match, "path"), *method = json_object(match, "method");
    struct buf text = { 0 };

    if (route->item->kind == API_GRPC_ROUTE)
        buf_printf(&text, "%s %s/%s", is_exact(method) ? "method" : "methods like",
                   text_or(method, "service", "*"), text_or(method, "method", "*"));
    else
        buf_printf(&text, "%s %s", text_or(path, "type", "PathPrefix"),
                   text_or(path, "value", "/"));
    if (json_filled(match, "method"))
        buf_printf(&text, ", %s", json_text(match, "method"));
    add_pair_texts(&text, &header_kind, match);
    add_pair_texts(&text, &parameter_kind, match);
    return buf_to_scratch(&text);
}

static void match_pair(struct rule_candidate *c, const struct pair_kind *kind, const cJSON *pair,
                       const cJSON *given)
{
    const char *wanted = json_text(pair, "value");
    const cJSON *value;
    size_t count = 0;
    bool may_fit = false;

    cJSON_ArrayForEach(value, given) {
        if (kind->compare_names(value->string, json_text(pair, "name")) != 0)
            continue;
        count++;
        may_fit |= is_exact(pair) ? strcmp(wanted, value->valuestring) == 0
                                  : pattern_may_match(wanted, value->valuestring);
    }
    if (count > 1)
        c->doubt = scratch_printf("asks for a %s that the request repeats, which controllers treat "
                                  "in different ways",
                                  kind->noun);
    else if (count && strcmp(wanted, MASKED_VALUE) == 0)
        c->doubt = scratch_printf("asks for a %s whose value is not recorded", kind->noun);
    else if (!may_fit)
        candidate_lacks(c, scratch_printf("needs the %s", pair_text(kind, pair)));
    else if (!is_exact(pair))
        c->doubt = "has a regular expression, whose dialect is up to the controller";
}

/* Of several entries with one name, only the first counts. */
static void match_pairs(struct rule_candidate *c, const struct pair_kind *kind, const cJSON *match,
                        const cJSON *given)
{
    const cJSON *pairs = json_array(match, kind->member), *pair;

    cJSON_ArrayForEach(pair, pairs) {
        const cJSON *first = pairs->child;

        while (first != pair &&
               kind->compare_names(json_text(first, "name"), json_text(pair, "name")) != 0)
            first = first->next;
        if (first != pair)
            continue;
        c->rank[kind->rank]++;
        match_pair(c, kind, pair, given);
    }
}

static void match_http(struct rule_candidate *c, const cJSON *match,
                       const struct http_request *request)
{
    const char *type = text_or(json_get(match, "path"), "type", "PathPrefix");
    const char *path = text_or(json_get(match, "path"), "value", "/");
    const char *method = json_filled(match, "method");

    if (strcmp(type, "Exact") == 0) {
        c->rank[RANK_PATH] = INT_MAX - 1;
        candidate_match_exactly(c, path, request->path);
    } else if (strcmp(type, "PathPrefix") == 0) {
        c->rank[RANK_PATH] = (int)strlen(path);
        candidate_match_prefix(c, path, request->path);
    } else {
        candidate_match_pattern(c, path, request->path);
    }
    c->rank[RANK_METHOD] = method != NULL;
    if (method && strcmp(method, request->method) != 0)
        candidate_lacks(c, scratch_printf("needs the method %s", method));
    match_pairs(c, &parameter_kind, match, request->parameters);
}

static void match_grpc_name(struct rule_candidate *c, const cJSON *matcher, const char *member,
                            const char *given)
{
    const char *wanted = json_filled(matcher, member);

    if (!wanted)
        return;
    if (!given ||
        (is_exact(matcher) ? strcmp(wanted, given) != 0 : !pattern_may_match(wanted, given)))
        candidate_lacks(c, scratch_printf("needs the gRPC %s %s", member, wanted));
    else if (!is_exact(matcher))
        c->doubt = "has a regular expression, whose dialect is up to the controller";
}

/* A gRPC call has the path /SERVICE/METHOD. */
static void match_grpc(struct rule_candidate *c, const cJSON *match,
                       const struct http_request *request)
{
    const cJSON *matcher = json_object(match, "method");
    char *method = scratch_printf("%s", request->path + 1);
    const char *service = strsep(&method, "/");

    c->rank[RANK_PATH] = (int)strlen(json_text(matcher, "service"));
    c->rank[RANK_METHOD] = (int)strlen(json_text(matcher, "method"));
    match_grpc_name(c, matcher, "service", method ? service : NULL);
    match_grpc_name(c, matcher, "method", method);
}

void route_add_candidates(struct rule_candidate **list, struct rule_candidate common,
                          const struct http_request *request)
{
    const bool is_grpc = common.route.item->kind == API_GRPC_ROUTE;
    int number = 0;

    for (const cJSON *rule = route_rules(&common.route)->child; rule; rule = rule->next) {
        number++;
        for (const cJSON *match = rule_matches(rule)->child; match; match = match->next) {
            struct rule_candidate *c = candidate_add(list, common);

            c->rule = rule;
            c->title = scratch_printf("%s (%s)", rule_title(rule, number),
                                      match_text(&common.route, match));
            (is_grpc ? match_grpc : match_http)(c, match, request);
            match_pairs(c, &header_kind, match, request->headers);
        }
    }
}
