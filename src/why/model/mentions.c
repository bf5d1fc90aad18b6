#include "why/model/mentions.h"

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

struct mentioned_service {
    UT_hash_handle hh;
    const struct item *service;
    struct service_mention *first;
};

/* The object that is being read. */
struct reading {
    struct mentions *mentions;
    const struct model *model;
    const struct item *item;
};

const enum api_kind routing_kinds[] = {
    API_INGRESS,           API_HTTP_ROUTE,  API_GRPC_ROUTE, API_VALIDATING_WEBHOOKS,
    API_MUTATING_WEBHOOKS, API_API_SERVICE, API_OTHER
};

static struct mentioned_service *find(const struct mentions *mentions, const struct item *service)
{
    struct mentioned_service *entry;

    HASH_FIND_PTR(mentions->services, &service, entry);
    return entry;
}

static void add(const struct reading *r, const char *namespace, const char *name, const char *port)
{
    const struct item *service =
        model_find(r->model, API_SERVICE, namespace ? namespace : r->item->namespace, name);
    struct mentioned_service *entry = service ? find(r->mentions, service) : NULL;
    struct service_mention *mention;

    if (!service)
        return;
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->service = service;
        HASH_ADD_PTR(r->mentions->services, service, entry);
    }
    mention = xcalloc(1, sizeof *mention + strlen(port) + 1);
    mention->by = r->item;
    mention->is_route = !r->item->pod;
    stpcpy(mention->port, port);
    LL_PREPEND(entry->first, mention);
}

/* An Ingress gives {number} or {name}, and the other kinds a plain number. */
static const char *port_text(const cJSON *port)
{
    if (cJSON_IsObject(port))
        port = json_get(port, json_get(port, "number") ? "number" : "name");
    if (cJSON_IsNumber(port))
        return scratch_printf("%d", port->valueint);
    return port && cJSON_IsString(port) ? port->valuestring : "";
}

static void add_reference(const struct reading *r, const cJSON *reference)
{
    const char *kind = json_filled(reference, "kind");

    if ((!kind || strcmp(kind, "Service") == 0) && json_int(reference, "weight", 1) != 0)
        add(r, json_filled(reference, "namespace"), json_text(reference, "name"),
            port_text(json_get(reference, "port")));
}

/* Every routing kind keeps its references under one of three names, at some depth. */
static void read_references(const struct reading *r, const cJSON *json)
{
    const cJSON *references = json_array(json, "backendRefs"), *child;

    if (json_object(json, "service"))
        add_reference(r, json_get(json, "service"));
    if (json_string(json, "serviceName"))
        add(r, NULL, json_text(json, "serviceName"), port_text(json_get(json, "servicePort")));
    cJSON_ArrayForEach(child, references)
        add_reference(r, child);
    cJSON_ArrayForEach(child, json)
        read_references(r, child);
}

/* A single word counts as a host only where its place says so: before a port, in a URL, or as the
 * whole value of a setting that is named for a host. */
static void read_hosts(const struct reading *r, const char *text, bool names_a_host)
{
    for (const char *p = text; *(p += strcspn(p, HOST_LETTERS));) {
        const size_t len = strspn(p, HOST_LETTERS);
        const size_t digits = p[len] == ':' ? strspn(p + len + 1, "0123456789") : 0;
        const bool in_url = p - text >= 2 && (p[-1] == '@' || (p[-1] == '/' && p[-2] == '/'));
        char *rest = scratch_copy(p, len);
        const char *name = strsep(&rest, "."), *namespace = strsep(&rest, ".");
        const bool is_host = digits || in_url || (names_a_host && p == text && !p[len]);

        if (rest ? span_starts_with(span_of(rest), "svc") : is_host)
            add(r, namespace, name, digits ? scratch_copy(p + len + 1, digits) : "");
        p += len;
    }
}

static bool is_named_for_a_host(const char *variable)
{
    return strcasestr(variable, "host") || strcasestr(variable, "addr") ||
           strcasestr(variable, "server") || strcasestr(variable, "endpoint");
}

static void read_containers(const struct reading *r, const cJSON *template)
{
    const cJSON *containers = json_array(json_get(template, "spec"), "containers"), *container;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *lists[] = { json_array(container, "env"), json_array(container, "command"),
                                 json_array(container, "args") };
        const cJSON *element;

        for (size_t i = 0; i < COUNT_OF(lists); i++)
            cJSON_ArrayForEach(element, lists[i])
                read_hosts(
                    r, cJSON_IsString(element) ? element->valuestring : json_text(element, "value"),
                    is_named_for_a_host(json_text(element, "name")));
    }
}

/* A pod that runs is a client. In manifests, a template stands for its pods. */
static bool is_client(const struct item *item)
{
    if (!item->text || !(strstr(item->text, "\"env\"") || strstr(item->text, "\"args\"") ||
                         strstr(item->text, "\"command\"")))
        return false;
    return item->pod && (item->is_template ? !item->is_deployed : item->pod->phase != POD_FINISHED);
}

static void fill(struct mentions *mentions, const struct model *model)
{
    const struct scratch_mark mark = scratch_mark();

    for (const struct item *item = model->items; item; item = item->hh.next) {
        if (is_client(item))
            read_containers(&(struct reading){ mentions, model, item },
                            template_of(item_json(item)));
        scratch_release(mark);
    }
    for (const enum api_kind *kind = routing_kinds; *kind; kind++) {
        for (const struct item_link *l = model_list(model, *kind, NULL); l; l = l->next) {
            const cJSON *json = item_json(l->item);

            read_references(&(struct reading){ mentions, model, l->item },
                            json_get(json, json_get(json, "webhooks") ? "webhooks" : "spec"));
            scratch_release(mark);
        }
    }
    mentions->is_filled = true;
}

const struct service_mention *mentions_of(struct mentions *mentions, const struct model *model,
                                          const struct item *service)
{
    const struct mentioned_service *entry;

    if (!mentions->is_filled)
        fill(mentions, model);
    entry = find(mentions, service);
    return entry ? entry->first : NULL;
}

void mentions_free(struct mentions *mentions)
{
    while (mentions->services) {
        struct mentioned_service *entry = mentions->services;
        struct service_mention *mention, *next;

        LL_FOREACH_SAFE(entry->first, mention, next)
            free(mention);
        HASH_DEL(mentions->services, entry);
        free(entry);
    }
    mentions->is_filled = false;
}
