#include "why/path/route_backends.h"

#include "why/path/attachment.h"
#include "why/path/reliance.h"

struct followed_rule {
    struct walk *walk;
    const struct parsed *route;
    const char *title;
    const cJSON *resolved; /* the route's condition ResolvedRefs, or NULL */
    bool may_divert;       /* a vendor's filter may keep requests from the backends */
    bool is_in_mesh;       /* no Gateway serves it, so it needs neither grants nor backends */
};

static void end_in_doubt(const struct followed_rule *r, const char *doubt)
{
    walk_doubts(r->walk, r->route->item, scratch_printf("its %s %s", r->title, doubt));
    walk_ends(r->walk, OUTCOME_UNKNOWN);
}

static void fail_backend(const struct followed_rule *r, enum cause_type type, enum harm harm,
                         const char *trouble)
{
    const bool is_confirmed = condition_is_false(r->resolved);

    walk_fails(
        r->walk,
        (struct cause){ type, r->route->item,
                        scratch_printf("its %s %s%s%s", r->title, trouble, is_confirmed ? "; " : "",
                                       is_confirmed ? condition_quoted(r->resolved) : ""),
                        harm });
}

/* Recordings of earlier releases have none of these members, so one of them must be there. */
static bool redirects_to_itself(const cJSON *redirect, const struct http_request *request)
{
    const char *scheme = json_filled(redirect, "scheme"), *host = json_filled(redirect, "hostname");
    const int usual_port = request->is_https ? 443 : 80;

    return (scheme || host) && !json_get(redirect, "path") &&
           (!scheme || strcmp(scheme, request->is_https ? "https" : "http") == 0) &&
           (!host || strcmp(host, request->host) == 0) && request->port == usual_port &&
           json_int(redirect, "port", usual_port) == usual_port;
}

static void follow_redirect(const struct followed_rule *r, const cJSON *redirect)
{
    const struct http_request *request = r->walk->survey->question->request;

    if (request && redirects_to_itself(redirect, request)) {
        walk_fails(r->walk,
                   (struct cause){ CAUSE_REDIRECT_LOOP, r->route->item,
                                   scratch_printf("its %s redirects to the same URL", r->title) });
        return;
    }
    r->walk->step->answer = scratch_printf("its %s answers with a redirect (%d)", r->title,
                                           (int)json_int(redirect, "statusCode", 302));
    walk_ends(r->walk, OUTCOME_ANSWERED);
}

/* Reports whether a filter answers the request. Those that only edit it change nothing here. */
static bool apply_filters(struct followed_rule *r, const cJSON *holder)
{
    const cJSON *filters = json_array(holder, "filters"), *filter;

    cJSON_ArrayForEach(filter, filters) {
        const char *type = json_text(filter, "type");
        const cJSON *extension = json_get(filter, "extensionRef");

        if (strcmp(type, "RequestRedirect") == 0) {
            follow_redirect(r, json_get(filter, "requestRedirect"));
            return true;
        }
        if (HAS_ANY_PART(type, "HeaderModifier", "URLRewrite", "RequestMirror", "CORS"))
            continue;
        r->may_divert |= extension != NULL;
        walk_doubts(r->walk, r->route->item,
                    scratch_printf("its %s has the filter %s", r->title,
                                   extension ? scratch_printf("%s %s", json_text(extension, "kind"),
                                                              json_text(extension, "name"))
                                             : type));
    }
    return false;
}

/* A controller must answer 500 for a kind of backend that it does not know, and only the route's
 * status says whether it knows this one. In manifests, a kind from a widely supported group makes
 * the outcome unknown, and any other is a Suspect. */
static void follow_other_kind(const struct followed_rule *r, const cJSON *backend)
{
    const char *group = json_text(backend, "group");
    const char *what =
        scratch_printf("sends requests to the %s%s%s %s", text_or(backend, "kind", "Service"),
                       *group ? "." : "", group, json_text(backend, "name"));
    const bool is_refused = strcmp(json_text(r->resolved, "reason"), "InvalidKind") == 0;

    if (is_refused || (!*group && !condition_is_true(r->resolved)))
        fail_backend(r, CAUSE_BACKEND_KIND, HARM_FAULT,
                     scratch_printf("%s, which is no kind of backend", what));
    else if (r->route->item->is_deployed ||
             HAS_ANY_PART(group, "k8s.io", "envoyproxy.io", "istio.io", "traefik.io", "gke.io",
                          "kgateway.dev", "agentgateway.dev", "solo.io", "k8s.aws", "konghq.com") ||
             strcmp(group, "core") == 0)
        end_in_doubt(r, what);
    else
        fail_backend(
            r, CAUSE_BACKEND_KIND, HARM_SUSPECT,
            scratch_printf("%s, which gives 500 unless the controller knows that kind", what));
}

static struct query service_named_by(const struct parsed *route, const cJSON *backend)
{
    const char *namespace = json_filled(backend, "namespace");

    return (struct query){ API_SERVICE, namespace ? namespace : route->item->namespace,
                           .name = json_text(backend, "name") };
}

bool route_rule_is_wanted(const struct walk *walk, const struct parsed *route, const cJSON *rule)
{
    const cJSON *backends = json_array(rule, "backendRefs"), *backend;

    cJSON_ArrayForEach(backend, backends) {
        const struct query service = service_named_by(route, backend);

        if (walk_wants(walk, service.namespace, service.name))
            return true;
    }
    return walk_wants(walk, "", "");
}

static void follow_backend(struct followed_rule r, const cJSON *backend, double share)
{
    const struct query service = service_named_by(r.route, backend);
    const char *title = scratch_printf("the Service %s/%s", service.namespace, service.name);
    const int port = (int)json_int(backend, "port", 0);
    const struct service *target =
        cluster_service(&r.walk->model->cluster, service.namespace, service.name);
    enum fit granted;

    if (!walk_wants(r.walk, service.namespace, service.name) || apply_filters(&r, backend))
        return;
    if (json_filled(backend, "group") ||
        strcmp(text_or(backend, "kind", "Service"), "Service") != 0) {
        follow_other_kind(&r, backend);
        return;
    }
    granted =
        r.is_in_mesh ? FIT_YES : reference_is_granted(r.walk, r.route->item, service, r.resolved);
    if (target && target->external_name)
        walk_doubts(r.walk, r.route->item,
                    scratch_printf("its %s sends requests to %s, whose type ExternalName many "
                                   "controllers refuse",
                                   r.title, title));
    if (granted == FIT_NO)
        fail_backend(
            &r, CAUSE_NOT_GRANTED, HARM_USUAL,
            scratch_printf("sends requests to %s, and no ReferenceGrant there allows that", title));
    else if (granted == FIT_MAYBE)
        end_in_doubt(&r, scratch_printf(
                             "needs a ReferenceGrant for %s, and those could not be seen", title));
    else if (!port)
        fail_backend(&r, CAUSE_NO_BACKEND, HARM_FAULT,
                     scratch_printf("gives no port number for %s", title));
    else
        walk_to(r.walk, (struct path_step){ API_SERVICE, service.namespace, service.name,
                                            scratch_printf("%d", port), share,
                                            .may_be_bypassed = r.may_divert });
}

static double weight_of(const cJSON *backend)
{
    const int64_t weight = json_int(backend, "weight", 1);

    return weight > 0 ? (double)weight : 0;
}

static bool is_in_mesh(const struct parsed *route)
{
    const cJSON *references = json_array(route->spec, "parentRefs"), *reference;

    cJSON_ArrayForEach(reference, references) {
        const struct parent parent = parent_of_route(route, reference);

        if (!parent_is_in_mesh(&parent))
            return false;
    }
    return !json_is_empty(references);
}

/* A rule without backends may block a path on purpose, so it is a Fault only for a request that it
 * takes. */
void route_follow_rule(struct walk *walk, const struct parsed *route, const cJSON *rule,
                       const char *title)
{
    const cJSON *backends = json_array(rule, "backendRefs"), *backend;
    struct followed_rule r = { walk, route, title, route_condition(route, "ResolvedRefs"),
                               .is_in_mesh = is_in_mesh(route) };
    double total = 0;

    if (apply_filters(&r, rule))
        return;
    cJSON_ArrayForEach(backend, backends)
        total += weight_of(backend);
    cJSON_ArrayForEach(backend, backends)
        if (weight_of(backend) > 0)
            follow_backend(r, backend, weight_of(backend) / total);
    if (total > 0)
        return;
    if (r.may_divert || r.is_in_mesh)
        walk_ends(walk, OUTCOME_UNKNOWN);
    else
        fail_backend(&r, CAUSE_NO_BACKEND, walk->step->rule ? HARM_FAULT : HARM_SUSPECT,
                     json_is_empty(backends) ? "has no backend, so it answers 500"
                                             : "gives every backend the weight 0");
}
