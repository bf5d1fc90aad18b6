#include "why/path/entrances.h"

#include "why/path/gateway.h"
#include "why/path/ingress.h"
#include "json/scan.h"

/* DNS decides which entrance a client comes to, and is not known. So those are taken that fit best:
 * a rule that names the host counts for more than one for any host, and then a class or a listener
 * counts. */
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

static bool is_lost(struct walk *walk, const struct parent *parent)
{
    return parent->kind == API_GATEWAY &&
           cluster_lacks(walk, API_GATEWAY, parent->namespace, parent->name);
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
                                                               : !is_lost(walk, &p)),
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
    if (!is_lost(walk, &e->parent)) {
        gateway_follow_unseen(walk, &e->parent, is_only);
        return;
    }
    walk_pass(walk, e->route);
    walk_fails(walk, (struct cause){ CAUSE_NO_PARENT, e->route,
                                     scratch_printf("its parent, the %s, does not exist",
                                                    parent_title(&e->parent)) });
}

/* Whether the text has the host, or a wildcard for one of its domains. */
static bool mentions_host(const char *text, const char *host)
{
    for (const char *dot = host; (dot = strchr(dot, '.')); dot++)
        if (strstr(text, scratch_printf("*%s", dot)))
            return true;
    for (const char *p = text; (p = strstr(p, host)); p++)
        if (p > text && strchr("\"`", p[-1]) && strchr("\"`", p[strlen(host)]))
            return true;
    return false;
}

/* Reports whether a vendor's own kind of route may take the request. */
static bool doubt_vendor_routes(struct walk *walk, bool has_entrance)
{
    const char *host = walk->survey->question->request->host;
    bool found = false;

    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++) {
        if (!api_kinds[kind].is_vendor_route || !walk_looks(walk, (struct query){ kind }))
            continue;
        for (const struct item_link *l = model_list(walk->model, kind, NULL); l; l = l->next) {
            const struct span text = span_member(span_of(l->item->text), "spec");
            const char *spec = text.p ? scratch_copy(text.p, text.len) : "";

            if (!mentions_host(spec, host) &&
                (has_entrance || !HAS_ANY_PART(spec, "HostRegexp", "\"*\"")))
                continue;
            walk_doubts(walk, l->item, "it may take requests for the host, and is not followed");
            found = true;
        }
    }
    return found;
}

/* Reports whether the host may be that of a Service's own load balancer, which needs no route. */
static bool doubt_balancers(struct walk *walk)
{
    const char *host = walk->survey->question->request->host;

    walk_looks(walk, (struct query){ API_SERVICE });
    for (const struct item_link *l = model_list(walk->model, API_SERVICE, NULL); l; l = l->next) {
        const char *names = item_annotation(l->item, "external-dns.alpha.kubernetes.io/hostname");
        const struct span status = span_member(span_of(l->item->text), "status");

        if ((names && list_has_word(list_words(names), host)) ||
            (status.p && mentions_host(scratch_copy(status.p, status.len), host))) {
            walk_doubts(walk, l->item, "it has that name or address itself, so ask about it");
            return true;
        }
    }
    return false;
}

/* It is not certain if the cluster may have vendors' routes that could not be listed. */
static enum harm harm_of_no_entrance(struct walk *walk)
{
    enum harm harm = HARM_USUAL;

    if (walk->model->input == INPUT_FILES)
        walk_skips(walk, "routes that are not in the input");
    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++)
        if (api_kinds[kind].is_vendor_route && !walk_sees(walk, (struct query){ kind }) &&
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
        walk_sees(walk, (struct query){ API_INGRESS });
    walk_sees_everywhere(walk, API_GATEWAY);
    return sees_all && has_any;
}

static void follow_entrances(struct walk *walk)
{
    const bool sees_all = sees_routes(walk);
    const struct step *last = walk->path->prev;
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
            walk_to(walk, (struct step){ e->kind, e->namespace, e->name, NULL, 1,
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

bool hop_url(struct walk *walk, struct step *step)
{
    const struct question *question = walk->survey->question;
    const struct item *gateway =
        question->via.kind == API_GATEWAY ? entrance_gateway(walk->model, question) : NULL;

    (void)step;
    if (path_is_irregular(question->request->path))
        walk_skips(walk, "how the controller decodes and normalises this path");
    if (gateway)
        walk_to(walk, (struct step){ API_GATEWAY, gateway->namespace, gateway->name, NULL, 1 });
    else if (question->via.kind == API_INGRESS_CLASS)
        walk_to(walk, (struct step){ API_INGRESS_CLASS, NULL, question->via.name, NULL, 1,
                                     .needs_no_item = true });
    else
        follow_entrances(walk);
    walk_skips(walk,
               "DNS outside the cluster, the controller's own settings, and vendors' policies");
    return true;
}
