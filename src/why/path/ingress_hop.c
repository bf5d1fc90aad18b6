/* From an Ingress, through its class and its controller, to the backend of the rule that took the
 * request, or with no request to all of its backends. */
#include "why/path/controller.h"
#include "why/path/ingress.h"
#include "why/path/reliance.h"

static const char *other_classes(const struct walk *walk)
{
    cJSON *names = cJSON_CreateArray();

    for (const struct item_link *l = model_list(walk->model, API_INGRESS_CLASS, NULL); l;
         l = l->next)
        names_add(names, l->item->name);
    return names->child ? scratch_printf("; the cluster has only %s", names_in_brief(names)) : "";
}

/* False if no controller serves the Ingress. That is certain only for a missing ingressClassName,
 * since many controllers serve an Ingress that has no class, or only the older annotation. */
static bool check_class(struct walk *walk, const struct parsed *ingress, struct ingress_class class)
{
    const bool is_named = json_filled(ingress->spec, "ingressClassName") != NULL;
    const char *message;

    if (!ingress_lacks_class(walk, ingress, class))
        return true;
    message = strcmp(class.name, NO_INGRESS_CLASS) == 0
                  ? "it names no class, and no IngressClass is the default"
                  : scratch_printf("its IngressClass %s does not exist", class.name);
    message =
        scratch_printf("%s, so %s%s", message,
                       is_named ? "no controller serves it" : "perhaps no controller serves it",
                       other_classes(walk));
    if (is_named) {
        walk_fails(walk, (struct cause){ CAUSE_NO_CLASS, NULL, message });
        return false;
    }
    walk_blame(walk, (struct cause){ CAUSE_NO_CLASS, NULL, message, HARM_SUSPECT });
    walk->step->doubt = message;
    return true;
}

/* An Ingress that the change of --diff moves to another class cannot have its new address yet. */
static void check_balancer(struct walk *walk, const struct parsed *ingress)
{
    const struct parsed before = parsed_of(model_version_before(walk->model, ingress->item));

    if (ingress->item->is_deployed &&
        json_is_empty(json_at(ingress->json, "status.loadBalancer.ingress")) &&
        json_is_empty(json_at(before.json, "status.loadBalancer.ingress")))
        walk_blame(walk, (struct cause){ CAUSE_LOAD_BALANCER_PENDING, NULL,
                                         "it has no address, so its load balancer may not exist",
                                         .advice = "read its Events" });
}

static const cJSON *redirect_of(const struct vendor *vendor, const struct parsed *ingress,
                                const struct http_request *request)
{
    const cJSON *redirect = vendor_annotation(vendor, ingress, EFFECT_REDIRECTS);

    if (!redirect && request && !request->is_https)
        redirect = vendor_annotation(vendor, ingress, EFFECT_REDIRECTS_HTTP);
    if (!redirect && request && strcmp(request->path, "/") == 0)
        redirect = vendor_annotation(vendor, ingress, EFFECT_REDIRECTS_ROOT);
    return redirect;
}

static bool doubt_annotation(struct walk *walk, const cJSON *annotation, const char *effect)
{
    if (annotation)
        walk_doubts(walk, NULL, scratch_printf("its annotation %s %s", annotation->string, effect));
    return annotation != NULL;
}

static void follow_action(struct walk *walk, const char *name)
{
    const char *key = ingress_action_key(name);
    const char *action = item_annotation(walk->step->item, key);
    const char *type =
        action
            ? cJSON_GetStringValue(cJSON_GetObjectItem(json_parse(span_of(action), NULL), "type"))
            : NULL;

    if (!action) {
        walk_fails(walk, (struct cause){ CAUSE_NO_BACKEND, NULL,
                                         scratch_printf("it lacks the annotation %s, which a "
                                                        "backend refers to",
                                                        key) });
    } else if (text_equal(type, "redirect") || text_equal(type, "fixed-response")) {
        walk->step->answer = scratch_printf("its action %s answers with a %s", name, type);
        walk_ends(walk, OUTCOME_ANSWERED);
    } else {
        walk_doubts(walk, NULL, scratch_printf("its annotation %s chooses the backend", key));
        walk_ends(walk, OUTCOME_UNKNOWN);
    }
}

static void follow_backend(struct walk *walk, const cJSON *json, const char *title, bool may_divert)
{
    const struct ingress_backend backend = ingress_backend_of(json);
    const cJSON *resource = json_get(json, "resource");

    if (resource) {
        walk_doubts(walk, NULL,
                    scratch_printf("its %s sends requests to the %s %s", title,
                                   json_text(resource, "kind"), json_text(resource, "name")));
        walk_ends(walk, OUTCOME_UNKNOWN);
    } else if (!backend.name || !backend.port) {
        walk_fails(walk, (struct cause){
                             CAUSE_NO_BACKEND, NULL,
                             scratch_printf("its %s does not name a Service and a port", title) });
    } else if (strcmp(backend.port, "use-annotation") == 0) {
        follow_action(walk, backend.name);
    } else {
        walk_to(walk, (struct path_step){ API_SERVICE, walk->step->namespace, backend.name,
                                          backend.port, 1, .may_be_bypassed = may_divert });
    }
}

static const char *path_key(const char *class_name, const struct ingress_path *p)
{
    return scratch_printf("path %s %s", class_name, p->title);
}

/* A canary, and the like, repeats another Ingress's rule on purpose. */
static bool may_conflict(const struct vendor *vendor, const struct parsed *ingress)
{
    return !vendor_annotation(vendor, ingress, EFFECT_SELECTS) &&
           !vendor_annotation(vendor, ingress, EFFECT_ENTRY_POINTS) &&
           !vendor_annotation(vendor, ingress, EFFECT_TLS_ONLY) && !vendor->has_globs;
}

static void index_ingresses(struct walk *walk)
{
    if (!item_index_begin(&walk->survey->index, "ingresses"))
        return;
    walk_sees_everywhere(walk, API_INGRESS);
    for (const struct item_link *l = model_list(walk->model, API_INGRESS, NULL); l; l = l->next) {
        const struct scratch_mark mark = scratch_mark();
        const struct parsed ingress = parsed_of(l->item);
        const struct ingress_class class =
            ingress_class_named(walk, ingress_class_name(walk, &ingress));

        for (const struct ingress_path *p = ingress_paths(&ingress); p; p = p->next)
            if (p->type && may_conflict(class.vendor, &ingress))
                item_index_add(&walk->survey->index, path_key(class.name, p),
                               (struct indexed_item){ NULL, l->item, creation_of(ingress.json),
                                                      ingress_backend_hash(l->item, p->backend) });
        scratch_release(mark);
    }
}

static void check_conflict(struct walk *walk, const struct parsed *ingress,
                           struct ingress_class class, const struct ingress_path *p)
{
    const struct indexed_item *senior =
        item_index_find(&walk->survey->index, path_key(class.name, p));

    if (senior && may_conflict(class.vendor, ingress) &&
        senior->mark != ingress_backend_hash(ingress->item, p->backend))
        walk_blame(walk,
                   (struct cause){ CAUSE_SHADOWED, NULL,
                                   scratch_printf("its %s may get no request: %s has the same "
                                                  "rule, with another backend",
                                                  p->title, full_title(senior->item)) });
}

/* Many paths often lead to one backend, which is followed once. */
static bool is_first_with_backend(const struct item *ingress, const struct ingress_path *list,
                                  const struct ingress_path *p)
{
    const uint64_t hash = ingress_backend_hash(ingress, p->backend);

    while (list != p && ingress_backend_hash(ingress, list->backend) != hash)
        list = list->next;
    return list == p;
}

static void follow_all(struct walk *walk, const struct parsed *ingress, struct ingress_class class,
                       bool may_divert)
{
    const cJSON *entries = json_array(ingress->spec, "tls"), *tls;
    const struct ingress_path *paths = ingress_paths(ingress);
    const struct path_step *last = walk->path->prev;

    index_ingresses(walk);
    cJSON_ArrayForEach(tls, entries)
        if (!class.vendor->needs_no_secret && ingress_lacks_certificate(walk, ingress->item, tls))
            ingress_blame_certificate(walk, ingress->item, tls);
    for (const struct ingress_path *p = paths; p; p = p->next) {
        const char *service = ingress_backend_of(p->backend).name;

        if (!walk_wants(walk, ingress->item->namespace, service ? service : ""))
            continue;
        check_conflict(walk, ingress, class, p);
        if (is_first_with_backend(ingress->item, paths, p))
            follow_backend(walk, p->backend, p->title, may_divert);
    }
    walk_share_out(last->next);
    if (!paths)
        walk->step->verdict = "it has no path and no default backend";
}

bool hop_ingress(struct walk *walk, struct path_step *step)
{
    const struct parsed ingress = step->rule ? step->rule->route : parsed_of(step->item);
    const struct ingress_class class =
        ingress_class_named(walk, ingress_class_name(walk, &ingress));
    const struct vendor *vendor = class.vendor;
    const cJSON *redirect = redirect_of(vendor, &ingress, walk->survey->question->request);
    bool may_divert;

    if (!check_class(walk, &ingress, class))
        return true;
    if (class.item && !step->from)
        walk_pass(walk, class.item);
    if (vendor->balancer_listens)
        check_balancer(walk, &ingress);
    controller_visit(walk, controller_service(walk, &ingress, vendor), 1);
    doubt_annotation(walk, vendor_annotation(vendor, &ingress, EFFECT_GUARDS),
                     "may refuse a request");
    may_divert = doubt_annotation(walk, vendor_annotation(vendor, &ingress, EFFECT_DIVERTS),
                                  "may answer a request, or send it elsewhere");
    if (redirect) {
        step->answer =
            scratch_printf("its annotation %s answers with a redirect", redirect->string);
        walk_ends(walk, OUTCOME_ANSWERED);
    } else if (step->rule) {
        follow_backend(walk, step->rule->rule, step->rule->title, may_divert);
    } else {
        follow_all(walk, &ingress, class, may_divert);
    }
    return true;
}
