#include "why/path/entrances.h"

#include "why/path/gateway.h"
#include "why/path/ingress.h"
#include "json/scan.h"

#define HOST_PATTERN_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-._*"

enum { MOST_VENDOR_ROUTES = 20 }; /* that are named for one request */

/* An entrance is a Gateway or an IngressClass. Public DNS decides which one a client comes to, and
 * cannot be seen, so the entrances with the best score are followed. A rule that names the host
 * scores most, and then a class that exists or a listener that takes the request. */
enum { FITS_ANY_HOST = 1, FITS_LISTENER = 2, FITS_NAMED_HOST = 4 };

struct entrance {
    struct entrance *prev, *next;
    enum api_kind kind; /* API_OTHER for a parent that the model lacks */
    const char *namespace, *name;
    int score;
    const struct item *route; /* one of those that lead here */
    struct parent parent;     /* as that route names it */
};

static void add_entrance(struct entrance **list, struct entrance added)
{
    struct entrance *entrance;

    DL_FOREACH(*list, entrance)
        if (entrance->kind == added.kind && strcmp(entrance->name, added.name) == 0 &&
            strcmp(entrance->namespace, added.namespace) == 0)
            break;
    if (!entrance) {
        entrance = scratch_alloc(sizeof *entrance);
        *entrance = added;
        DL_APPEND(*list, entrance);
    }
    entrance->score = added.score > entrance->score ? added.score : entrance->score;
}

static int score_of(int host_rank, bool has_listener)
{
    return (host_rank > HOST_ANY ? FITS_NAMED_HOST : FITS_ANY_HOST) + has_listener * FITS_LISTENER;
}

static void add_class_of(struct walk *walk, struct entrance **list, const struct item *item)
{
    const struct parsed ingress = parsed_of(item);
    const struct ingress_class class =
        ingress_class_named(walk, ingress_class_name(walk, &ingress));
    const int rank =
        ingress_host_rank(&ingress, class.vendor, walk->survey->question->request->host);

    if (rank)
        add_entrance(list, (struct entrance){
                               .kind = API_INGRESS_CLASS,
                               "",
                               class.name,
                               score_of(rank, !json_filled(ingress.spec, "ingressClassName") ||
                                                  !ingress_lacks_class(walk, &ingress, class)) });
}

/* A route without hostnames has those of the listeners that it asks for. */
static int rank_at_gateway(const struct parent *parent, const struct parsed *gateway,
                           const char *host)
{
    const cJSON *listeners = json_array(gateway->spec, "listeners"), *listener;
    const char *section = json_filled(parent->reference, "sectionName");
    int best = route_host_rank(parent->route, NULL, host);

    if (best != HOST_ANY || !listeners)
        return best;
    best = HOST_MISSED;
    cJSON_ArrayForEach(listener, listeners) {
        const int rank = route_host_rank(parent->route, listener, host);

        if (rank > best && (!section || !element_named(listeners, section) ||
                            strcmp(section, json_text(listener, "name")) == 0))
            best = rank;
    }
    return best;
}

/* A mesh takes no requests from outside. A Gateway that cannot be seen may have the listener. */
static void add_parents_of(struct walk *walk, struct entrance **list, const struct item *item)
{
    const struct http_request *request = walk->survey->question->request;
    const struct parsed route = parsed_of(item);
    const cJSON *references = json_array(route.spec, "parentRefs"), *reference;

    if (!route_host_rank(&route, NULL, request->host))
        return;
    cJSON_ArrayForEach(reference, references) {
        const struct parent p = parent_of_route(&route, reference);
        const struct parsed gateway = parsed_of(
            p.kind == API_GATEWAY ? model_find(walk->model, p.kind, p.namespace, p.name) : NULL);
        const int rank = rank_at_gateway(&p, &gateway, request->host);

        if (rank && !parent_is_in_mesh(&p))
            add_entrance(list, (struct entrance){
                                   .kind = gateway.item ? API_GATEWAY : API_OTHER,
                                   p.namespace,
                                   p.name,
                                   score_of(rank, gateway.item ? gateway_listener(walk, &gateway,
                                                                                  request) != NULL
                                                               : !parent_missing(walk, &p).why),
                                   item,
                                   { NULL, reference, p.kind, p.namespace, p.name } });
    }
}

/* The routes of a TLS or TCP listener are not followed, so the listener itself is the entrance. */
static void add_passthrough_of(struct walk *walk, struct entrance **list, const struct item *item)
{
    const struct http_request *request = walk->survey->question->request;
    const struct parsed gateway = parsed_of(item);
    const cJSON *listener = gateway_listener(walk, &gateway, request);
    const int rank =
        host_rank(json_text(listener, "hostname"), request->server_name, WILDCARD_MANY_LABELS);

    if (listener && !listener_reads_http(listener))
        add_entrance(list,
                     (struct entrance){
                         .kind = API_GATEWAY, item->namespace, item->name, score_of(rank, true) });
}

static void follow_absent_parent(struct walk *walk, const struct entrance *e, bool is_only)
{
    const struct missing_parent missing = parent_missing(walk, &e->parent);

    if (!missing.why) {
        gateway_follow_unseen(walk, &e->parent, is_only);
        return;
    }
    walk_pass(walk, e->route);
    walk_fails(walk, (struct cause){ CAUSE_NO_PARENT, e->route,
                                     scratch_printf("its parent, the %s, %s",
                                                    parent_title(&e->parent), missing.why),
                                     missing.is_certain ? HARM_USUAL : HARM_SUSPECT });
}

static const char *host_key(enum api_kind kind, const char *host)
{
    return scratch_printf("%s for the host %s", api_kinds[kind].name, host);
}

/* Files the object under each quoted word and each wildcard in the text, any of which may be a
 * host. The vendors' schemas then need not be known. */
static void index_hosts_in(struct item_index *index, const struct item *item, const char *text)
{
    for (const char *p = text; *(p += strcspn(p, HOST_PATTERN_LETTERS));) {
        const size_t len = strspn(p, HOST_PATTERN_LETTERS);

        if (text_begins_with(p, "*.") ||
            (p > text && strchr("\"`", p[-1]) && strchr("\"`", p[len])))
            item_index_add(index, host_key(item->kind, scratch_copy(p, len)),
                           (struct indexed_item){ .item = item });
        p += len;
    }
}

static const char *member_text(const struct item *item, const char *key)
{
    const struct span text = span_member(span_of(item->text), key);

    return text.p ? scratch_copy(text.p, text.len) : "";
}

/* A route that may take any host is filed under the host "". */
static void index_vendor_route(struct item_index *index, const struct item *route)
{
    const char *spec = member_text(route, "spec");

    index_hosts_in(index, route, spec);
    if (HAS_ANY_PART(spec, "HostRegexp", "\"*\""))
        item_index_add(index, host_key(route->kind, ""), (struct indexed_item){ .item = route });
}

static void index_balancer(struct item_index *index, const struct item *service)
{
    const char *names = item_annotation(service, "external-dns.alpha.kubernetes.io/hostname");

    index_hosts_in(index, service, member_text(service, "status"));
    for (char *rest = names ? scratch_printf("%s", names) : NULL; rest;) {
        const char *name = strsep(&rest, ", \t\n");

        if (*name)
            item_index_add(index, host_key(API_SERVICE, name),
                           (struct indexed_item){ .item = service });
    }
}

/* The Services or the vendors' routes that name the request's host, or else the nearest wildcard
 * for it. Each kind is indexed once, since --diff follows a request for every route. */
static const struct indexed_item *objects_for_host(struct walk *walk, enum api_kind kind)
{
    const char *host = walk->survey->question->request->host;
    struct item_index *index = &walk->survey->index;
    const struct indexed_item *found;

    if (item_index_begin(index, scratch_printf("hosts of each %s", api_kinds[kind].name))) {
        const struct scratch_mark mark = scratch_mark();

        for (const struct item_link *l = model_list(walk->model, kind, NULL); l; l = l->next) {
            (kind == API_SERVICE ? index_balancer : index_vendor_route)(index, l->item);
            scratch_release(mark);
        }
    }
    found = item_index_find(index, host_key(kind, host));
    for (const char *dot = host; !found && (dot = strchr(dot, '.')); dot++)
        found = item_index_find(index, host_key(kind, scratch_printf("*%s", dot)));
    return found;
}

/* Reports whether a vendor's own kind of route may take the request. */
static bool doubt_vendor_routes(struct walk *walk, bool has_entrance)
{
    bool has_any = false;

    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++) {
        const struct indexed_item *found;

        if (!api_kinds[kind].is_vendor_route || !walk_has_all(walk, (struct query){ kind }))
            continue;
        found = objects_for_host(walk, kind);
        if (!found && !has_entrance)
            found = item_index_find(&walk->survey->index, host_key(kind, ""));
        for (size_t count = 0; found && count < MOST_VENDOR_ROUTES; found = found->next, count++) {
            walk_doubts(walk, found->item,
                        "it may take requests for the host, and is not followed");
            has_any = true;
        }
    }
    return has_any;
}

/* Reports whether the host may be that of a Service's own load balancer, which needs no route. */
static bool doubt_balancers(struct walk *walk)
{
    const struct indexed_item *found;

    walk_has_all(walk, (struct query){ API_SERVICE });
    found = objects_for_host(walk, API_SERVICE);
    if (found)
        walk_doubts(walk, found->item, "it has that name or address itself, so ask about it");
    return found != NULL;
}

/* A missing route is only a Suspect if the cluster may have vendors' routes that could not be
 * listed. */
static enum harm harm_of_no_entrance(struct walk *walk)
{
    enum harm harm = HARM_USUAL;

    if (walk->model->input == INPUT_FILES)
        walk_mark_unchecked(walk, "routes that are not in the input");
    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++)
        if (api_kinds[kind].is_vendor_route && !walk_needs_all(walk, (struct query){ kind }) &&
            walk->model->input == INPUT_CLUSTER)
            harm = HARM_SUSPECT;
    return harm;
}

static void blame_no_entrance(struct walk *walk)
{
    const char *host = walk->survey->question->request->host, *hint = "";

    for (const struct item_link *l = model_list(walk->model, API_INGRESS, NULL); l; l = l->next) {
        const struct parsed ingress = parsed_of(l->item);

        for (const struct ingress_path *p = ingress_paths(&ingress); p; p = p->next)
            if (*p->host &&
                (is_typo_of(p->host, host) || host_rank(p->host, host, WILDCARD_MANY_LABELS)))
                hint = scratch_printf("; %s has one for %s%s", full_title(l->item), p->host,
                                      *p->host == '*' ? ", where the star is one label" : "");
    }
    walk_fails(walk, (struct cause){ CAUSE_NO_ROUTE, NULL,
                                     scratch_printf("no Ingress, HTTPRoute or GRPCRoute has a rule "
                                                    "for the host %s%s",
                                                    host, hint),
                                     harm_of_no_entrance(walk) });
}

static bool sees_routes(struct walk *walk)
{
    static const enum api_kind route_kinds[] = { API_INGRESS, API_HTTP_ROUTE, API_GRPC_ROUTE };
    bool sees_all = true, has_any = false;

    for (size_t i = 0; i < COUNT_OF(route_kinds); i++) {
        sees_all &= walk_sees_everywhere(walk, route_kinds[i]);
        has_any |= walk->model->has_kind[route_kinds[i]];
    }
    if (!has_any)
        walk_needs_all(walk, (struct query){ API_INGRESS });
    walk_sees_everywhere(walk, API_GATEWAY);
    return sees_all && has_any;
}

static void follow_entrances(struct walk *walk)
{
    const bool sees_all = sees_routes(walk);
    const struct path_step *last = walk->path->prev;
    struct entrance *list = NULL, *e;
    int best = 0;

    for (const struct item_link *l = model_list(walk->model, API_INGRESS, NULL); l; l = l->next)
        add_class_of(walk, &list, l->item);
    for (const enum api_kind *kind = gateway_route_kinds; *kind; kind++)
        for (const struct item_link *l = model_list(walk->model, *kind, NULL); l; l = l->next)
            add_parents_of(walk, &list, l->item);
    for (const struct item_link *l = model_list(walk->model, API_GATEWAY, NULL); l; l = l->next)
        add_passthrough_of(walk, &list, l->item);
    DL_FOREACH(list, e)
        best = e->score > best ? e->score : best;
    DL_FOREACH(list, e) {
        if (e->score == best && e->kind == API_OTHER)
            follow_absent_parent(walk, e, !list->next);
        else if (e->score == best)
            walk_to(walk, (struct path_step){ e->kind, e->namespace, e->name, NULL, 1,
                                              .needs_no_item = e->kind == API_INGRESS_CLASS });
    }
    walk_share_out(last->next);
    if (doubt_vendor_routes(walk, list != NULL) || (!list && doubt_balancers(walk)))
        walk->step->outcome = OUTCOME_UNKNOWN;
    else if (!list && sees_all)
        blame_no_entrance(walk);
    else if (!list)
        walk->step->verdict = "no rule for the host could be seen";
}

const struct item *entrance_gateway(const struct model *model, const struct question *question)
{
    const struct via *via = &question->via;
    const struct item *found = model_find(
        model, API_GATEWAY, via->namespace ? via->namespace : question->namespace, via->name);

    if (found || via->namespace)
        return found;
    for (const struct item_link *l = model_list(model, API_GATEWAY, NULL); l; l = l->next) {
        if (strcmp(l->item->name, via->name) != 0)
            continue;
        if (found)
            return NULL;
        found = l->item;
    }
    return found;
}

bool hop_url(struct walk *walk, struct path_step *step)
{
    const struct question *question = walk->survey->question;
    const struct item *gateway =
        question->via.kind == API_GATEWAY ? entrance_gateway(walk->model, question) : NULL;

    (void)step;
    if (path_is_irregular(question->request->path))
        walk_mark_unchecked(walk, "how the controller decodes and normalises this path");
    if (gateway)
        walk_to(walk,
                (struct path_step){ API_GATEWAY, gateway->namespace, gateway->name, NULL, 1 });
    else if (question->via.kind == API_INGRESS_CLASS)
        walk_to(walk, (struct path_step){ API_INGRESS_CLASS, NULL, question->via.name, NULL, 1,
                                          .needs_no_item = true });
    else
        follow_entrances(walk);
    walk_mark_unchecked(
        walk, "DNS outside the cluster, the controller's own settings, and vendors' policies");
    return true;
}
