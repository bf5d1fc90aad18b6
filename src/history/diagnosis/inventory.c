#include "history/diagnosis/inventory.h"

#include <assert.h>

#include "check/other_services.h"
#include "k8s/labels.h"
#include "json/scan.h"

/* The kind comes last, so that a template can go by the key's end and still start with its name. */
static char *key_of(const char *kind_name, const char *namespace, const char *name)
{
    return scratch_printf("%s/%s/%s", namespace, name, kind_name);
}

static struct item *find(const struct inventory *inventory, const char *key)
{
    struct item *item;

    HASH_FIND_STR(inventory->items, key, item);
    return item;
}

static struct item *item_for(struct inventory *inventory, const struct identity *id)
{
    const char *key = key_of(id->kind_name, id->namespace, id->name);
    struct item *item = find(inventory, key);
    char *namespace, *name;

    if (item)
        return item;
    item = xcalloc(1, sizeof *item + 2 * (strlen(key) + 1));
    item->kind = id->kind;
    item->namespace = namespace = stpcpy(item->key, key) + 1;
    item->name = name = stpcpy(namespace, id->namespace) + 1;
    item->kind_name = strrchr(item->key, '/') + 1;
    stpcpy(name, id->name);
    TABLE_ADD(inventory->items, item->key, item);
    return item;
}

static void remove_item(struct inventory *inventory, struct item *item)
{
    assert(inventory->items);
    HASH_DEL(inventory->items, item);
    free(item->text);
    free(item->wanted);
    free(item->status);
    free(item);
}

static void replace(char **slot, struct span text)
{
    free(*slot);
    *slot = text.p ? span_dup(text) : NULL;
}

static void take_result(struct inventory *inventory, struct item *item, const cJSON *result)
{
    const char *outcome = json_text(result, "outcome");
    const bool done = strcmp(outcome, "ok") == 0;

    item->write_failed = !done && strcmp(outcome, "planned") != 0;
    if (done && strcmp(json_text(result, "action"), "delete") == 0) {
        text_replace(&item->text, NULL);
        text_replace(&item->wanted, NULL);
    } else if (done && item->wanted && (inventory->once || !item->text)) {
        text_replace(&item->text, item->wanted);
    }
}

static void take_object(struct inventory *inventory, const struct record *record)
{
    const struct span none = { 0 };
    struct identity id;
    struct error err;
    struct item *item;

    if (!object_identify(record->object, &id, &err) ||
        (!record_is_seen(record) && id.kind != KIND_SLICE && id.kind != KIND_ENDPOINTS))
        return;
    item = item_for(inventory, &id);
    if (record_is_seen(record)) {
        inventory->kinds |= KIND_BIT(id.kind);
        replace(&item->text, record->type == RECORD_DELETED ? none : record->object);
    } else if (record->type == RECORD_RESULT) {
        take_result(inventory, item, record_extras(record));
    } else if (record->type != RECORD_PATCH) {
        replace(&item->wanted, record->type == RECORD_APPLY ? record->object : none);
    }
    if (!item->text && !item->wanted)
        remove_item(inventory, item);
}

static void take_status(struct inventory *inventory, const struct record *record)
{
    const cJSON *json = record_extras(record);
    struct item *service = find(
        inventory, key_of("Service", json_text(json, "namespace"), json_text(json, "service")));

    if (service)
        replace(&service->status,
                strcmp(json_text(json, "state"), "gone") == 0 ? (struct span){ 0 } : record->line);
}

static void take_start(struct inventory *inventory, struct span line)
{
    static const struct preset cosmos = { 30, 6 }; /* its numbers change no answer */
    struct record record;
    struct start start;
    struct error err;

    if (!record_parse(line, &record, &err) || !record_read_start(&record, &start, &err))
        return;
    replace(&inventory->start, line);
    inventory->kinds = start.resources ? start.kinds : inventory->kinds;
    view_update(&inventory->view, &record, 0);
    inventory->once = start.once;
    inventory->preset = json_at(record_extras(&record), "compute.options.preset") ? &cosmos : NULL;
    for (struct item *item = inventory->items; item; item = item->hh.next)
        text_replace(&item->status, NULL);
}

void inventory_update(struct inventory *inventory, const struct record *record)
{
    if (record->type == RECORD_START)
        take_start(inventory, record->line);
    else if (record->type == RECORD_RELIST)
        take_start(inventory, span_member(record->line, "start"));
    else if (record->type == RECORD_GAP || record->type == RECORD_RESUMED)
        view_update(&inventory->view, record, 0);
    else if (record->type == RECORD_STATUS)
        take_status(inventory, record);
    else if (record_is_seen(record) || record_is_want(record) || record->type == RECORD_RESULT)
        take_object(inventory, record);
}

static bool lacks_namespace(const struct item *item)
{
    const struct span metadata = span_member(span_of(item->text ? item->text : "{}"), "metadata");

    return metadata.p && item->kind != KIND_NODE &&
           !span_unquote(span_member(metadata, "namespace")).len;
}

static const char *only_namespace(const struct inventory *inventory)
{
    const char *only = NULL;

    for (const struct item *item = inventory->items; item; item = item->hh.next) {
        if (!*item->namespace || lacks_namespace(item))
            continue;
        if (only && strcmp(only, item->namespace) != 0)
            return "default";
        only = item->namespace;
    }
    return only ? scratch_printf("%s", only) : "default";
}

void inventory_fill_namespaces(struct inventory *inventory, const char *namespace)
{
    struct item *item, *next;

    namespace = namespace ? namespace : only_namespace(inventory);
    for (item = inventory->items; item && inventory->items; item = next) {
        const struct scratch_mark mark = scratch_mark();

        next = item->hh.next;
        if (lacks_namespace(item)) {
            cJSON *json = json_tree(span_of(item->text));
            struct buf text = { 0 };

            json_set(json_get(json, "metadata"), "namespace", cJSON_CreateString(namespace));
            json_add_tree(&text, json);
            remove_item(inventory, item);
            take_object(inventory,
                        &(struct record){ .type = RECORD_ADDED, .object = buf_span(&text) });
            buf_free(&text);
        }
        scratch_release(mark);
    }
}

static struct namespace_items *find_namespace(const struct inventory *inventory, const char *name)
{
    struct namespace_items *found;

    HASH_FIND_STR(inventory->namespaces, name, found);
    return found;
}

static struct namespace_items *namespace_for(struct inventory *inventory, const char *name)
{
    struct namespace_items *found = find_namespace(inventory, name);

    if (!found) {
        found = xcalloc(1, sizeof *found + strlen(name) + 1);
        stpcpy(found->name, name);
        TABLE_ADD(inventory->namespaces, found->name, found);
    }
    return found;
}

static void load(struct inventory *inventory, const struct item *item, const cJSON *json)
{
    struct change change = {
        .id = object_named(item->kind, item->namespace, item->name,
                           json_string(json_get(json, "metadata"), "uid")),
        .json = json,
        .text = span_of(item->text ? item->text : item->wanted),
    };

    cluster_update(&inventory->cluster, &change);
    if (item->kind == KIND_SERVICE)
        directory_update_service(inventory->directory, &change);
    else if (item->kind == KIND_SLICE)
        directory_update_slice(inventory->directory, &change);
    else if (item->kind == KIND_NODE)
        nodes_update(&inventory->seen_nodes, &change);
    cluster_finish_change(&inventory->cluster, &change);
}

static const struct pod *load_as_pod(struct pods *pods, const struct item *item, const cJSON *json)
{
    const struct identity id =
        object_named(KIND_POD, item->namespace, item->key + strlen(item->namespace) + 1, NULL);

    pods_update(pods, &id, json);
    return pods_find(pods, id.namespace, id.name);
}

/* A Deployment speaks for its ReplicaSets. */
static void index_workload(struct inventory *inventory, struct item *item, const cJSON *json)
{
    const cJSON *owner = object_controller(json_get(json, "metadata"));

    if (!template_of(json) || (owner && inventory_find(inventory, json_text(owner, "kind"),
                                                       item->namespace, json_text(owner, "name"))))
        return;
    item->pod = load_as_pod(&inventory->templates, item, template_of(json));
    item->own_labels = load_as_pod(&inventory->workloads, item, json);
    LL_PREPEND(namespace_for(inventory, item->namespace)->workloads, item);
}

static void index_pod(struct inventory *inventory, struct item *item, const cJSON *json)
{
    if (json_is_empty(json_get(json, "status")) && !json_at(json, "metadata.uid")) {
        index_workload(inventory, item, json);
        return;
    }
    load(inventory, item, json);
    item->pod = pods_find(&inventory->cluster.pods, item->namespace, item->name);
    LL_PREPEND(namespace_for(inventory, item->namespace)->pods, item);
    if (item->pod->created_ms > inventory->now_ms && inventory->input == INPUT_DUMP)
        inventory->now_ms = item->pod->created_ms;
}

/* Whether an administrator keeps ordinary pods off the node. Kubernetes' own taints come and go. */
static bool is_reserved(const cJSON *node)
{
    const cJSON *taints = json_array(json_get(node, "spec"), "taints"), *taint;

    cJSON_ArrayForEach(taint, taints)
        if (strcmp(json_text(taint, "effect"), "PreferNoSchedule") != 0 &&
            !span_starts_with(span_of(json_text(taint, "key")), "node.kubernetes.io/"))
            return true;
    return false;
}

static void index_node(struct inventory *inventory, struct item *item, const cJSON *json)
{
    load(inventory, item, json);
    item->is_ready = strcmp(json_text(condition_of(json, "Ready"), "status"), "True") == 0;
    item->hosts_clients =
        cluster_node(&inventory->cluster, item->name)->takes_traffic && !is_reserved(json);
    LL_PREPEND(inventory->nodes, item);
}

static void index_slice(struct inventory *inventory, struct item *item, const cJSON *json)
{
    const char *name = json_text(json_at(json, "metadata.labels"), LABEL_SERVICE_NAME);
    struct item *service = find(inventory, key_of("Service", item->namespace, name));

    load(inventory, item, json);
    if (service)
        LL_PREPEND(service->slices, item);
    else
        LL_PREPEND(namespace_for(inventory, item->namespace)->stray_slices, item);
}

static void ignore_change(struct directory *directory, const char *key)
{
    (void)directory;
    (void)key;
}

/* Circles are found through these references. */
static void index_references(struct inventory *inventory)
{
    for (const struct service *service = inventory->cluster.services; service;
         service = service->hh.next) {
        const struct scratch_mark mark = scratch_mark();
        struct request request = request_read(service, inventory->preset);

        if (request.mode == REQUEST_WANT)
            others_refer(&(struct others){ inventory->directory, &inventory->cluster,
                                           &inventory->view, service, &request });
        request_free(&request);
        scratch_release(mark);
    }
}

/* From the last to the first, so that each list comes out in the order of the input. */
void inventory_index(struct inventory *inventory)
{
    struct item *item = inventory->items;

    inventory->directory = xcalloc(1, sizeof *inventory->directory);
    inventory->directory->changed = ignore_change;
    while (item && item->hh.next)
        item = item->hh.next;
    for (; item; item = item->hh.prev) {
        const struct scratch_mark mark = scratch_mark();

        if (item->kind == KIND_POD)
            index_pod(inventory, item, item_json(item));
        else if (item->kind == KIND_NODE)
            index_node(inventory, item, item_json(item));
        else if (item->kind == KIND_SERVICE)
            load(inventory, item, item_json(item));
        else if (item->kind == KIND_SLICE)
            index_slice(inventory, item, item_json(item));
        else if (item->kind != KIND_ENDPOINTS)
            index_workload(inventory, item, item_json(item));
        scratch_release(mark);
    }
    index_references(inventory);
}

void inventory_free(struct inventory *inventory)
{
    while (inventory->items)
        remove_item(inventory, inventory->items);
    while (inventory->namespaces) {
        struct namespace_items *first = inventory->namespaces;

        HASH_DEL(inventory->namespaces, first);
        free(first);
    }
    free(inventory->start);
    cluster_free(&inventory->cluster);
    view_free(&inventory->view);
    pods_free(&inventory->templates);
    pods_free(&inventory->workloads);
    nodes_free(&inventory->seen_nodes);
    if (inventory->directory)
        directory_free(inventory->directory);
    free(inventory->directory);
}

const struct item *inventory_find(const struct inventory *inventory, const char *kind_name,
                                  const char *namespace, const char *name)
{
    return find(inventory, key_of(kind_name, namespace, name));
}

const struct item *inventory_workload_of(const struct inventory *inventory,
                                         const struct pod *template)
{
    return find(inventory, table_key(template->namespace, template->name));
}

const struct item *inventory_service_at(const struct inventory *inventory, const char *address)
{
    struct ip parsed;
    const char *key =
        ip_parse(address, &parsed) ? directory_owner_of(inventory->directory, &parsed) : NULL;

    return key ? find(inventory, table_key(key, "Service")) : NULL;
}

const struct namespace_items *inventory_namespace(const struct inventory *inventory,
                                                  const char *name)
{
    return find_namespace(inventory, name);
}

bool inventory_covers(const struct inventory *inventory, enum kind kind, const char *namespace)
{
    const cJSON *start = json_tree(span_of(inventory->start));
    const cJSON *resources = json_array(start, "resources"), *resource;

    if (!resources)
        return inventory->kinds & KIND_BIT(kind) && find_namespace(inventory, namespace);
    cJSON_ArrayForEach(resource, resources)
        if (text_equal(json_string(resource, "kind"), kinds[kind].name) &&
            !json_get(resource, "selector") && !json_get(resource, "fieldSelector") &&
            (!json_get(resource, "namespace") ||
             text_equal(json_string(resource, "namespace"), namespace)))
            return true;
    return false;
}

bool inventory_is_on_demand(const struct inventory *inventory, enum kind kind)
{
    const cJSON *start = json_tree(span_of(inventory->start));
    const cJSON *resources = json_array(start, "resources"), *resource;

    cJSON_ArrayForEach(resource, resources)
        if (text_equal(json_string(resource, "kind"), kinds[kind].name))
            return json_tristate(resource, "onDemand") == TRI_TRUE;
    return false;
}

const cJSON *item_json(const struct item *item)
{
    return json_tree(span_of(item->text ? item->text : item->wanted));
}

const char *item_title(const struct item *item)
{
    return scratch_printf("%s %s", item->kind_name, item->name);
}

const cJSON *template_of(const cJSON *workload)
{
    if (strcmp(json_text(workload, "kind"), "Pod") == 0)
        return workload;
    return json_object(json_get(workload, "spec"), "template");
}

const cJSON *condition_of(const cJSON *object, const char *type)
{
    const cJSON *conditions = json_array(json_get(object, "status"), "conditions"), *condition;

    cJSON_ArrayForEach(condition, conditions)
        if (strcmp(json_text(condition, "type"), type) == 0)
            break;
    return condition;
}
