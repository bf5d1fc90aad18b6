#include "why/path/walker.h"

#include "why/path/reliance.h"
#include "why/path/subject.h"

enum { MOST_NEEDS = 12, MOST_DEPTH = 8, SEARCH_LIMIT_IN_A_SCAN = 200 };

static const struct hop {
    bool (*run)(struct walk *walk, struct step *step);
    enum api_kind start;
    enum api_kind needs[MOST_NEEDS]; /* ends with API_OTHER */
} hops[] = {
#define HOP(function, start, ...) { function, API_##start, { __VA_ARGS__ } },
#include "why/hops.def"
#undef HOP
};

bool walker_starts_from(enum api_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(hops); i++)
        if (hops[i].start == kind)
            return true;
    return false;
}

void walker_plan(struct queries *queries, enum api_kind kind, const char *namespace)
{
    for (const struct hop *hop = hops; hop < hops + COUNT_OF(hops); hop++)
        for (const enum api_kind *need = hop->needs; hop->start == kind && *need; need++)
            queries_add(queries, (struct query){ *need, namespace });
}

static const char *scope_of(const struct step *step)
{
    return *step->namespace ? step->namespace : NULL;
}

/* An object that is missing is the fault of the one that refers to it. In manifests, it may well
 * come from elsewhere. */
static void explain_missing(struct walk *walk, struct step *step)
{
    const struct item *referrer = step->from ? step->from->item : NULL;
    const char *title = scratch_printf("%s %s%s%s", api_kinds[step->kind].name, step->namespace,
                                       *step->namespace ? "/" : "", step->name);

    step->outcome = OUTCOME_UNKNOWN;
    if (!walk_looks(walk, (struct query){ step->kind, scope_of(step), .name = step->name }) ||
        (referrer && !referrer->is_deployed)) {
        walk_skips(walk, scratch_printf("the %s, which could not be seen", title));
        return;
    }
    step->outcome = OUTCOME_FAILS;
    step->verdict = "it does not exist";
    walk_blame(walk,
               (struct cause){ step->if_missing ? step->if_missing : CAUSE_NOT_FOUND, referrer,
                               referrer ? scratch_printf("it points to the %s, which does not "
                                                         "exist",
                                                         title)
                                        : "it does not exist at this time" });
}

static bool is_too_deep(const struct step *step)
{
    int depth = 0;

    for (; step; step = step->from)
        depth++;
    return depth > MOST_DEPTH;
}

/* Nobody expects manifests to have Nodes or Events, so their absence is not worth a word. */
static void visit(struct walk *walk, struct step *step)
{
    step->item = model_find(walk->model, step->kind, step->namespace, step->name);
    if (is_too_deep(step)) {
        step->outcome = OUTCOME_UNKNOWN;
        walk_skips(walk, "the rest of a path that runs in a circle, or is too long");
        return;
    }
    if (!step->item && api_kinds[step->kind].resource) {
        explain_missing(walk, step);
        return;
    }
    for (const struct hop *hop = hops; hop < hops + COUNT_OF(hops); hop++) {
        if (hop->start != step->kind || !hop->run(walk, step))
            continue;
        for (const enum api_kind *need = hop->needs; *need; need++)
            (step->item && !step->item->is_deployed ? walk_looks : walk_sees)(
                walk, (struct query){ *need, scope_of(step) });
    }
}

static enum level level_of(struct walk *walk, struct cause *cause)
{
    const enum tristate serves = cause->step->serves;
    const char *user;

    switch (cause->harm) {
    case HARM_NOTE:
        return LEVEL_NOTE;
    case HARM_DEGRADED:
        return LEVEL_DEGRADED;
    case HARM_FAULT:
        return LEVEL_FAULT;
    case HARM_LOSES_ENDPOINT:
        return serves == TRI_TRUE ? LEVEL_DEGRADED : serves ? LEVEL_FAULT : LEVEL_SUSPECT;
    case HARM_LEAVES_EMPTY:
        user = serves == TRI_FALSE ? service_user(walk, cause->step, NULL) : NULL;
        if (user)
            cause->message = scratch_printf("%s, and %s", cause->message, user);
        return user ? LEVEL_FAULT : LEVEL_SUSPECT;
    case HARM_USUAL:
    case HARM_SUSPECT:
        break;
    }
    return LEVEL_SUSPECT;
}

static int compare_causes(const struct cause *a, const struct cause *b)
{
    return (int)b->level - (int)a->level;
}

static void rank(struct walk *walk)
{
    struct cause *cause, *next;

    DL_FOREACH_SAFE(walk->causes, cause, next) {
        if (cause->is_ignored) {
            walk_skips(walk, scratch_printf("%s, which why-ignore hides", cause->word));
            walk->has_ignored = true;
            DL_DELETE(walk->causes, cause);
            continue;
        }
        cause->level = level_of(walk, cause);
        if (cause->level == LEVEL_FAULT && walk->survey->is_stale)
            cause->level = LEVEL_SUSPECT;
        walk->counts[cause->level]++;
    }
    DL_SORT(walk->causes, compare_causes);
}

/* A side trip can only make the outcome worse. Its share is that of the requests which need it. */
static void pass_outcome_back(const struct step *step)
{
    struct step *from = step->from;

    if (!step->is_side_trip)
        from->onward = either_outcome(from->onward, step->outcome);
    else if (step->outcome == OUTCOME_FAILS && step->share >= 1)
        from->aside = OUTCOME_FAILS;
    else if (!from->aside && (step->outcome == OUTCOME_FAILS || step->outcome == OUTCOME_PARTLY))
        from->aside = OUTCOME_PARTLY;
}

/* A step comes after the one that it is from, so the path is settled from its end. */
static void settle_outcomes(struct walk *walk)
{
    for (struct step *step = walk->path->prev;; step = step->prev) {
        if (!step->outcome)
            step->outcome = step->onward;
        if (step->aside && step->outcome != OUTCOME_FAILS)
            step->outcome = step->aside;
        if (!step->outcome || walk->survey->is_stale)
            step->outcome = OUTCOME_UNKNOWN;
        if (step == walk->path)
            return;
        if (!step->is_passed)
            pass_outcome_back(step);
    }
}

struct walk *walker_walk(struct survey *survey, struct step first)
{
    struct walk *walk = scratch_alloc(sizeof *walk);

    *walk = (struct walk){ survey, survey->model,
                           question_is_scan(survey->question) ? SEARCH_LIMIT_IN_A_SCAN : SIZE_MAX,
                           .notes = cJSON_CreateArray() };
    for (walk->step = walk_to(walk, first); walk->step; walk->step = walk->step->next)
        if (!walk->step->is_passed)
            visit(walk, walk->step);
    rank(walk);
    settle_outcomes(walk);
    return walk;
}

void walker_finish(struct walk *walk)
{
    for (struct step *step = walk->path; step; step = step->next)
        if (step->subject)
            subject_free(step->subject);
}

static void add_unseen(cJSON *phrases, const struct survey *survey, enum sight sight,
                       const char *why)
{
    const bool no_workloads =
        survey->unseen[API_DEPLOYMENT] == sight && survey->unseen[API_STATEFUL_SET] == sight;
    cJSON *names = cJSON_CreateArray();

    for (enum api_kind kind = API_OTHER + 1; kind < API_KINDS; kind++) {
        if (no_workloads && kind == API_DEPLOYMENT)
            names_add(names, "workloads");
        else if (survey->unseen[kind] == sight && !(no_workloads && api_kinds[kind].is_workload))
            names_add(names, api_kind_plural(kind));
    }
    if (names->child)
        names_add(phrases, scratch_printf("%s, %s", names_in_full(names), why));
}

cJSON *walker_not_checked(const struct survey *survey)
{
    cJSON *phrases = cJSON_CreateArray();

    add_unseen(phrases, survey, SIGHT_FORBIDDEN,
               survey->model->input == INPUT_CLUSTER ? "which you may not list"
                                                     : "which the pipeline might not watch");
    add_unseen(phrases, survey, SIGHT_ABSENT, "which the input lacks");
    add_unseen(phrases, survey, SIGHT_FAILED, "which could not be listed");
    add_unseen(phrases, survey, SIGHT_TOO_MANY, "of which there are too many to keep");
    add_unseen(phrases, survey, SIGHT_UNASKED, "which a scan does not fetch for every Service");
    for (size_t i = 0; i < survey->not_checked.count; i++)
        names_add(phrases, survey->not_checked.items[i]);
    return phrases;
}

const char *outcome_word(enum outcome outcome)
{
    static const char *const words[] = {
        [OUTCOME_OPEN] = "unknown", [OUTCOME_REACHES] = "reaches",   [OUTCOME_PARTLY] = "partly",
        [OUTCOME_FAILS] = "fails",  [OUTCOME_ANSWERED] = "answered", [OUTCOME_UNKNOWN] = "unknown",
    };

    return words[outcome];
}
