#include "why/path/ingress.h"

#define ANNOTATION_CLASS "kubernetes.io/ingress.class"
#define ANNOTATION_DEFAULT_CLASS "ingressclass.kubernetes.io/is-default-class"

struct ingress_class ingress_class_named(struct walk *walk, const char *name)
{
    const struct item *item = model_find(walk->model, API_INGRESS_CLASS, "", name);

    walk_has_all(walk, (struct query){ API_INGRESS_CLASS });
    return (struct ingress_class){ name, item, vendor_of(item, name) };
}

/* Of several defaults, the API server gives a new Ingress the newest. */
static const char *default_class_name(struct walk *walk)
{
    const char *name = NO_INGRESS_CLASS;
    int64_t newest_ms = 0;

    walk_has_all(walk, (struct query){ API_INGRESS_CLASS });
    for (const struct item_link *l = model_list(walk->model, API_INGRESS_CLASS, NULL); l;
         l = l->next) {
        if (text_equal(item_annotation(l->item, ANNOTATION_DEFAULT_CLASS), "true") &&
            creation_of(item_json(l->item)) > newest_ms) {
            newest_ms = creation_of(item_json(l->item));
            name = l->item->name;
        }
    }
    return name;
}

const char *ingress_class_name(struct walk *walk, const struct parsed *ingress)
{
    const char *name = json_filled(ingress->spec, "ingressClassName");

    if (!name)
        name = json_filled(json_at(ingress->json, "metadata.annotations"), ANNOTATION_CLASS);
    return name ? name : default_class_name(walk);
}

static void add_path(struct ingress_path **list, struct ingress_path path)
{
    struct ingress_path *copy = scratch_alloc(sizeof *copy);

    *copy = path;
    copy->title = path.type ? scratch_printf("rule %s%s (%s)", path.host, path.path, path.type)
                            : "default backend";
    DL_APPEND(*list, copy);
}

/* The versions before v1 call the default backend "backend". */
static const cJSON *default_backend_of(const struct parsed *ingress)
{
    const cJSON *backend = json_object(ingress->spec, "defaultBackend");

    return backend ? backend : json_object(ingress->spec, "backend");
}

const struct ingress_path *ingress_paths(const struct parsed *ingress)
{
    const cJSON *rules = json_array(ingress->spec, "rules"), *rule, *path;
    struct ingress_path *list = NULL;

    cJSON_ArrayForEach(rule, rules) {
        const cJSON *paths = json_array(json_get(rule, "http"), "paths");

        cJSON_ArrayForEach(path, paths)
            add_path(&list, (struct ingress_path){
                                .host = json_text(rule, "host"),
                                .type = text_or(path, "pathType", "ImplementationSpecific"),
                                .path = json_text(path, "path"),
                                .backend = json_get(path, "backend") });
    }
    if (default_backend_of(ingress))
        add_path(&list, (struct ingress_path){
                            .host = "", .path = "", .backend = default_backend_of(ingress) });
    return list;
}

struct ingress_backend ingress_backend_of(const cJSON *backend)
{
    const cJSON *service = json_get(backend, "service");
    const cJSON *holder = service ? json_get(service, "port") : backend;
    const int number = (int)json_int(holder, service ? "number" : "servicePort", 0);

    return (struct ingress_backend){ service ? json_filled(service, "name")
                                             : json_filled(backend, "serviceName"),
                                     number
                                         ? scratch_printf("%d", number)
                                         : json_filled(holder, service ? "name" : "servicePort") };
}

const char *ingress_action_key(const char *name)
{
    return scratch_printf("alb.ingress.kubernetes.io/actions.%s", name);
}

uint64_t ingress_backend_hash(const struct item *ingress, const cJSON *backend)
{
    const struct ingress_backend b = ingress_backend_of(backend);

    return hash_text(hash_text(hash_text(0, ingress->namespace), b.name ? b.name : ingress->name),
                     b.port ? b.port : "");
}

int ingress_alias_rank(const struct parsed *ingress, const struct vendor *vendor, const char *host)
{
    const cJSON *alias = vendor_annotation(vendor, ingress, EFFECT_ALIAS);
    int best = HOST_MISSED;

    for (char *rest = alias ? scratch_printf("%s", alias->valuestring) : NULL; rest;) {
        const char *name = strsep(&rest, ", ");
        const int rank = *name ? host_rank(name, host, WILDCARD_MANY_LABELS) : HOST_MISSED;

        best = rank > best ? rank : best;
    }
    return best;
}

const cJSON *ingress_host_annotation(const struct parsed *ingress, const struct vendor *vendor,
                                     const char *host)
{
    const cJSON *alias = vendor_annotation(vendor, ingress, EFFECT_ALIAS);
    const cJSON *www = vendor_annotation(vendor, ingress, EFFECT_REDIRECTS_WWW);
    const cJSON *rules = www ? json_array(ingress->spec, "rules") : NULL, *rule;
    const char *twin =
        text_begins_with(host, "www.") ? host + strlen("www.") : scratch_printf("www.%s", host);

    cJSON_ArrayForEach(rule, rules)
        if (strcmp(json_text(rule, "host"), twin) == 0)
            return www;
    return alias && strchr(alias->valuestring, '~') ? alias : NULL;
}

int ingress_host_rank(const struct parsed *ingress, const struct vendor *vendor, const char *host)
{
    const cJSON *rules = json_array(ingress->spec, "rules"), *rule;
    int best = ingress_alias_rank(ingress, vendor, host);

    cJSON_ArrayForEach(rule, rules) {
        const int rank = host_rank(json_text(rule, "host"), host, WILDCARD_ONE_LABEL);

        best = rank > best ? rank : best;
    }
    if (!best && (default_backend_of(ingress) || ingress_host_annotation(ingress, vendor, host)))
        return HOST_ANY;
    return best;
}

const char *ingress_balancer(const struct parsed *ingress)
{
    const char *group = item_annotation(ingress->item, "alb.ingress.kubernetes.io/group.name");
    const cJSON *addresses = json_array(json_at(ingress->json, "status.loadBalancer"), "ingress");
    const cJSON *address = addresses ? addresses->child : NULL;

    return group ? group : text_or(address, "ip", text_or(address, "hostname", ingress->item->key));
}

bool ingress_lacks_class(struct walk *walk, const struct parsed *ingress,
                         struct ingress_class class)
{
    return !class.item && json_is_empty(json_at(ingress->json, "status.loadBalancer.ingress")) &&
           cluster_lacks(walk, API_INGRESS_CLASS, NULL, class.name);
}

bool ingress_has_certificate_for(const struct parsed *ingress, const char *host)
{
    const cJSON *entries = json_array(ingress->spec, "tls"), *tls, *name;

    cJSON_ArrayForEach(tls, entries) {
        const cJSON *names = json_array(tls, "hosts");

        cJSON_ArrayForEach(name, names)
            if (cJSON_IsString(name) && (strcmp(name->valuestring, host) == 0 ||
                                         host_rank(name->valuestring, host, WILDCARD_ONE_LABEL)))
                return true;
    }
    return false;
}

bool ingress_lacks_certificate(struct walk *walk, const struct item *ingress, const cJSON *tls)
{
    const char *name = json_filled(tls, "secretName");

    return name && cluster_lacks(walk, API_SECRET, ingress->namespace, name);
}

/* A missing Secret is only a Suspect: the default certificate may be a wildcard that covers the
 * host. */
void ingress_blame_certificate(struct walk *walk, const struct item *ingress, const cJSON *tls)
{
    const char *name = json_text(tls, "secretName"), *elsewhere = "";
    size_t tries = 0;

    for (const struct item_link *l = model_list(walk->model, API_SECRET, NULL);
         l && tries++ < walk->search_limit; l = l->next)
        if (strcmp(l->item->name, name) == 0)
            elsewhere = scratch_printf(" (there is one in %s)", l->item->namespace);
    walk_blame(walk, (struct cause){ CAUSE_NO_CERTIFICATE, ingress,
                                     scratch_printf("its TLS Secret %s does not exist in %s%s, so "
                                                    "clients get the controller's default "
                                                    "certificate, or none",
                                                    name, ingress->namespace, elsewhere),
                                     HARM_SUSPECT });
    walk->step->doubt = scratch_printf("the TLS Secret %s does not exist", name);
}
