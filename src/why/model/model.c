#include "why/model/model.h"

#include "base/clock.h"
#include "k8s/labels.h"
#include "why/model/checks.h"
#include "why/model/published.h"
#include "json/scan.h"

struct item_list {
    UT_hash_handle hh;
    struct item_link *first;
    char key[];
};

/* The key is NAMESPACE/NAME/KIND. A pod template is stored under NAME/KIND, which is unique and
 * still begins with the workload's name. */
static const char *key_of(const char *kind_name, const char *namespace, const char *name)
{
    return scratch_printf("%s/%s/%s", namespace, name, kind_name);
}

static struct item *find(const struct model *model, const char *key)
{
    struct item *item;

    HASH_FIND_STR(model->items, key, item);
    return item;
}

static struct item_list *find_list(const struct model *model, enum api_kind kind, const char *scope)
{
    const char *key = scratch_printf("%d %s", kind, scope);
    struct item_list *list;

    HASH_FIND_STR(model->lists, key, list);
    return list;
}

static void leave_list(struct model *model, struct item_link *link)
{
    struct item_list *list = link->list;

    if (!list)
        return;
    DL_DELETE(list->first, link);
    link->list = NULL;
    if (!list->first) {
        HASH_DEL(model->lists, list);
        free(list);
    }
}

/* A NULL scope only takes the item out of its present list. */
static void join_list(struct model *model, struct item *item, int which, const char *scope)
{
    struct item_link *link = &item->links[which];
    struct item_list *list = scope ? find_list(model, item->kind, scope) : NULL;

    if (list && list == link->list)
        return;
    leave_list(model, link);
    if (!scope)
        return;
    if (!list) {
        const char *key = scratch_printf("%d %s", item->kind, scope);

        list = xcalloc(1, sizeof *list + strlen(key) + 1);
        stpcpy(list->key, key);
        TABLE_ADD(model->lists, list->key, list);
    }
    link->list = list;
    link->item = item;
    DL_APPEND(list->first, link);
}

static const char *parent_scope(const char *kind_name, const char *namespace, const char *name)
{
    return name ? key_of(kind_name, namespace, name) : NULL;
}

static const char *address_scope(const char *address)
{
    struct ip parsed;

    return ip_parse(address, &parsed) ? scratch_printf("at %s", ip_format(&parsed).text) : NULL;
}

/* The key under which model_children() finds the item. For a Service it is the first cluster IP,
 * which model_service_at() looks up. */
static const char *parent_of(const struct item *item, const cJSON *json)
{
    const cJSON *reference;

    switch (item->kind) {
    case API_SERVICE:
        return address_scope(json_text(json_get(json, "spec"), "clusterIP"));
    case API_EVENT:
        reference = json_get(json, json_get(json, "regarding") ? "regarding" : "involvedObject");
        break;
    case API_AUTOSCALER:
    case API_SCALED_OBJECT:
        reference = json_at(json, "spec.scaleTargetRef");
        if (!json_filled(reference, "kind"))
            return parent_scope("Deployment", item->namespace, json_string(reference, "name"));
        break;
    default:
        reference = item->is_template ? object_controller(json_get(json, "metadata")) : NULL;
    }
    return parent_scope(json_text(reference, "kind"), item->namespace,
                        json_string(reference, "name"));
}

static struct item *item_for(struct model *model, const struct identity *id)
{
    const char *key = key_of(id->kind_name, id->namespace, id->name);
    struct item *item = find(model, key);
    char *namespace, *name;

    if (item)
        return item;
    item = xcalloc(1, sizeof *item + 2 * (strlen(key) + 1));
    item->kind = api_kind_of(id->api_version, id->kind_name);
    item->namespace = namespace = stpcpy(item->key, key) + 1;
    item->name = name = stpcpy(namespace, id->namespace) + 1;
    item->kind_name = strrchr(item->key, '/') + 1;
    stpcpy(name, id->name);
    TABLE_ADD(model->items, item->key, item);
    join_list(model, item, LINK_KIND, "*");
    join_list(model, item, LINK_NAMESPACE, item->namespace);
    if (item->kind == API_SLICE || item->kind == API_ENDPOINTS)
        item->publication = xcalloc(1, sizeof *item->publication);
    return item;
}

static void remove_item(struct model *model, struct item *item)
{
    for (int i = 0; i < ITEM_LINKS; i++)
        leave_list(model, &item->links[i]);
    HASH_DEL(model->items, item);
    publication_free(item->publication);
    free(item->text);
    free(item);
}

static const struct pod *put_as_pod(struct pods *pods, const struct item *item, const cJSON *json)
{
    const struct identity id =
        object_named(KIND_POD, item->namespace, item->key + strlen(item->namespace) + 1, NULL);

    pods_discard(pods, pods_update(pods, &id, json));
    return pods_find(pods, id.namespace, id.name);
}

static void put_in_cluster(struct model *model, const struct item *item, const cJSON *json)
{
    struct change change = {
        .id = object_named(kind_of("v1", item->kind_name), item->namespace, item->name,
                           json_string(json_get(json, "metadata"), "uid")),
        .json = json,
        .text = span_of(item->text),
    };

    cluster_update(&model->cluster, &change);
    cluster_finish_change(&model->cluster, &change);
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

/* The JSON is NULL for an object that goes. */
static void index_item(struct model *model, struct item *item, const cJSON *json)
{
    const bool was_template = item->is_template;
    const bool makes_pods = item->kind == API_OTHER || api_kinds[item->kind].is_workload;

    item->is_template =
        template_of(json) && (makes_pods || (item->kind == API_POD && !item->is_deployed));
    item->pod = NULL;
    if (item->kind == API_POD || item->kind == API_NODE || item->kind == API_SERVICE)
        put_in_cluster(model, item, item->is_template ? NULL : json);
    if (item->kind == API_CRON_JOB) {
        item->pod = put_as_pod(&model->cron_templates, item, template_of(json));
    } else if (item->is_template || was_template) {
        item->pod =
            put_as_pod(&model->templates, item, item->is_template ? template_of(json) : NULL);
        put_as_pod(&model->own_labels, item, item->is_template && makes_pods ? json : NULL);
    }
    if (item->kind == API_POD && !item->is_template)
        item->pod = pods_find(&model->cluster.pods, item->namespace, item->name);
    if (item->kind == API_NODE && json) {
        item->is_ready = object_is_ready(json);
        item->hosts_clients =
            cluster_node(&model->cluster, item->name)->takes_traffic && !is_reserved(json);
    }
    join_list(model, item, LINK_PARENT, json ? parent_of(item, json) : NULL);
}

static void index_published(struct model *model, struct item *item)
{
    const char *service = publication_refresh(item);

    if (!item->text && !item->publication->wanted)
        remove_item(model, item);
    else
        join_list(model, item, LINK_PARENT, parent_scope("Service", item->namespace, service));
}

const struct item *model_put(struct model *model, const struct identity *id, struct span text,
                             struct origin origin)
{
    struct item *item = item_for(model, id);

    model->has_kind[item->kind] = true;
    free(item->text);
    item->text = span_dup(text);
    item->origin = origin;
    item->is_deployed = *id->uid || (item->kind == API_POD &&
                                     !json_is_empty(json_tree(span_member(text, "status"))));
    model->has_deployed |= item->is_deployed;
    if (item->publication) {
        item->publication->version = strtoull(id->resource_version, NULL, 10);
        index_published(model, item);
    } else {
        index_item(model, item, json_tree(text));
    }
    return item;
}

void model_outdate_slices(struct model *model, const struct item *service)
{
    find(model, service->key)->has_outdated_slices = true;
}

void model_delete(struct model *model, const struct identity *id)
{
    struct item *item = find(model, key_of(id->kind_name, id->namespace, id->name));

    if (!item)
        return;
    if (item->publication) {
        text_replace(&item->text, NULL);
        index_published(model, item);
    } else {
        index_item(model, item, NULL);
        remove_item(model, item);
    }
}

bool model_identify(struct span object, struct identity *id, enum api_kind *kind)
{
    struct error err;

    if (!object_identify(object, id, &err))
        return false;
    *kind = api_kind_of(id->api_version, id->kind_name);
    if (api_kinds[*kind].is_cluster_wide)
        id->namespace = "";
    else if (!*id->namespace)
        id->namespace = "default";
    if (*kind == API_OTHER ? api_kind_by_word(id->kind_name) != API_OTHER
                           : api_kinds[*kind].shares_name)
        id->kind_name = scratch_printf("%s.%.*s", id->kind_name, /* as Knative's Service is */
                                       (int)strcspn(id->api_version, "/"), id->api_version);
    return true;
}

static void take_object(struct model *model, const struct record *record)
{
    struct identity id;
    enum api_kind kind;
    struct item *item;

    if (!model_identify(record->object, &id, &kind))
        return;
    if (record->type == RECORD_DELETED) {
        model_delete(model, &id);
    } else if (record_is_seen(record)) {
        model_put(model, &id, record->object, (struct origin){ 0 });
    } else if (kind == API_SLICE || kind == API_ENDPOINTS) {
        item = item_for(model, &id);
        publication_update(item, record, model->once);
        index_published(model, item);
    }
}

static void take_start(struct model *model, struct span line)
{
    static const struct preset cosmos = { 30, 6 }; /* its numbers change no answer */
    struct record record;
    struct start start;
    struct error err;

    if (!record_parse(line, &record, &err) || !record_read_start(&record, &start, &err))
        return;
    model->once = start.once;
    model->preset = json_at(record_extras(&record), "compute.options.preset") ? &cosmos : NULL;
    model->runs++;
}

void model_update(struct model *model, const struct record *record)
{
    const enum record_type type = record->type;

    view_update(&model->view, record, model->now_ms);
    if (type == RECORD_START || type == RECORD_RELIST)
        take_start(model, type == RECORD_START ? record->line : span_member(record->line, "start"));
    else if (type == RECORD_VERDICT || type == RECORD_DNS || type == RECORD_STATUS)
        check_states_update(&model->checks, record, model->runs, model->now_ms);
    else if (record_is_seen(record) || record_is_want(record) || type == RECORD_RESULT)
        take_object(model, record);
}

bool model_knows_time(const struct model *model)
{
    return model->input != INPUT_FILES || model->has_clock;
}

void model_free(struct model *model)
{
    while (model->items)
        remove_item(model, model->items);
    cluster_free(&model->cluster);
    pods_free(&model->templates);
    pods_free(&model->cron_templates);
    pods_free(&model->own_labels);
    check_states_free(&model->checks);
    view_free(&model->view);
}

const struct item *model_find(const struct model *model, enum api_kind kind, const char *namespace,
                              const char *name)
{
    const struct api_kind_info *info = &api_kinds[kind];

    return info->name
               ? find(model, key_of(info->name, info->is_cluster_wide ? "" : namespace, name))
               : NULL;
}

const struct item *model_counterpart(const struct model *model, const struct item *of_another)
{
    return find(model, of_another->key);
}

bool model_has_lost(const struct model *model, enum api_kind kind, const char *namespace,
                    const char *name)
{
    return model->before_change && model_find(model->before_change, kind, namespace, name) &&
           !model_find(model, kind, namespace, name);
}

const struct item *model_version_before(const struct model *model, const struct item *item)
{
    return model->before_change ? model_counterpart(model->before_change, item) : NULL;
}

const struct item *model_owner(const struct model *model, const struct item *item)
{
    const cJSON *owner = object_controller(item_metadata(item));

    return owner ? find(model,
                        key_of(json_text(owner, "kind"), item->namespace, json_text(owner, "name")))
                 : NULL;
}

const struct item *model_template_owner(const struct model *model, const struct pod *template)
{
    return find(model, table_key(template->namespace, template->name));
}

static const struct item_link *first_of(const struct item_list *list)
{
    return list ? list->first : NULL;
}

const struct item *model_service_at(const struct model *model, const char *address)
{
    const char *scope = address_scope(address);
    const struct item_link *link = scope ? first_of(find_list(model, API_SERVICE, scope)) : NULL;

    return link ? link->item : NULL;
}

const struct item_link *model_list(const struct model *model, enum api_kind kind,
                                   const char *namespace)
{
    if (!namespace && model->narrowed[kind].is_set)
        return model->narrowed[kind].first;
    return first_of(
        find_list(model, kind, namespace && !api_kinds[kind].is_cluster_wide ? namespace : "*"));
}

const struct item_link *model_children(const struct model *model, enum api_kind kind,
                                       const char *parent_kind, const char *namespace,
                                       const char *parent_name)
{
    return first_of(find_list(model, kind, key_of(parent_kind, namespace, parent_name)));
}

bool model_has_namespace(const struct model *model, const char *namespace)
{
    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++)
        if (!api_kinds[kind].is_cluster_wide && model_list(model, kind, namespace))
            return true;
    return model_find(model, API_NAMESPACE, "", namespace) != NULL;
}

static struct span text_of(const struct item *item)
{
    return span_of(item->text ? item->text : item->publication->wanted);
}

const cJSON *item_json(const struct item *item)
{
    return json_tree(text_of(item));
}

const cJSON *item_metadata(const struct item *item)
{
    return json_tree(span_member(text_of(item), "metadata"));
}

const char *item_title(const struct item *item)
{
    return scratch_printf("%s %s", item->kind_name, item->name);
}

const char *item_annotation(const struct item *item, const char *key)
{
    const struct span metadata = span_member(text_of(item), "metadata");

    return json_decode(span_member(span_member(metadata, "annotations"), key));
}

const cJSON *template_of(const cJSON *workload)
{
    if (strcmp(json_text(workload, "kind"), "Pod") == 0)
        return workload;
    if (strcmp(json_text(workload, "kind"), "CronJob") == 0)
        workload = json_at(workload, "spec.jobTemplate");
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

bool condition_is_true(const cJSON *condition)
{
    return strcmp(json_text(condition, "status"), "True") == 0;
}

int64_t time_of(const cJSON *object, const char *key)
{
    int64_t ms = 0;

    return time_parse(json_text(object, key), &ms) && ms > 0 ? ms : 0;
}

const cJSON *element_named(const cJSON *array, const char *name)
{
    const cJSON *element;

    cJSON_ArrayForEach(element, array)
        if (strcmp(json_text(element, "name"), name) == 0)
            break;
    return element;
}
