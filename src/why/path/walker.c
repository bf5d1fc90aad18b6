#include "why/path/walker.h"

#include "why/path/reliance.h"
#include "why/path/subject.h"

enum { MOST_NEEDS = 12, MOST_DEPTH = 8, SEARCH_LIMIT_IN_A_SCAN = 200 };

static const struct hop {
    bool (*run)(struct walk *walk, struct path_step *step);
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

static const char *scope_of(const struct path_step *step)
{
    return *step->namespace ? step->namespace : NULL;
}

static const char *similar_name(const struct walk *walk, const struct path_step *step)
{
    size_t tries = 0;

    for (const struct item_link *l = model_list(walk->model, step->kind, step->namespace);
         l && tries++ < walk->search_limit; l = l->next)
        if (is_typo_of(l->item->name, step->name) || strstr(step->name, l->item->name) ||
            strstr(l->item->name, step->name))
            return scratch_printf("; there is one called %s", l->item->name);
    return "";
}

/* An object that is missing is the fault of the one that refers to it. In manifests, it may well
 * come from elsewhere: that is usual for the target of an alias, and possible for a backend. */
static void explain_missing(struct walk *walk, struct path_step *step)
{
    const struct item *referrer = step->from ? step->from->item : NULL;
    const bool may_be_elsewhere =
        referrer && !referrer->is_deployed &&
        !model_has_lost(walk->model, step->kind, step->namespace, step->name);
    const char *title = scratch_printf("%s %s%s%s", api_kinds[step->kind].name, step->namespace,
                                       *step->namespace ? "/" : "", step->name);
    struct cause cause = { step->if_missing ? step->if_missing : CAUSE_NOT_FOUND, referrer,
                           "it does not exist at this time" };

    step->outcome = OUTCOME_UNKNOWN;
    if (!walk_sees_object(walk, step->kind, step->namespace, step->name) ||
        (may_be_elsewhere && referrer->kind == API_SERVICE)) {
        walk_mark_unchecked(walk, scratch_printf("the %s, which could not be seen", title));
        return;
    }
    step->outcome = OUTCOME_FAILS;
    step->verdict = "it does not exist";
    if (may_be_elsewhere && !walk->model->has_deployed) {
        cause.harm = HARM_SUSPECT;
        step->verdict = "it is not in the manifests";
    }
    if (referrer)
        cause.message =
            scratch_printf("it points to the %s, which %s%s", title,
                           cause.harm ? "is not in the manifests" : "does not exist",
                           referrer->kind == API_SERVICE ? "" : similar_name(walk, step));
    walk_blame(walk, cause);
}

static bool is_too_deep(const struct path_step *step)
{
    int depth = 0;

    for (; step; step = step->from)
        depth++;
    return depth > MOST_DEPTH;
}

/* Nobody expects manifests to have Nodes or Events, so their absence is not worth a word. */
static void visit(struct walk *walk, struct path_step *step)
{
    step->item = model_find(walk->model, step->kind, step->namespace, step->name);
    if (is_too_deep(step)) {
        step->outcome = OUTCOME_UNKNOWN;
        walk_mark_unchecked(walk, "the rest of a path that runs in a circle, or is too long");
        return;
    }
    if (!step->item && api_kinds[step->kind].resource && !step->needs_no_item) {
        explain_missing(walk, step);
        return;
    }
    for (const struct hop *hop = hops; hop < hops + COUNT_OF(hops); hop++) {
        if (hop->start != (step->connection ? API_CONNECTION : step->kind) || !hop->run(walk, step))
            continue;
        for (const enum api_kind *need = hop->needs; *need; need++)
            (step->item && !step->item->is_deployed ? walk_has_all : walk_needs_all)(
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

/* Several rules often lead to one Service, whose causes are told only once. */
static bool is_repeat(struct item_index *seen, const struct cause *cause)
{
    return !item_index_begin(seen, scratch_printf("%d %llu %s %s", cause->level,
                                                  (unsigned long long)cause->likeness, cause->name,
                                                  cause->step->name));
}

static void rank(struct walk *walk)
{
    struct item_index seen = { 0 };
    struct cause *cause, *next;

    DL_FOREACH_SAFE(walk->causes, cause, next) {
        if (cause->is_ignored) {
            walk_mark_unchecked(walk, scratch_printf("%s, which why-ignore hides", cause->word));
            walk->has_ignored = true;
            DL_DELETE(walk->causes, cause);
            continue;
        }
        cause->level = level_of(walk, cause);
        if (cause->level == LEVEL_FAULT && (walk->survey->is_stale || cause->step->may_be_bypassed))
            cause->level = LEVEL_SUSPECT;
        if (cause->level > LEVEL_DEGRADED && cause->step->is_dispensable)
            cause->level = LEVEL_DEGRADED;
        if (is_repeat(&seen, cause))
            DL_DELETE(walk->causes, cause);
        else
            walk->counts[cause->level]++;
    }
    item_index_free(&seen);
    DL_SORT(walk->causes, compare_causes);
}

/* A side trip can only make the outcome worse. Its share is that of the requests which need it, so
 * its failure fails them all only at a share of 1. */
static void pass_outcome_back(const struct path_step *step)
{
    struct path_step *from = step->from;
    const enum path_outcome outcome =
        step->may_be_bypassed && !from->may_be_bypassed ? OUTCOME_UNKNOWN : step->outcome;

    if (!step->is_side_trip)
        from->onward = either_outcome(from->onward, outcome);
    else if (outcome == OUTCOME_FAILS && step->share >= 1)
        from->aside = OUTCOME_FAILS;
    else if (!from->aside && (outcome == OUTCOME_FAILS || outcome == OUTCOME_PARTLY))
        from->aside = OUTCOME_PARTLY;
}

static void settle(struct path_step *step, bool is_stale)
{
    if (!step->outcome)
        step->outcome = step->onward;
    if (step->aside && step->outcome != OUTCOME_FAILS)
        step->outcome = step->aside;
    if (step->doubt && step->outcome != OUTCOME_FAILS && step->outcome != OUTCOME_PARTLY) {
        step->outcome = OUTCOME_UNKNOWN;
        step->verdict = step->doubt;
    }
    if (step->outcome == OUTCOME_ANSWERED)
        step->verdict = step->answer;
    if (!step->outcome || is_stale)
        step->outcome = OUTCOME_UNKNOWN;
}

/* A step comes after the one that it is from, so the path is settled from its end. */
static void settle_outcomes(struct walk *walk)
{
    for (struct path_step *step = walk->path->prev;; step = step->prev) {
        settle(step, walk->survey->is_stale);
        if (step == walk->path)
            return;
        if (!step->is_passed)
            pass_outcome_back(step);
    }
}

const char *step_title(const struct path_step *step)
{
    if (step->kind == API_URL)
        return step->name;
    if (step->connection)
        return scratch_printf("%s from %s %s/%s", connection_title(step->connection),
                              api_kinds[step->kind].name, step->namespace, step->name);
    return scratch_printf("%s %s%s%s%s%s", api_kinds[step->kind].name, step->namespace,
                          *step->namespace ? "/" : "", step->name, step->port ? ":" : "",
                          step->port ? step->port : "");
}

static int32_t port_number_of(const struct path_step *step)
{
    if (step->port && port_parse(step->port))
        return port_parse(step->port);
    return step->subject && step->subject->port_count == 1 ? step->subject->ports->port : 0;
}

struct path_backend *walk_backends(const struct walk *walk)
{
    struct path_backend *list = NULL, *table = NULL, *backend;

    for (const struct path_step *step = walk->path; step; step = step->next) {
        bool is_aside = false;
        double share = 1;
        const char *key;

        for (const struct path_step *s = step; s; s = s->from) {
            share *= s->share;
            is_aside |= s->is_side_trip;
        }
        if (step->kind != API_SERVICE || step->is_passed || is_aside ||
            (step->from && step->from->kind == API_SERVICE))
            continue;
        key = scratch_printf("%s/%s:%d", step->namespace, step->name, port_number_of(step));
        HASH_FIND_STR(table, key, backend);
        if (!backend) {
            backend = scratch_alloc(sizeof *backend);
            *backend = (struct path_backend){ .step = step, .port = port_number_of(step) };
            TABLE_ADD(table, key, backend);
            DL_APPEND(list, backend);
        }
        backend->share += share;
    }
    HASH_CLEAR(hh, table);
    return list;
}

/* A step that only passes requests on takes its verdict from the step that decided the outcome. */
static const char *verdict_from_later(const struct walk *walk)
{
    const enum path_outcome outcome = walk->path->outcome;
    cJSON *titles = cJSON_CreateArray();

    for (const struct path_step *s = walk->path->next; s && outcome != OUTCOME_REACHES; s = s->next)
        if (s->verdict &&
            (s->outcome == outcome || (outcome == OUTCOME_PARTLY && s->outcome == OUTCOME_FAILS)))
            return s->is_side_trip && s->kind == API_SERVICE
                       ? scratch_printf("at %s, which is the %s, %s", s->detail, step_title(s),
                                        s->verdict)
                       : scratch_printf("at the %s, %s", step_title(s), s->verdict);
    for (const struct path_backend *b = walk_backends(walk); b; b = b->next)
        names_add(titles, step_title(b->step));
    if (titles->child)
        return scratch_printf("it leads to the %s", names_in_brief(titles));
    return outcome == OUTCOME_UNKNOWN ? NULL : "it is answered without a backend";
}

struct walk *walker_walk(struct survey *survey, struct path_step first)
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
    if (!walk->path->verdict)
        walk->path->verdict = verdict_from_later(walk);
    return walk;
}

void walker_finish(struct walk *walk)
{
    for (struct path_step *step = walk->path; step; step = step->next)
        if (step->subject)
            subject_free(step->subject);
}

static void add_unseen(cJSON *phrases, const struct survey *survey, enum visibility visibility,
                       const char *why)
{
    const bool no_workloads = survey->unseen[API_DEPLOYMENT] == visibility &&
                              survey->unseen[API_STATEFUL_SET] == visibility;
    cJSON *names = cJSON_CreateArray();

    for (enum api_kind kind = API_OTHER + 1; kind < API_KINDS; kind++) {
        if (no_workloads && kind == API_DEPLOYMENT)
            names_add(names, "workloads");
        else if (survey->unseen[kind] == visibility &&
                 !(no_workloads && api_kinds[kind].is_workload))
            names_add(names, api_kind_plural(kind));
    }
    if (names->child)
        names_add(phrases, scratch_printf("%s, %s", names_in_full(names), why));
}

cJSON *walker_not_checked(const struct survey *survey)
{
    cJSON *phrases = cJSON_CreateArray();

    add_unseen(phrases, survey, VISIBILITY_FORBIDDEN,
               survey->model->input == INPUT_CLUSTER ? "which you may not list"
                                                     : "which the pipeline might not watch");
    add_unseen(phrases, survey, VISIBILITY_ABSENT, "which the input lacks");
    add_unseen(phrases, survey, VISIBILITY_FAILED, "which could not be listed");
    add_unseen(phrases, survey, VISIBILITY_TOO_MANY, "of which there are too many to keep");
    add_unseen(phrases, survey, VISIBILITY_UNASKED,
               "which a scan does not fetch for every Service");
    for (size_t i = 0; i < survey->not_checked.count; i++)
        names_add(phrases, survey->not_checked.items[i]);
    return phrases;
}

const char *outcome_word(enum path_outcome outcome)
{
    static const char *const words[] = {
        [OUTCOME_OPEN] = "unknown", [OUTCOME_REACHES] = "reaches",   [OUTCOME_PARTLY] = "partly",
        [OUTCOME_FAILS] = "fails",  [OUTCOME_ANSWERED] = "answered", [OUTCOME_UNKNOWN] = "unknown",
    };

    return words[outcome];
}
