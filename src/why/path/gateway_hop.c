/* From a Gateway to the rule that takes the request, or with no request to all of its routes. */
#include <strings.h>

#include "why/path/gateway.h"
#include "why/path/route_rules.h"

static bool sees_routes(struct walk *walk)
{
    const bool sees_http = walk_sees_everywhere(walk, API_HTTP_ROUTE);

    return walk_sees_everywhere(walk, API_GRPC_ROUTE) && sees_http &&
           (walk->model->input == INPUT_CLUSTER || walk->model->has_kind[API_HTTP_ROUTE] ||
            walk->model->has_kind[API_GRPC_ROUTE]);
}

static struct parent as_parent(const struct item *gateway)
{
    return (struct parent){ .kind = gateway->kind, gateway->namespace, gateway->name };
}

/* The best attachment among the route's parentRefs. It is { 0 } if none of them names the
 * Gateway. */
static struct attachment attachment_of(struct walk *walk, const struct parsed *route,
                                       const struct parent *gateway, const cJSON *listener)
{
    const cJSON *references = json_array(route->spec, "parentRefs"), *reference;
    struct attachment best = { 0 };

    cJSON_ArrayForEach(reference, references) {
        const struct parent parent = parent_of_route(route, reference);

        if (parents_name_one_object(&parent, gateway))
            best = attachment_better(best, attachment_to(walk, &parent, listener));
    }
    return best;
}

static bool names_gateway(struct attachment attachment)
{
    return attachment.fit || attachment.flaw;
}

/* A route for the host whose parent does not exist was probably meant for this Gateway. */
static struct attachment missing_parent_of(struct walk *walk, const struct parsed *route)
{
    const cJSON *references = json_array(route->spec, "parentRefs"), *reference;

    cJSON_ArrayForEach(reference, references) {
        const struct parent p = parent_of_route(route, reference);
        const struct missing_parent missing = parent_missing(walk, &p);

        if (missing.why && missing.is_certain)
            return (struct attachment){ FIT_NO, CAUSE_NO_PARENT,
                                        scratch_printf("has as its parent the %s, which %s",
                                                       parent_title(&p), missing.why) };
    }
    return (struct attachment){ 0 };
}

static bool is_grpc(const struct http_request *request)
{
    const char *type = cJSON_GetStringValue(cJSON_GetObjectItem(request->headers, "Content-Type"));

    return type && strncasecmp(type, "application/grpc", strlen("application/grpc")) == 0;
}

/* Where the request arrives. It has no listeners if the model lacks the Gateway. */
struct arrival {
    struct parent parent;
    const cJSON *listeners, *listener;
    bool may_be_elsewhere; /* another entrance, or a parent's other routes, may take the request */
};

/* Improves the explanation if the route is attached to another listener of the Gateway for this
 * host. */
static void try_other_listeners(struct walk *walk, struct rule_candidate *c,
                                const struct arrival *at, struct attachment *attachment)
{
    const cJSON *other;

    cJSON_ArrayForEach(other, at->listeners) {
        if (!route_host_rank(&c->route, other, walk->survey->question->request->host) ||
            attachment_of(walk, &c->route, &at->parent, other).fit == FIT_NO)
            continue;
        if (attachment->progress == MISSED_LISTENER)
            attachment->why =
                scratch_printf("is attached to the listener %s, but not to %s, which takes the "
                               "request",
                               json_text(other, "name"), json_text(at->listener, "name"));
        if (json_int(other, "port", 0) == json_int(at->listener, "port", 0))
            c->leniency = "A controller without listener isolation, such as Traefik, also tries "
                          "the routes of the other listeners on the port.";
    }
}

/* A route that is not attached is a candidate too, so that it can be named as the nearest. */
static void add_route(struct walk *walk, struct rule_candidate **list, const struct item *item,
                      const struct arrival *at)
{
    const struct http_request *request = walk->survey->question->request;
    struct rule_candidate common = { parsed_of(item) };
    struct attachment attachment;

    common.rank[RANK_KIND] = (item->kind == API_GRPC_ROUTE) == is_grpc(request);
    common.rank[RANK_HOST] = route_host_rank(&common.route, at->listener, request->host);
    if (!common.rank[RANK_HOST])
        return;
    attachment = attachment_of(walk, &common.route, &at->parent, at->listener);
    if (!names_gateway(attachment) && json_get(common.route.spec, "hostnames"))
        attachment = missing_parent_of(walk, &common.route);
    if (!names_gateway(attachment))
        return;
    if (attachment.fit == FIT_NO) {
        try_other_listeners(walk, &common, at, &attachment);
        candidate_lacks(&common, attachment.why);
    }
    common.flaw = attachment.flaw;
    common.doubt = attachment.fit == FIT_MAYBE ? attachment.why : NULL;
    route_add_candidates(list, common, request);
}

static void note_hidden_hostname(struct walk *walk, const struct rule_candidate *list,
                                 const struct rule_candidate *best)
{
    for (const struct rule_candidate *c = list; c != best; c = c->next) {
        if (!c->flaw && c->rank[RANK_HOST] > best->rank[RANK_HOST]) {
            walk_note(walk,
                      scratch_printf("Some controllers keep to the routes whose hostname fits "
                                     "best, such as the %s, and would answer 404.",
                                     full_title(c->route.item)));
            return;
        }
    }
}

static void choose_rule(struct walk *walk, const struct arrival *at, const struct vendor *vendor)
{
    const bool sees_all = sees_routes(walk) && !at->may_be_elsewhere;
    struct rule_candidate *list = NULL;
    const struct rule_candidate *best, *second;

    for (const enum api_kind *kind = gateway_route_kinds; *kind; kind++)
        for (const struct item_link *l = model_list(walk->model, *kind, NULL); l; l = l->next)
            add_route(walk, &list, l->item, at);
    best = candidates_best(&list);
    second = best ? candidate_runner_up(best) : NULL;
    candidates_follow(walk, list, best, sees_all);
    if (best && vendor->falls_through != TRI_TRUE)
        note_hidden_hostname(walk, list, best);
    if (second && vendor->ranking)
        walk_note(walk, scratch_printf("%s %s, so it may prefer an outranked rule.", vendor->name,
                                       vendor->ranking));
    for (; second; second = candidate_runner_up(second))
        if (second->rank[RANK_KIND] != best->rank[RANK_KIND])
            walk_doubts(walk, second->route.item,
                        "an HTTPRoute and a GRPCRoute share the host, and a controller may accept "
                        "only the older");
}

void gateway_follow_unseen(struct walk *walk, const struct parent *parent, bool is_only_entrance)
{
    const struct arrival at = { *parent, .may_be_elsewhere =
                                             !is_only_entrance || parent->kind != API_GATEWAY };

    walk_mark_unchecked(walk, scratch_printf("the parent %s", parent_title(parent)));
    choose_rule(walk, &at, vendor_of(NULL, ""));
}

/* The listeners of a ListenerSet are merged into its Gateway's, and may be more specific. */
static const struct item *rival_listener_set(struct walk *walk, const struct parsed *gateway,
                                             const cJSON *chosen)
{
    const struct http_request *request = walk->survey->question->request;
    const int least =
        chosen ? host_rank(json_text(chosen, "hostname"), request->host, WILDCARD_MANY_LABELS) : 0;

    if (!json_get(gateway->spec, "allowedListeners"))
        return NULL;
    walk_sees_everywhere(walk, API_LISTENER_SET);
    for (const struct item_link *l = model_list(walk->model, API_LISTENER_SET, NULL); l;
         l = l->next) {
        const struct parsed set = parsed_of(l->item);
        const struct parent parent = parent_of_route(&set, json_get(set.spec, "parentRef"));
        const cJSON *listeners = json_array(set.spec, "listeners"), *listener;

        cJSON_ArrayForEach(listener, listeners)
            if (parent_is(&parent, gateway->item) &&
                json_int(listener, "port", 0) == request->port &&
                host_rank(json_text(listener, "hostname"), request->host, WILDCARD_MANY_LABELS) >
                    least)
                return l->item;
    }
    return NULL;
}

static void blame_no_listener(struct walk *walk, const struct parsed *gateway)
{
    const struct http_request *request = walk->survey->question->request;
    const cJSON *listeners = json_array(gateway->spec, "listeners"), *listener;
    const struct vendor *vendor = gateway_vendor(walk, gateway);
    cJSON *titles = cJSON_CreateArray();
    bool has_port = false;
    const char *message;

    cJSON_ArrayForEach(listener, listeners) {
        has_port |= json_int(listener, "port", 0) == request->port;
        names_add(titles, scratch_printf("%s %s:%d", json_text(listener, "protocol"),
                                         text_or(listener, "hostname", "*"),
                                         (int)json_int(listener, "port", 0)));
    }
    message = scratch_printf("it has no listener for %s %s:%d%s%s",
                             request->is_https ? "HTTPS" : "HTTP", request->host, request->port,
                             titles->child ? ", only " : "", names_in_brief(titles));
    if (json_get(gateway->spec, "allowedListeners") &&
        !walk_has_all(walk, (struct query){ API_LISTENER_SET }))
        walk_doubts(
            walk, gateway->item,
            scratch_printf("%s, but a ListenerSet that could not be seen may add one", message));
    else if (!has_port && vendor->app && !controller_service(walk, gateway, vendor))
        walk_doubts(walk, gateway->item,
                    scratch_printf("%s, but a Service in front of %s may translate the port",
                                   message, vendor->name));
    else
        walk_fails(walk, (struct cause){ CAUSE_NO_LISTENER, NULL, message });
}

static void follow_request(struct walk *walk, const struct parsed *gateway)
{
    const cJSON *listener = gateway_listener(walk, gateway, walk->survey->question->request);
    const char *protocol = json_text(listener, "protocol");
    const struct item *rival = rival_listener_set(walk, gateway, listener);

    if (rival) {
        walk_doubts(walk, rival,
                    "it adds a listener for the host, and its routes are not followed");
        return;
    }
    if (!listener) {
        blame_no_listener(walk, gateway);
        return;
    }
    walk->step->detail = scratch_printf("listener %s", json_text(listener, "name"));
    if (!gateway_check_listener(walk, gateway, listener))
        return;
    gateway_visit_controller(walk, gateway, 1);
    if (listener_reads_http(listener))
        choose_rule(walk,
                    &(struct arrival){ as_parent(gateway->item),
                                       json_array(gateway->spec, "listeners"), listener },
                    gateway_vendor(walk, gateway));
    else
        walk_doubts(walk, gateway->item,
                    scratch_printf("its %s has the protocol %s, whose routes are not followed",
                                   walk->step->detail, protocol));
}

static void follow_routes(struct walk *walk, const struct parsed *gateway)
{
    const cJSON *listeners = json_array(gateway->spec, "listeners"), *listener;
    const bool sees_all = sees_routes(walk);
    const struct parent parent = as_parent(gateway->item);
    const struct path_step *last;

    cJSON_ArrayForEach(listener, listeners)
        gateway_check_listener(walk, gateway, listener);
    gateway_visit_controller(walk, gateway, 1);
    last = walk->path->prev;
    for (const enum api_kind *kind = gateway_route_kinds; *kind; kind++) {
        for (const struct item_link *l = model_list(walk->model, *kind, NULL); l; l = l->next) {
            const struct parsed route = parsed_of(l->item);

            if (names_gateway(attachment_of(walk, &route, &parent, NULL)))
                walk_to(walk,
                        (struct path_step){ *kind, l->item->namespace, l->item->name, NULL, 1 });
        }
    }
    walk_share_out(last->next);
    if (!last->next && !walk->step->verdict)
        walk->step->verdict =
            sees_all ? "no HTTPRoute or GRPCRoute names it" : "its routes could not be seen";
}

bool hop_gateway(struct walk *walk, struct path_step *step)
{
    const struct parsed gateway = parsed_of(step->item);

    if (gateway_check(walk, &gateway))
        (walk->survey->question->request ? follow_request : follow_routes)(walk, &gateway);
    return true;
}
