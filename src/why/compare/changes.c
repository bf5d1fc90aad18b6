#include "why/compare/changes.h"

#include "why/compare/connections.h"
#include "why/compare/policy_pairs.h"
#include "why/compare/route_index.h"
#include "why/compare/samples.h"
#include "why/path/reliance.h"

/* What is remembered of a request that has been compared. */
enum { REQUEST_UNKNOWN = 1, REQUEST_FAILS = 2 };

struct route_comparison {
    struct comparison *c;
    struct item_index routes[STATES]; /* see route_index.h */
    struct item_index done;           /* requests by their titles, and routes by their keys */
};

static struct path_plan plan_for(const struct comparison *c, const char *type,
                                 const struct item *item)
{
    struct path_plan plan = { type, .first = { item->kind, item->namespace, item->name, NULL, 1 } };

    for (enum state state = BEFORE; state < STATES; state++)
        plan.is_absent[state] = !c->models[state] || !model_counterpart(c->models[state], item);
    return plan;
}

static uint64_t compare_request(struct route_comparison *r, const struct item *route,
                                struct sample_request *sample, enum state found_in)
{
    const struct indexed_item *done = item_index_find(&r->done, sample->title);
    struct comparison *c = r->c;
    struct path_plan plan = { "request",
                              sample->title,
                              { API_URL, NULL, sample->title, NULL, 1 },
                              .is_new = found_in == AFTER };
    struct path_result result;
    uint64_t mark;

    if (done)
        return done->mark;
    for (enum state state = BEFORE; state < STATES; state++)
        if (c->models[state] &&
            !route_index_narrow(&r->routes[state], c->models[state], &sample->request))
            plan.is_absent[state] = state == BEFORE && plan.is_new;
    c->question.request = &sample->request;
    result = compare_path(c, plan);
    c->question.request = NULL;
    for (enum state state = BEFORE; state < STATES; state++)
        if (c->models[state])
            route_index_widen(c->models[state]);
    mark = (result.is_unknown ? REQUEST_UNKNOWN : 0U) | (result.fails_after ? REQUEST_FAILS : 0U);
    item_index_add(&r->done, sample->title, (struct indexed_item){ .item = route, .mark = mark });
    return mark;
}

/* Follows a request for each rule of the route. If some rule has no request, or the outcome of one
 * is unknown, the route is also followed as a whole. */
static void compare_route(struct route_comparison *r, const struct item *route, enum state state)
{
    struct walk walk = { &r->c->surveys[state], r->c->models[state] };
    const struct sample_requests samples = samples_of(&walk, route);
    struct path_plan plan = plan_for(r->c, "route", route);
    uint64_t marks = 0;

    for (struct sample_request *sample = samples.list; sample; sample = sample->next)
        marks |= compare_request(r, route, sample, state);
    plan.is_relied_on = marks & REQUEST_FAILS;
    if ((samples.is_partial || marks & REQUEST_UNKNOWN) && item_index_begin(&r->done, route->key))
        compare_path(r->c, plan);
}

static void compare_routes(struct comparison *c)
{
    const struct scratch_mark mark = scratch_mark();
    struct route_comparison r = { c };

    for (enum state state = BEFORE; state < STATES; state++) {
        if (!c->models[state])
            continue;
        route_index_fill(&r.routes[state], c->models[state]);
        /* The mentions are gathered on first use, which must come before the routes are
         * narrowed. */
        mentions_of(&c->surveys[state].mentions, c->models[state], NULL);
    }
    for (enum state state = BEFORE; state < STATES; state++) {
        for (const enum api_kind *kind = request_route_kinds; *kind && c->models[state]; kind++) {
            for (const struct item_link *l =
                     model_list(c->models[state], *kind, c->question.namespace);
                 l; l = l->next) {
                compare_route(&r, l->item, state);
                scratch_release(mark);
            }
        }
    }
    for (enum state state = BEFORE; state < STATES; state++)
        item_index_free(&r.routes[state]);
    item_index_free(&r.done);
}

/* An APIService that the API server serves itself calls nothing. */
static void compare_webhook(struct comparison *c, const struct item *item, enum state state)
{
    struct path_plan plan = plan_for(c, "webhook", item);

    plan.breaks_callers = c->models[BEFORE] != NULL;
    if ((state == AFTER || plan.is_absent[AFTER]) &&
        (item->kind != API_API_SERVICE || json_get(parsed_of(item).spec, "service")))
        compare_path(c, plan);
}

static bool has_port(const struct model *model, const struct item *item, int32_t number)
{
    const struct service *service =
        model ? cluster_service(&model->cluster, item->namespace, item->name) : NULL;

    for (size_t i = 0; service && i < service->port_count; i++)
        if (service->ports[i].port == number)
            return true;
    return service && (!service->port_count || service->external_name || !number);
}

/* Routes and clients that name a Service are compared as paths of their own. A Service that nothing
 * names, and whose pods stay, is taken to have clients that the objects do not show. */
static bool has_unseen_clients(struct comparison *c, const struct item *item,
                               const struct service *service)
{
    const struct model *after = c->models[AFTER];

    if (mentions_of(&c->surveys[BEFORE].mentions, c->models[BEFORE], item))
        return false;
    return model_counterpart(after, item) ||
           (service->selector.count &&
            (pods_matching(&after->cluster.pods, item->namespace, &service->selector).count ||
             pods_matching(&after->templates, item->namespace, &service->selector).count));
}

static void compare_service(struct comparison *c, const struct item *item, enum state state)
{
    const struct service *service =
        cluster_service(&c->models[state]->cluster, item->namespace, item->name);
    struct path_plan plan = plan_for(c, "service", item);
    struct item_index done = { 0 }; /* a TCP port and a UDP port may share a number */

    if (!service->port_count && (state == AFTER ? plan.is_absent[BEFORE] : true))
        compare_path(c, plan);
    for (const struct service_port *p = service->ports; p < service->ports + service->port_count;
         p++) {
        plan.first.port = scratch_printf("%d", p->port);
        plan.first.protocol = comparison_loses_tcp(c, item, plan.first.port) ? "TCP" : NULL;
        for (enum state other = BEFORE; other < STATES; other++)
            plan.is_absent[other] = !has_port(c->models[other], item, p->port);
        plan.is_relied_on =
            plan.is_absent[AFTER] && !port_is_auxiliary(p) && has_unseen_clients(c, item, service);
        if ((state == BEFORE || plan.is_absent[BEFORE]) && item_index_begin(&done, plan.first.port))
            compare_path(c, plan);
    }
    item_index_free(&done);
}

static void compare_kind(struct comparison *c, enum api_kind kind,
                         void (*compare)(struct comparison *, const struct item *, enum state))
{
    const struct scratch_mark mark = scratch_mark();

    for (enum state state = BEFORE; state < STATES; state++) {
        for (const struct item_link *l =
                 c->models[state] ? model_list(c->models[state], kind, c->question.namespace)
                                  : NULL;
             l; l = l->next) {
            compare(c, l->item, state);
            scratch_release(mark);
        }
    }
}

static void gather_unchecked(struct comparison *c)
{
    const struct survey *before = &c->surveys[BEFORE];
    struct survey *after = &c->surveys[AFTER];

    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++) {
        const struct query query = { kind, c->question.namespace };
        const enum visibility visibility = api_kinds[kind].is_scanned
                                               ? visibility_of(after->model, after->queries, query)
                                               : VISIBILITY_WHOLE;

        if (visibility == VISIBILITY_FORBIDDEN || visibility == VISIBILITY_FAILED)
            after->unseen[kind] = visibility;
        if (!after->unseen[kind])
            after->unseen[kind] = before->unseen[kind];
    }
    for (size_t i = 0; i < before->not_checked.count; i++)
        walk_mark_unchecked(&(struct walk){ after }, before->not_checked.items[i]);
}

void compare_states(struct comparison *c, struct queries *queries[STATES])
{
    for (enum state state = BEFORE; state < STATES; state++)
        c->surveys[state] =
            (struct survey){ c->models[state], queries[state], &c->question, c->is_stale[state] };
    compare_routes(c);
    compare_kind(c, API_VALIDATING_WEBHOOKS, compare_webhook);
    compare_kind(c, API_MUTATING_WEBHOOKS, compare_webhook);
    compare_kind(c, API_API_SERVICE, compare_webhook);
    compare_kind(c, API_SERVICE, compare_service);
    compare_named_connections(c);
    if (c->models[BEFORE])
        compare_policy_pairs(c);
    gather_unchecked(c);
}
