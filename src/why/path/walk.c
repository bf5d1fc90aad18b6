#include "why/path/walk.h"

#include "why/path/wording.h"

enum { MOST_QUERIES_IN_A_SCAN = 200, MOST_PHRASES = 20 };

struct path_step *walk_to(struct walk *walk, struct path_step step)
{
    struct path_step *copy = scratch_alloc(sizeof *copy);

    *copy = step;
    copy->from = walk->step;
    if (copy->from && !copy->controller && !copy->is_side_trip)
        copy->controller = copy->from->controller;
    copy->client = copy->from ? copy->from->client : NULL;
    copy->may_be_bypassed |= copy->from && copy->from->may_be_bypassed;
    copy->is_dispensable |= copy->from && copy->from->is_dispensable;
    if (api_kinds[step.kind].is_cluster_wide || !step.namespace)
        copy->namespace = "";
    DL_APPEND(walk->path, copy);
    return copy;
}

void walk_pass(struct walk *walk, const struct item *item)
{
    walk_to(walk, (struct path_step){ item->kind, item->namespace, item->name, .is_passed = true })
        ->item = item;
}

enum path_outcome either_outcome(enum path_outcome a, enum path_outcome b)
{
    if (a == b || !a || !b)
        return a ? a : b;
    if (a == OUTCOME_FAILS || a == OUTCOME_PARTLY || b == OUTCOME_FAILS || b == OUTCOME_PARTLY)
        return OUTCOME_PARTLY;
    return a == OUTCOME_UNKNOWN || b == OUTCOME_UNKNOWN ? OUTCOME_UNKNOWN : OUTCOME_REACHES;
}

void walk_ends(struct walk *walk, enum path_outcome outcome)
{
    walk->step->onward = either_outcome(walk->step->onward, outcome);
}

void walk_share_out(struct path_step *first)
{
    double count = 0;

    for (const struct path_step *step = first; step; step = step->next)
        count += !step->is_passed && !step->is_side_trip;
    for (struct path_step *step = first; step && count > 0; step = step->next)
        if (!step->is_side_trip)
            step->share /= count;
}

void walk_doubts(struct walk *walk, const struct item *item, const char *sentence)
{
    const struct item *named = item ? item : walk->step->item;
    const char *title = scratch_printf("%s %s%s%s", named->kind_name, named->namespace,
                                       *named->namespace ? "/" : "", named->name);

    walk_blame(walk, (struct cause){ CAUSE_NOT_MODELLED, named, sentence });
    if (!question_is_scan(walk->survey->question))
        walk_mark_unchecked(walk, scratch_printf("what the %s does with a request", title));
    if (!walk->step->doubt)
        walk->step->doubt = scratch_printf("it depends on the %s", title);
}

static void complete(const struct walk *walk, struct cause *cause)
{
    const struct path_step *step = walk->step;

    if (!cause->item && !cause->name)
        cause->item = step->item;
    if (!cause->name) {
        cause->kind = cause->item ? cause->item->kind_name : api_kinds[step->kind].name;
        cause->namespace = cause->item ? cause->item->namespace : step->namespace;
        cause->name = cause->item ? cause->item->name : step->name;
    }
    cause->namespace = cause->namespace ? cause->namespace : step->namespace;
    cause->harm = cause->harm ? cause->harm : cause_harm(cause->type);
    cause->word = cause->word ? cause->word : cause_word(cause->type);
    cause->advice = cause->advice ? cause->advice : cause_advice(cause->type);
    cause->step = step;
}

static bool ignores(const struct item *item, const char *word)
{
    const char *words = item ? item_annotation(item, ANNOTATION_WHY_IGNORE) : NULL;

    return words && list_has_word(list_words(words), word);
}

/* why-ignore counts on the object at fault, on its owners, and on the object of the present
 * step. */
static bool is_ignored(const struct walk *walk, const struct cause *cause)
{
    const struct item *item = cause->item;

    for (int depth = 0; item && depth < 3; depth++, item = model_owner(walk->model, item))
        if (ignores(item, cause->word))
            return true;
    return ignores(walk->step->item, cause->word);
}

void walk_blame(struct walk *walk, struct cause cause)
{
    struct cause *like;

    complete(walk, &cause);
    cause.is_ignored = is_ignored(walk, &cause);
    cause.likeness = hash_number(hash_text(cause.harm, cause.word), cause.is_ignored);
    cause.likeness = hash_text(hash_text(hash_text(cause.likeness, cause.kind), cause.namespace),
                               cause.summary ? cause.summary : cause.message);
    DL_FOREACH(walk->causes, like)
        if (like->likeness == cause.likeness && like->step == cause.step)
            break;
    if (!like) {
        like = scratch_alloc(sizeof *like);
        *like = cause;
        like->names = cJSON_CreateArray();
        DL_APPEND(walk->causes, like);
    } else if (strcmp(like->names->child->prev->valuestring, cause.name) == 0) {
        return; /* the same object again, in its other family */
    }
    names_add(like->names, cause.name);
    like->count++;
}

bool walk_has_cause(const struct walk *walk, const char *word)
{
    for (const struct cause *cause = walk->causes; cause; cause = cause->next)
        if (cause->step == walk->step && strcmp(cause->word, word) == 0)
            return true;
    return false;
}

void walk_note(struct walk *walk, const char *sentence)
{
    names_add(walk->notes, sentence);
}

/* A scan must not cost a request for each Service. A scan of all namespaces lists each kind once,
 * and a scan of one namespace makes no search by selector. */
static void ask_for(struct survey *survey, struct query query)
{
    const struct question *question = survey->question;

    if (question_is_scan(question)) {
        if (!question->namespace && !api_kinds[query.kind].is_metadata_only)
            query = (struct query){ query.kind };
        else if (query.selector || HASH_COUNT(survey->queries->asked) >= MOST_QUERIES_IN_A_SCAN)
            return;
    }
    queries_add(survey->queries, query);
}

static enum visibility look(struct walk *walk, struct query query)
{
    const enum visibility visibility = visibility_of(walk->model, walk->survey->queries, query);

    if (visibility == VISIBILITY_UNASKED)
        ask_for(walk->survey, query);
    return visibility;
}

bool walk_has_all(struct walk *walk, struct query query)
{
    return look(walk, query) == VISIBILITY_WHOLE;
}

bool walk_needs_all(struct walk *walk, struct query query)
{
    const enum visibility visibility = look(walk, query);

    if (visibility != VISIBILITY_WHOLE &&
        !(visibility == VISIBILITY_ABSENT && api_kinds[query.kind].is_optional))
        walk->survey->unseen[query.kind] = visibility;
    return visibility == VISIBILITY_WHOLE;
}

/* A dump that has the Namespace kube-system is taken to have them all. */
static bool is_namespace_gone(const struct walk *walk, const char *namespace)
{
    return *namespace && model_find(walk->model, API_NAMESPACE, "", "kube-system") &&
           walk->model->input == INPUT_FILES && !model_has_namespace(walk->model, namespace);
}

bool walk_sees_object(struct walk *walk, enum api_kind kind, const char *namespace,
                      const char *name)
{
    return walk_has_all(walk,
                        (struct query){ kind, *namespace ? namespace : NULL, .name = name }) ||
           is_namespace_gone(walk, namespace) || model_has_lost(walk->model, kind, namespace, name);
}

void walk_mark_unchecked(struct walk *walk, const char *what)
{
    struct texts *list = &walk->survey->not_checked;

    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], what) == 0)
            return;
    if (list->count <= MOST_PHRASES)
        texts_add(list, list->count < MOST_PHRASES ? what : "more of the same kinds");
}

bool walk_is_recent(const struct walk *walk, int64_t began_ms, int64_t allowance_ms)
{
    return began_ms && walk->model->now_ms - began_ms < allowance_ms;
}

void survey_free(struct survey *survey)
{
    texts_free(&survey->not_checked);
    mentions_free(&survey->mentions);
    source_services_free(&survey->source_services);
    item_index_free(&survey->index);
}
