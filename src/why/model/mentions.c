#include "why/model/mentions.h"

#include "k8s/derived.h"

struct mentioned_service {
    UT_hash_handle hh;
    const struct item *service;
    struct service_mention *first;
};

/* The object that is being read. */
struct mention_reading {
    struct mentions *mentions;
    const struct model *model;
    const struct item *item;
    const struct item_index *hosts; /* the Services, by the digests of their host names */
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

static void add(const struct mention_reading *r, const struct item *service, const char *port)
{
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

static const struct item *service_named(const struct mention_reading *r, const char *namespace,
                                        const char *name)
{
    return model_find(r->model, API_SERVICE, namespace ? namespace : r->item->namespace, name);
}

static void add_reference(const struct mention_reading *r, const cJSON *reference)
{
    const char *kind = json_filled(reference, "kind");

    if ((!kind || strcmp(kind, "Service") == 0) && json_int(reference, "weight", 1) != 0)
        add(r, service_named(r, json_filled(reference, "namespace"), json_text(reference, "name")),
            port_text(json_get(reference, "port")));
}

/* Every routing kind keeps its references under one of three names, at some depth. */
static void read_references(const struct mention_reading *r, const cJSON *json)
{
    const cJSON *references = json_array(json, "backendRefs"), *child;

    if (json_object(json, "service"))
        add_reference(r, json_get(json, "service"));
    if (json_string(json, "serviceName"))
        add(r, service_named(r, NULL, json_text(json, "serviceName")),
            port_text(json_get(json, "servicePort")));
    cJSON_ArrayForEach(child, references)
        add_reference(r, child);
    cJSON_ArrayForEach(child, json)
        read_references(r, child);
}

/* NAME.NAMESPACE means a Service everywhere, and NAME alone only in its own namespace. */
void hosts_index_services(struct item_index *hosts, const struct model *model)
{
    const struct scratch_mark mark = scratch_mark();

    for (const struct item_link *l = model_list(model, API_SERVICE, NULL); l; l = l->next) {
        const struct item *service = l->item;
        const struct indexed_item entry = { .item = service };

        item_index_add(hosts, host_digest(service->name, service->namespace), entry);
        item_index_add(hosts, table_key(service->namespace, host_digest(service->name, NULL)),
                       entry);
        scratch_release(mark);
    }
}

const struct item *service_of_host(const struct item_index *hosts, const char *namespace,
                                   const cJSON *host)
{
    const char *digest = json_text(host, "digest");
    const struct indexed_item *found = item_index_find(hosts, table_key(namespace, digest));

    found = found ? found : item_index_find(hosts, digest);
    return found ? found->item : NULL;
}

static void read_containers(const struct mention_reading *r, const cJSON *template)
{
    const cJSON *containers = json_array(json_get(template, "spec"), "containers"), *container;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *hosts = container_hosts(container), *host;

        cJSON_ArrayForEach(host, hosts)
            add(r, service_of_host(r->hosts, r->item->namespace, host),
                port_text(json_get(host, "port")));
    }
}

/* A pod that has not finished is a client. In manifests, a pod template stands for its pods. */
static bool is_client(const struct item *item)
{
    if (!item->text || !text_may_name_hosts(item->text))
        return false;
    return item->pod && (item->is_template ? !item->is_deployed : item->pod->phase != POD_FINISHED);
}

static void fill(struct mentions *mentions, const struct model *model)
{
    const struct scratch_mark mark = scratch_mark();
    struct item_index hosts = { 0 };

    hosts_index_services(&hosts, model);
    for (const struct item *item = model->items; item; item = item->hh.next) {
        if (is_client(item))
            read_containers(&(struct mention_reading){ mentions, model, item, &hosts },
                            template_of(item_json(item)));
        scratch_release(mark);
    }
    for (const enum api_kind *kind = routing_kinds; *kind; kind++) {
        for (const struct item_link *l = model_list(model, *kind, NULL); l; l = l->next) {
            const cJSON *json = item_json(l->item);

            read_references(&(struct mention_reading){ mentions, model, l->item },
                            json_get(json, json_get(json, "webhooks") ? "webhooks" : "spec"));
            scratch_release(mark);
        }
    }
    item_index_free(&hosts);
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
