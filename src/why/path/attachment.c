#include "why/path/attachment.h"

#include <strings.h>

#include "why/model/label_selector.h"

#define LABEL_NAMESPACE_NAME "kubernetes.io/metadata.name"

const enum api_kind gateway_route_kinds[] = { API_HTTP_ROUTE, API_GRPC_ROUTE, API_OTHER };

struct parent parent_of_route(const struct parsed *route, const cJSON *reference)
{
    const char *group = text_or(reference, "group", GATEWAY_GROUP);
    const char *namespace = json_filled(reference, "namespace");

    return (struct parent){ route, reference,
                            strchr(group, '/') ? API_OTHER
                                               : api_kind_of(scratch_printf("%s/v1", group),
                                                             text_or(reference, "kind", "Gateway")),
                            namespace ? namespace : route->item->namespace,
                            json_text(reference, "name") };
}

bool parent_is(const struct parent *parent, const struct item *gateway)
{
    return parent->kind == gateway->kind && strcmp(parent->name, gateway->name) == 0 &&
           strcmp(parent->namespace, gateway->namespace) == 0;
}

bool parents_name_one_object(const struct parent *a, const struct parent *b)
{
    return a->kind == b->kind && strcmp(a->name, b->name) == 0 &&
           strcmp(a->namespace, b->namespace) == 0;
}

const char *parent_title(const struct parent *parent)
{
    return scratch_printf("%s %s/%s", text_or(parent->reference, "kind", "Gateway"),
                          parent->namespace, parent->name);
}

/* NULL unless the reference is meant for a Gateway, and has a mistake in its kind or its group. */
static const char *misspelling_in(const struct parent *parent)
{
    const char *kind = text_or(parent->reference, "kind", "Gateway");
    const char *group = text_or(parent->reference, "group", GATEWAY_GROUP);

    if (parent->kind == API_GATEWAY ||
        !(is_typo_of(kind, "Gateway") || strcasecmp(kind, "Gateway") == 0))
        return NULL;
    if (strcmp(group, GATEWAY_GROUP) == 0)
        return scratch_printf("has the kind %s, which should be Gateway", kind);
    if (!*group || is_typo_of(group, GATEWAY_GROUP) || text_begins_with(group, GATEWAY_GROUP "/"))
        return scratch_printf("has the group \"%s\", which should be " GATEWAY_GROUP, group);
    return NULL;
}

bool parent_is_in_mesh(const struct parent *parent)
{
    return !HAS_ANY_PART(text_or(parent->reference, "kind", "Gateway"), "Gateway", "ListenerSet") &&
           !misspelling_in(parent);
}

/* The Gateway that the reference would name but for a typo, or a forgotten namespace. Names that
 * have a digit, such as edge-1 and edge-2, differ on purpose. */
static const struct item *similar_gateway(const struct walk *walk, const struct parent *parent)
{
    size_t left = walk->search_limit;

    for (const struct item_link *l = model_list(walk->model, API_GATEWAY, NULL); l && left--;
         l = l->next) {
        const struct item *gateway = l->item;

        if (strcmp(gateway->namespace, parent->namespace) == 0
                ? is_typo_of(parent->name, gateway->name) && !strpbrk(parent->name, "0123456789")
                : strcmp(gateway->name, parent->name) == 0 &&
                      !json_filled(parent->reference, "namespace"))
            return gateway;
    }
    return NULL;
}

struct missing_parent parent_missing(struct walk *walk, const struct parent *parent)
{
    const struct item *similar;

    if (parent->kind != API_GATEWAY)
        return (struct missing_parent){ misspelling_in(parent), true };
    if (cluster_lacks(walk, API_GATEWAY, parent->namespace, parent->name))
        return (struct missing_parent){ "does not exist", true };
    if (walk->model->has_deployed ||
        model_find(walk->model, API_GATEWAY, parent->namespace, parent->name))
        return (struct missing_parent){ 0 };
    similar = similar_gateway(walk, parent);
    return (struct missing_parent){
        similar ? scratch_printf("is not in the manifests, which have the %s", full_title(similar))
                : NULL
    };
}

static bool are_same_parents(const struct parent *a, const struct parent *b)
{
    return parents_name_one_object(a, b) &&
           strcmp(json_text(a->reference, "sectionName"), json_text(b->reference, "sectionName")) ==
               0 &&
           json_int(a->reference, "port", 0) == json_int(b->reference, "port", 0);
}

static const cJSON *find_condition(const struct parsed *route, const struct parent *parent,
                                   const char *type)
{
    const cJSON *statuses = json_at(route->json, "status.parents"), *status;

    cJSON_ArrayForEach(status, statuses) {
        const struct parent reported = parent_of_route(route, json_get(status, "parentRef"));
        const cJSON *condition = current_condition(route, status, type);

        if (condition && (!parent || are_same_parents(parent, &reported)))
            return condition;
    }
    return NULL;
}

const cJSON *parent_condition(const struct parent *parent, const char *type)
{
    return find_condition(parent->route, parent, type);
}

const cJSON *route_condition(const struct parsed *route, const char *type)
{
    return find_condition(route, NULL, type);
}

static bool covers(const char *pattern, const char *hostname)
{
    return host_rank(pattern, hostname, WILDCARD_MANY_LABELS) != HOST_MISSED;
}

cJSON *common_hostnames(const struct parsed *route, const cJSON *listener)
{
    const cJSON *hostnames = json_array(route->spec, "hostnames"), *hostname;
    const char *own = json_text(listener, "hostname");
    cJSON *common = cJSON_CreateArray();

    if (json_is_empty(hostnames))
        names_add(common, own);
    cJSON_ArrayForEach(hostname, hostnames) {
        const char *name = cJSON_GetStringValue(hostname);

        if (name && covers(own, name))
            names_add(common, name);
        else if (name && covers(name, own))
            names_add(common, own);
    }
    return common;
}

int route_host_rank(const struct parsed *route, const cJSON *listener, const char *host)
{
    int best = HOST_MISSED;

    for (const cJSON *name = common_hostnames(route, listener)->child; name; name = name->next) {
        const int rank = host_rank(name->valuestring, host, WILDCARD_MANY_LABELS);

        best = rank > best ? rank : best;
    }
    return best;
}

static bool allows_kind(const cJSON *listener, const struct item *route)
{
    const cJSON *allowed = json_at(listener, "allowedRoutes.kinds"), *kind;
    const char *protocol = json_text(listener, "protocol");

    if (strcmp(protocol, "HTTP") != 0 && strcmp(protocol, "HTTPS") != 0 && !strchr(protocol, '/'))
        return false;
    cJSON_ArrayForEach(kind, allowed)
        if (strcmp(json_text(kind, "kind"), route->kind_name) == 0 &&
            strcmp(text_or(kind, "group", GATEWAY_GROUP), GATEWAY_GROUP) == 0)
            return true;
    return json_is_empty(allowed);
}

/* The API server labels every namespace with its name, so that label needs no object. */
static enum fit selects_namespace(struct walk *walk, const cJSON *json, const char *name)
{
    const struct item *namespace = model_find(walk->model, API_NAMESPACE, "", name);
    const cJSON *labels = namespace ? json_get(item_metadata(namespace), "labels") : NULL;
    struct selector selector = { 0 };
    enum fit fit = json && label_selector_read(json, &selector) ? FIT_YES : FIT_NO;

    for (size_t i = 0; i < selector.count && fit != FIT_NO; i++) {
        const struct requirement *r = &selector.items[i];
        const bool is_name = strcmp(r->key, LABEL_NAMESPACE_NAME) == 0;

        if (!is_name && !namespace)
            fit = FIT_MAYBE;
        else if (!requirement_holds(r, is_name ? name : json_string(labels, r->key)))
            fit = FIT_NO;
    }
    selector_free(&selector);
    if (fit == FIT_MAYBE)
        walk_has_all(walk, (struct query){ API_NAMESPACE, .name = name });
    return fit;
}

static struct attachment refusal(const struct parent *parent, int progress, const char *why)
{
    const cJSON *accepted = parent_condition(parent, "Accepted");

    return (struct attachment){
        FIT_NO, progress == MISSED_ACCEPTANCE ? CAUSE_REJECTED : CAUSE_NOT_ATTACHED,
        scratch_printf("is not attached to the %s: %s%s%s", parent_title(parent), why,
                       *why && condition_is_false(accepted) ? "; " : "",
                       condition_is_false(accepted) ? condition_quoted(accepted) : ""),
        progress
    };
}

static struct attachment check_namespace(struct walk *walk, const struct parent *parent,
                                         const cJSON *listener)
{
    const cJSON *namespaces = json_at(listener, "allowedRoutes.namespaces");
    const char *from = text_or(namespaces, "from", "Same"), *name = json_text(listener, "name");
    const char *namespace = parent->route->item->namespace;
    const cJSON *accepted = parent_condition(parent, "Accepted");
    const bool selects = strcmp(from, "Selector") == 0;
    enum fit fit = FIT_NO;

    if (selects)
        fit = selects_namespace(walk, json_get(namespaces, "selector"), namespace);
    else if (strcmp(from, "All") == 0 || strcmp(namespace, parent->namespace) == 0)
        fit = FIT_YES;
    if (fit == FIT_NO)
        return refusal(parent, MISSED_NAMESPACE,
                       selects ? scratch_printf("the selector in allowedRoutes of the listener %s "
                                                "does not match the namespace %s",
                                                name, namespace)
                               : scratch_printf("allowedRoutes of the listener %s admits only "
                                                "routes from the namespace %s",
                                                name, parent->namespace));
    if (condition_is_false(accepted))
        return refusal(parent, MISSED_ACCEPTANCE, "");
    if (fit == FIT_MAYBE && !condition_is_true(accepted))
        return (struct attachment){ FIT_MAYBE,
                                    .why = scratch_printf("is attached only if the namespace %s, "
                                                          "which could not be seen, has the labels "
                                                          "that the listener %s selects",
                                                          namespace, name) };
    return (struct attachment){ FIT_YES };
}

/* Without the listeners, only a route that asks for none in particular and names its own hosts is
 * taken to be attached. In a cluster its controller must also have accepted it. */
static struct attachment attachment_to_unseen(const struct parent *parent)
{
    const cJSON *accepted = parent_condition(parent, "Accepted");
    const bool is_gateway = parent->kind == API_GATEWAY;

    if (condition_is_false(accepted))
        return refusal(parent, MISSED_ACCEPTANCE, "");
    if (is_gateway && (condition_is_true(accepted) || !parent->route->item->is_deployed) &&
        !json_get(parent->reference, "sectionName") && !json_get(parent->reference, "port") &&
        !json_is_empty(json_get(parent->route->spec, "hostnames")))
        return (struct attachment){ FIT_YES };
    return (struct attachment){
        FIT_MAYBE,
        .why = scratch_printf("depends on the listeners of the %s, which %s", parent_title(parent),
                              is_gateway ? "could not be seen" : "is not followed")
    };
}

struct attachment attachment_to(struct walk *walk, const struct parent *parent,
                                const cJSON *listener)
{
    const char *section = json_filled(parent->reference, "sectionName");
    const char *name = json_text(listener, "name");
    const int64_t port = json_int(parent->reference, "port", 0);

    if (!listener)
        return attachment_to_unseen(parent);
    if (section && strcmp(section, name) != 0)
        return refusal(
            parent, MISSED_LISTENER,
            scratch_printf("it asks for a listener named %s, and not for %s", section, name));
    if (port && port != json_int(listener, "port", 0))
        return refusal(parent, MISSED_LISTENER,
                       scratch_printf("it asks for port %d, and the listener %s has port %d",
                                      (int)port, name, (int)json_int(listener, "port", 0)));
    if (!common_hostnames(parent->route, listener)->child)
        return refusal(parent, MISSED_HOSTNAME,
                       scratch_printf("none of its hostnames fits %s, that of the listener %s",
                                      json_text(listener, "hostname"), name));
    if (!allows_kind(listener, parent->route->item))
        return refusal(
            parent, MISSED_KIND,
            scratch_printf("the protocol or allowedRoutes of the listener %s admits no %s", name,
                           parent->route->item->kind_name));
    return check_namespace(walk, parent, listener);
}

struct attachment attachment_better(struct attachment a, struct attachment b)
{
    return b.fit > a.fit || (b.fit == a.fit && b.progress > a.progress) ? b : a;
}

/* A grant that names no object is found under the name "". */
static const char *grant_key(const char *from_kind, const char *from_namespace, const char *to_kind,
                             const char *to_namespace, const char *to_name)
{
    return scratch_printf("grant %s/%s %s/%s/%s", from_kind, from_namespace, to_kind, to_namespace,
                          to_name);
}

static void index_grant(struct item_index *index, const struct item *item)
{
    const cJSON *spec = parsed_of(item).spec, *from, *to;
    const cJSON *froms = json_array(spec, "from"), *tos = json_array(spec, "to");

    cJSON_ArrayForEach(from, froms)
        cJSON_ArrayForEach(to, tos)
            if (strcmp(json_text(from, "group"), GATEWAY_GROUP) == 0 && !json_filled(to, "group"))
                item_index_add(index,
                               grant_key(json_text(from, "kind"), json_text(from, "namespace"),
                                         json_text(to, "kind"), item->namespace,
                                         json_text(to, "name")),
                               (struct indexed_item){ .item = item });
}

static bool has_grant(struct walk *walk, const struct item *from, struct query to, const char *name)
{
    struct item_index *index = &walk->survey->index;

    if (item_index_begin(index, "grants"))
        for (const struct item_link *l = model_list(walk->model, API_REFERENCE_GRANT, NULL); l;
             l = l->next)
            index_grant(index, l->item);
    return item_index_find(index, grant_key(from->kind_name, from->namespace,
                                            api_kinds[to.kind].name, to.namespace, name)) != NULL;
}

/* Manifests that have the target object would also have its ReferenceGrant, if there were one. */
enum fit reference_is_granted(struct walk *walk, const struct item *from, struct query to,
                              const cJSON *condition)
{
    const struct item *target = model_find(walk->model, to.kind, to.namespace, to.name);

    if (strcmp(from->namespace, to.namespace) == 0 || has_grant(walk, from, to, "") ||
        has_grant(walk, from, to, to.name))
        return FIT_YES;
    if (walk_has_all(walk, (struct query){ API_REFERENCE_GRANT, to.namespace }) ||
        (target && !target->is_deployed && !walk->model->has_deployed) ||
        strcmp(json_text(condition, "reason"), "RefNotPermitted") == 0)
        return FIT_NO;
    return condition_is_true(condition) ? FIT_YES : FIT_MAYBE;
}
