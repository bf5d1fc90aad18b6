#include "why/path/routing.h"

struct parsed parsed_of(const struct item *item)
{
    const cJSON *json = item ? item_json(item) : NULL;

    return (struct parsed){ item, json, json_get(json, "spec") };
}

const char *full_title(const struct item *item)
{
    return *item->namespace
               ? scratch_printf("%s %s/%s", item->kind_name, item->namespace, item->name)
               : item_title(item);
}

const char *text_or(const cJSON *object, const char *key, const char *fallback)
{
    const char *text = json_string(object, key);

    return text ? text : fallback;
}

bool text_begins_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool walk_sees_everywhere(struct walk *walk, enum api_kind kind)
{
    const struct question *question = walk->survey->question;
    const struct query all = { kind }, nearby = { kind, question->namespace };
    enum visibility visibility;

    if (question_is_scan(question) && question->namespace && walk->model->input == INPUT_CLUSTER) {
        walk_has_all(walk, nearby);
        return false;
    }
    if (walk_has_all(walk, all))
        return true;
    visibility = visibility_of(walk->model, walk->survey->queries, all);
    if (visibility == VISIBILITY_ABSENT)
        return walk->model->input == INPUT_FILES ||
               (api_kinds[kind].is_optional && !walk->model->has_kind[kind]);
    if (visibility == VISIBILITY_FORBIDDEN && question->namespace && walk_has_all(walk, nearby))
        walk_mark_unchecked(walk, scratch_printf("%s outside %s, which you may not list",
                                                 api_kind_plural(kind), question->namespace));
    else
        walk_needs_all(walk, all);
    return false;
}

bool cluster_lacks(struct walk *walk, enum api_kind kind, const char *namespace, const char *name)
{
    const bool is_manifests = walk->model->input == INPUT_FILES && !walk->model->has_deployed;

    if (model_has_lost(walk->model, kind, namespace, name))
        return true;
    return !model_find(walk->model, kind, namespace, name) && !is_manifests &&
           walk_needs_all(walk, (struct query){ kind, namespace, .name = name });
}

const cJSON *current_condition(const struct parsed *object, const cJSON *status, const char *type)
{
    const int64_t generation = json_int(json_get(object->json, "metadata"), "generation", 0);
    const cJSON *conditions = json_array(status, "conditions"), *condition;

    cJSON_ArrayForEach(condition, conditions)
        if (strcmp(json_text(condition, "type"), type) == 0 &&
            json_int(condition, "observedGeneration", generation) >= generation)
            break;
    return condition;
}

bool condition_is_false(const cJSON *condition)
{
    return strcmp(json_text(condition, "status"), "False") == 0;
}

const char *condition_quoted(const cJSON *condition)
{
    return scratch_printf("its controller says %s=%s (%s)%s", json_text(condition, "type"),
                          json_text(condition, "status"), json_text(condition, "reason"),
                          message_after_colon(json_text(condition, "message")));
}

void walk_fails(struct walk *walk, struct cause cause)
{
    struct path_step *step = walk->step;

    walk_blame(walk, cause);
    walk_ends(walk, OUTCOME_FAILS);
    if (!step->verdict)
        step->verdict = !cause.item || cause.item == step->item
                            ? cause.message
                            : scratch_printf("%s is in the way", full_title(cause.item));
}
