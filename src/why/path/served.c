/* From a workload or a pod to every path that ends there: the routes and webhooks that lead to the
 * Services which select it, and those Services that no route leads to. */
#include "why/path/reliance.h"
#include "why/path/routing.h"

static void follow_callers(struct walk *walk, const struct item *service, struct item_index *seen)
{
    bool has_caller = false;

    for (const struct service_mention *m =
             mentions_of(&walk->survey->mentions, walk->model, service);
         m; m = m->next) {
        has_caller |= m->is_route;
        if (m->is_route && item_index_begin(seen, m->by->key))
            walk_to(walk,
                    (struct path_step){ m->by->kind, m->by->namespace, m->by->name, NULL, 1 });
    }
    if (!has_caller)
        walk_to(walk,
                (struct path_step){ API_SERVICE, service->namespace, service->name, NULL, 1 });
}

bool hop_served(struct walk *walk, struct path_step *step)
{
    const bool sees_services = walk_needs_all(walk, (struct query){ API_SERVICE, step->namespace });
    const struct path_step *last = walk->path->prev;
    struct item_index seen = { 0 };

    if (step->from)
        return false;
    for (const enum api_kind *kind = routing_kinds; *kind; kind++)
        walk_sees_everywhere(walk, *kind);
    for (const struct item_link *l = model_list(walk->model, API_SERVICE, step->namespace); l;
         l = l->next)
        if (step->item->pod && walk_wants(walk, step->namespace, l->item->name))
            follow_callers(walk, l->item, &seen);
    item_index_free(&seen);
    walk_share_out(last->next);
    if (!last->next)
        step->verdict = sees_services ? "no Service selects it" : "its Services could not be seen";
    return true;
}
