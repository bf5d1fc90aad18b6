#include "why/path/vendors.h"

#include <fnmatch.h>

#define NGINX "nginx.ingress.kubernetes.io/"
#define TRAEFIK "traefik.ingress.kubernetes.io/"
#define ALB "alb.ingress.kubernetes.io/"
#define GKE "networking.gke.io/"

static bool alb_listens(const struct parsed *ingress, const struct http_request *request)
{
    const char *listed = item_annotation(ingress->item, ALB "listen-ports");
    const char *usual = item_annotation(ingress->item, ALB "certificate-arn") ? "[{\"HTTPS\":443}]"
                                                                              : "[{\"HTTP\":80}]";
    const cJSON *ports = json_parse(span_of(listed ? listed : usual), NULL), *port;

    cJSON_ArrayForEach(port, ports)
        if (json_int(port, request->is_https ? "HTTPS" : "HTTP", 0) == request->port)
            return true;
    return false;
}

static bool gke_listens(const struct parsed *ingress, const struct http_request *request)
{
    const struct item *item = ingress->item;

    if (!request->is_https)
        return !text_equal(item_annotation(item, "kubernetes.io/ingress.allow-http"), "false");
    return !json_is_empty(json_get(ingress->spec, "tls")) ||
           item_annotation(item, GKE "managed-certificates") ||
           item_annotation(item, "ingress.gcp.kubernetes.io/pre-shared-cert");
}

static const struct vendor vendors[] = {
    { "ingress-nginx", "k8s.io/ingress-nginx", "nginx", NGINX, "ingress-nginx",
      .falls_through = TRI_FALSE, .has_plain_prefixes = true, .merges_hosts = true,
      .prefers_older = true, .redirects_to_https = true },
    { "Traefik", "traefik.io/", "traefik", TRAEFIK, "traefik", "ranks rules by a score of its own",
      TRI_TRUE, .has_plain_prefixes = true, .has_loose_prefixes = true, .guesses_tls = true },
    { "The AWS Load Balancer Controller", "ingress.k8s.aws/alb", "alb", ALB,
      .ranking = "tries Ingresses and their hosts in the order in which they are listed",
      .falls_through = TRI_TRUE, .has_globs = true, .lists_globs = true, .needs_no_secret = true,
      .balancer_listens = alb_listens },
    { "GKE's controller", "k8s.io/ingress-gce", "gce*", GKE, .falls_through = TRI_FALSE,
      .has_globs = true, .balancer_listens = gke_listens },
};

/* An annotation whose value is "false", "none" or empty has no effect. */
static const struct {
    const char *pattern;
    enum annotation_effect effect;
} annotations[] = {
    { NGINX "canary", EFFECT_SELECTS },
    { NGINX "use-regex", EFFECT_REGEX },
    { NGINX "rewrite-target", EFFECT_REGEX },
    { NGINX "server-alias", EFFECT_ALIAS },
    { NGINX "permanent-redirect", EFFECT_REDIRECTS },
    { NGINX "temporal-redirect", EFFECT_REDIRECTS },
    { NGINX "force-ssl-redirect", EFFECT_REDIRECTS_HTTP },
    { NGINX "app-root", EFFECT_REDIRECTS_ROOT },
    { NGINX "from-to-www-redirect", EFFECT_REDIRECTS_WWW },
    { NGINX "default-backend", EFFECT_DIVERTS },
    { NGINX "ssl-passthrough", EFFECT_HOST_WIDE },
    { NGINX "auth-type", EFFECT_GUARDS },
    { NGINX "auth-url", EFFECT_GUARDS },
    { NGINX "auth-tls-secret", EFFECT_GUARDS },
    { TRAEFIK "router.priority", EFFECT_SELECTS },
    { TRAEFIK "router.pathmatcher", EFFECT_REGEX },
    { TRAEFIK "router.entrypoints", EFFECT_ENTRY_POINTS },
    { TRAEFIK "router.tls", EFFECT_TLS_ONLY },
    { TRAEFIK "router.middlewares", EFFECT_DIVERTS },
    { ALB "conditions.*", EFFECT_SELECTS },
    { ALB "group.order", EFFECT_SELECTS },
    { ALB "use-regex-path-match", EFFECT_REGEX },
    { ALB "ssl-redirect", EFFECT_REDIRECTS_HTTP },
    { ALB "auth-type", EFFECT_GUARDS },
    { ALB "inbound-cidrs", EFFECT_GUARDS },
    { GKE "v1beta1.FrontendConfig", EFFECT_TLS_ONLY },
    { "konghq.com/methods", EFFECT_SELECTS },
    { "konghq.com/headers.*", EFFECT_SELECTS },
    { "konghq.com/host-aliases", EFFECT_ALIAS },
    { "konghq.com/plugins", EFFECT_DIVERTS },
    { "nginx.org/path-regex", EFFECT_REGEX },
    { "nginx.org/mergeable-ingress-type", EFFECT_SELECTS },
    { "haproxy.org/route-acl", EFFECT_SELECTS },
    { "haproxy.org/request-redirect", EFFECT_DIVERTS },
    { "zalando.org/skipper-*", EFFECT_SELECTS },
    { "*/server-snippet*", EFFECT_HOST_WIDE },
    { "*snippet*", EFFECT_DIVERTS },
    { "*list-source-range", EFFECT_GUARDS },
};

const struct vendor *vendor_of(const struct item *class, const char *class_name)
{
    static const struct vendor unknown;
    const cJSON *spec = parsed_of(class).spec;
    const char *controller = text_or(spec, "controller", json_text(spec, "controllerName"));

    for (const struct vendor *v = vendors; v < vendors + COUNT_OF(vendors); v++)
        if (class ? text_begins_with(controller, v->controller)
                  : fnmatch(v->class_name, class_name, 0) == 0)
            return v;
    return &unknown;
}

const cJSON *vendor_annotation(const struct vendor *vendor, const struct parsed *ingress,
                               enum annotation_effect effect)
{
    const cJSON *all = json_object(json_get(ingress->json, "metadata"), "annotations"), *annotation;

    cJSON_ArrayForEach(annotation, all) {
        const char *value = cJSON_GetStringValue(annotation);

        if (!value || !*value || strcmp(value, "false") == 0 || strcmp(value, "none") == 0 ||
            (vendor->domain && !text_begins_with(annotation->string, vendor->domain)))
            continue;
        for (size_t i = 0; i < COUNT_OF(annotations); i++)
            if (annotations[i].effect == effect &&
                fnmatch(annotations[i].pattern, annotation->string, 0) == 0)
                return annotation;
    }
    return NULL;
}
