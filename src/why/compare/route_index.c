#include "why/compare/route_index.h"

#include "why/path/ingress.h"
#include "why/path/route_rules.h"

/* Any route of a host may have a certificate or an annotation for the whole host, so this many of
 * them are always read. Beyond that, only the routes whose paths fit the request are. */
enum { MOST_ROUTES_OF_A_HOST = 32 };

const enum api_kind request_route_kinds[] = { API_INGRESS, API_HTTP_ROUTE, API_GRPC_ROUTE,
                                              API_OTHER };

/* The routes that were found for one request. */
struct found_routes {
    struct item_link *lists[API_KINDS];
    struct item_index seen;
};

static const char *path_key(const char *host, const char *path, size_t len)
{
    return scratch_printf("%s %.*s", host, (int)len, path);
}

/* A route is filed under its host, and under its host and path. "" stands for any host or path. */
static void file_route(struct item_index *index, const struct item *route, const char *host,
                       const char *path)
{
    const char *keys[] = { host, path_key(host, path, is_pattern(path) ? 0 : path_length(path)) };

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (item_index_begin(index, scratch_printf("%s has %s", route->key, keys[i])))
            item_index_add(index, keys[i], (struct indexed_item){ .item = route });
}

/* A vendor's annotation can give an Ingress further hosts, which are called aliases. */
static void file_ingress(struct item_index *index, const struct parsed *ingress)
{
    const cJSON *annotations = json_object(json_get(ingress->json, "metadata"), "annotations");
    const cJSON *entries = json_array(ingress->spec, "tls"), *member, *host;

    for (const struct ingress_path *p = ingress_paths(ingress); p; p = p->next)
        file_route(index, ingress->item, p->host, p->path);
    cJSON_ArrayForEach(member, annotations)
        if (strstr(member->string, "alias"))
            file_route(index, ingress->item, "", "");
    cJSON_ArrayForEach(member, entries)
        for (host = cJSON_GetArrayItem(json_array(member, "hosts"), 0); host; host = host->next)
            if (cJSON_IsString(host))
                file_route(index, ingress->item, host->valuestring, "/ has a certificate");
}

static void file_gateway_route(struct item_index *index, const struct parsed *route)
{
    const cJSON *host = cJSON_GetArrayItem(json_array(route->spec, "hostnames"), 0);

    do {
        for (const cJSON *rule = route_rules(route)->child; rule; rule = rule->next) {
            for (const cJSON *match = rule_matches(rule)->child; match; match = match->next) {
                const cJSON *path = json_get(match, "path");
                const bool is_regex = strcmp(json_text(path, "type"), "RegularExpression") == 0;

                file_route(index, route->item,
                           host && cJSON_IsString(host) ? host->valuestring : "",
                           is_regex ? "" : json_text(path, "value"));
            }
        }
    } while (host && (host = host->next));
}

void route_index_fill(struct item_index *index, const struct model *model)
{
    const struct scratch_mark mark = scratch_mark();

    for (const enum api_kind *kind = request_route_kinds; *kind; kind++) {
        for (const struct item_link *l = model_list(model, *kind, NULL); l; l = l->next) {
            const struct parsed route = parsed_of(l->item);

            (*kind == API_INGRESS ? file_ingress : file_gateway_route)(index, &route);
            scratch_release(mark);
        }
    }
}

/* Takes up to limit routes from the list. False if the list has more. */
static bool take_routes(struct found_routes *f, const struct indexed_item *found, size_t limit)
{
    for (; found && limit > 0; found = found->next, limit--) {
        struct item_link *link;

        if (!item_index_begin(&f->seen, found->item->key))
            continue;
        link = scratch_array(1, sizeof *link);
        link->item = found->item;
        DL_APPEND(f->lists[found->item->kind], link);
    }
    return !found;
}

/* Some controllers take a prefix letter by letter, so every beginning of the path is looked up. */
static void take_host(struct found_routes *f, const struct item_index *index, const char *host,
                      const char *path)
{
    if (take_routes(f, item_index_find(index, host), MOST_ROUTES_OF_A_HOST))
        return;
    for (size_t len = 0; len <= strlen(path); len++)
        take_routes(f, item_index_find(index, path_key(host, path, len)), SIZE_MAX);
}

static int compare_links(const struct item_link *a, const struct item_link *b)
{
    return strcmp(a->item->key, b->item->key);
}

bool route_index_narrow(const struct item_index *index, struct model *model,
                        const struct http_request *request)
{
    struct found_routes f = { 0 };
    bool has_any = false;

    take_host(&f, index, request->host, request->path);
    for (const char *dot = request->host; (dot = strchr(dot, '.')); dot++)
        take_host(&f, index, scratch_printf("*%s", dot), request->path);
    take_host(&f, index, "", request->path);
    item_index_free(&f.seen);
    for (const enum api_kind *kind = request_route_kinds; *kind; kind++) {
        DL_SORT(f.lists[*kind], compare_links);
        model->narrowed[*kind] = (struct narrowed_list){ true, f.lists[*kind] };
        has_any |= f.lists[*kind] != NULL;
    }
    return has_any;
}

void route_index_widen(struct model *model)
{
    memset(model->narrowed, 0, sizeof model->narrowed);
}
