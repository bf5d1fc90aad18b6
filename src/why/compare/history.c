#include "why/compare/history.h"

#include "why/compare/edit.h"
#include "why/model/checks.h"
#include "json/scan.h"

static struct followed_service *find(const struct history *history, const char *namespace)
{
    struct followed_service *service;

    LL_FOREACH(history->services, service)
        if (strcmp(service->namespace, namespace) == 0)
            break;
    return service;
}

static struct followed_service *follow(struct history *history, const char *namespace)
{
    const struct question *question = history->question;
    struct followed_service *service = find(history, namespace);

    if (!service) {
        service = xcalloc(1, sizeof *service + strlen(namespace) + 1);
        stpcpy(service->namespace, namespace);
        service->timeline =
            (struct timeline){ service->namespace, question->name, question->timeline,
                               question->all, .all_touched = true };
        LL_APPEND(history->services, service);
    }
    return service;
}

void history_follow(struct history *history, const char *namespace, const char *name)
{
    if (text_equal(name, history->question->name) &&
        question_may_mean(history->question, namespace))
        follow(history, namespace);
}

/* Brings every timeline up to date. It waits only for the first listing of a run: a later listing
 * prints just the differences, so the model stays complete while it lasts. */
static void settle(struct history *history, const struct model *model)
{
    if (history->is_restarting)
        return;
    for (struct followed_service *service = history->services; service; service = service->next)
        timeline_update(&service->timeline, model, history->moment);
    history->moment.is_exact = true;
}

static bool is_settled(const struct history *history)
{
    for (const struct followed_service *service = history->services; service;
         service = service->next)
        if (service->timeline.touched.first || service->timeline.all_touched)
            return false;
    return true;
}

static void touch_all(struct history *history)
{
    for (struct followed_service *service = history->services; service; service = service->next)
        service->timeline.all_touched = true;
}

/* Leaves out the resourceVersion and the status, which change without changing any row. */
static uint64_t settings_hash(const char *service_text)
{
    const struct span text = span_of(service_text ? service_text : "{}");
    const struct span spec = span_member(text, "spec");
    const struct span notes = span_member(span_member(text, "metadata"), "annotations");

    return hash_bytes(hash_bytes(service_text != NULL, spec.p, spec.len), notes.p, notes.len);
}

static void note_service(struct history *history, struct followed_service *service,
                         const struct item *item)
{
    struct timeline *timeline = &service->timeline;

    if (settings_hash(item ? item->text : NULL) == settings_hash(service->text))
        return;
    if (!item)
        timeline_add(timeline, history->moment, "service-deleted", "the Service was deleted");
    else if (service->text)
        timeline_add(timeline, history->moment, "service-edited",
                     edit_describe(json_tree(span_of(service->text)), item_json(item)));
    else if (!history->stream.listing && history->moment.is_exact)
        timeline_add(timeline, history->moment, "service-created", "the Service was created");
    text_replace(&service->text, item ? item->text : NULL);
    timeline->all_touched = true;
}

static void touch_published(struct timeline *timeline, const struct model *model,
                            const struct item *item)
{
    const struct item_link *link =
        item && !timeline->all_touched
            ? model_children(model, item->kind, "Service", timeline->namespace, timeline->service)
            : NULL;

    if (!link || link->list != item->links[LINK_PARENT].list)
        return;
    for (enum listing_side side = SIDE_WANTED; side < SIDES; side++) {
        const struct listed_endpoints *list = listed_endpoints_of(item, side);

        for (size_t i = 0; i < list->count; i++)
            timeline_touch(timeline, list->items[i].key);
    }
    timeline_touch(timeline, endpoint_key("", false)); /* an empty one may change the rows' basis */
}

static void touch_node(struct history *history, const struct model *model, const char *node)
{
    const struct pod_list pods = pods_on_node(&model->cluster.pods, node);

    for (size_t i = 0; i < pods.count; i++) {
        struct followed_service *service = find(history, pods.items[i]->namespace);

        if (service)
            timeline_touch(&service->timeline, endpoint_key(pods.items[i]->name, true));
    }
}

static void apply_object(struct history *history, struct model *model, const struct record *record)
{
    struct followed_service *service;
    const struct item *item;
    struct identity id;
    enum api_kind kind;
    bool existed;

    if (!model_identify(record->object, &id, &kind))
        return;
    if (kind == API_SERVICE && record_is_seen(record))
        history_follow(history, id.namespace, id.name);
    service = find(history, id.namespace);
    item = model_find(model, kind, id.namespace, id.name);
    existed = item != NULL;
    if (service && item && item->publication)
        touch_published(&service->timeline, model, item);
    model_update(model, record);
    item = model_find(model, kind, id.namespace, id.name);
    if (kind == API_NODE && existed != (item != NULL))
        touch_node(history, model, id.name);
    else if (service && item && item->publication)
        touch_published(&service->timeline, model, item);
    else if (service && kind == API_POD)
        timeline_touch(&service->timeline, endpoint_key(id.name, true));
    else if (service && kind == API_SERVICE && text_equal(id.name, history->question->name))
        note_service(history, service, item);
}

static bool has_problem(const cJSON *problems, const cJSON *problem)
{
    const cJSON *other;

    cJSON_ArrayForEach(other, problems)
        if (strcmp(json_text(other, "reason"), json_text(problem, "reason")) == 0)
            return true;
    return false;
}

static void note_problems(struct history *history, struct followed_service *service,
                          const cJSON *now)
{
    const cJSON *before = json_tree(span_of(service->problems)), *problem;

    cJSON_ArrayForEach(problem, now)
        if (!has_problem(before, problem))
            timeline_add(&service->timeline, history->moment, "problem",
                         scratch_printf("%s: %s", json_text(problem, "reason"),
                                        json_text(problem, "message")));
    cJSON_ArrayForEach(problem, before)
        if (!has_problem(now, problem))
            timeline_add(&service->timeline, history->moment, "problem-ended",
                         scratch_printf("%s has ended", json_text(problem, "reason")));
    text_replace(&service->problems, now ? cJSON_PrintUnformatted(now) : NULL);
}

static void note_finding(struct history *history, const struct record *record)
{
    const cJSON *json = record_extras(record);
    struct followed_service *service = find(history, json_text(json, "namespace"));

    if (!service || !text_equal(json_string(json, "service"), history->question->name))
        return;
    if (record->type == RECORD_STATUS)
        note_problems(history, service, json_array(json, "problems"));
    else
        timeline_touch(&service->timeline, check_finding_endpoint(json));
}

/* Whether the record cannot belong to the change before it. */
static bool stands_alone(const struct record *record)
{
    return record_is_seen(record) || record->type == RECORD_RELIST || record->type == RECORD_GAP ||
           record->type == RECORD_HEARTBEAT;
}

void history_apply(struct history *history, struct model *model, const struct record *record)
{
    const enum record_type type = record->type;
    const bool was_settled = is_settled(history);
    const unsigned runs = model->runs;

    if (stands_alone(record))
        settle(history, model);
    if (type != RECORD_RESULT || was_settled)
        history->moment.ms = model->now_ms;
    stream_state_update(&history->stream, record);
    if (record_is_seen(record) || record_is_want(record) || type == RECORD_RESULT)
        apply_object(history, model, record);
    else
        model_update(model, record);
    if (type == RECORD_VERDICT || type == RECORD_DNS || type == RECORD_STATUS)
        note_finding(history, record);
    if (type == RECORD_START || type == RECORD_RELIST || type == RECORD_SYNCED) {
        history->moment.is_exact = false;
        history->is_restarting =
            model->runs != runs || (history->is_restarting && type != RECORD_SYNCED);
    }
    if (model->runs != runs)
        touch_all(history);
    if (type == RECORD_COMMIT || (type == RECORD_RESULT && was_settled))
        settle(history, model);
}

void history_relist(struct history *history, const struct model *model)
{
    history->moment = (struct moment){ model->input == INPUT_FILES ? 0 : model->now_ms, false };
    touch_all(history);
}

const struct timeline *history_timeline(struct history *history, const struct model *model,
                                        const char *namespace)
{
    struct followed_service *service = follow(history, namespace);

    settle(history, model);
    return &service->timeline;
}

void history_free(struct history *history)
{
    struct followed_service *service, *next;

    LL_FOREACH_SAFE(history->services, service, next) {
        timeline_free(&service->timeline);
        free(service->text);
        free(service->problems);
        free(service);
    }
    *history = (struct history){ history->question };
}
