#include "why/compare/paths.h"

#include "why/path/reliance.h"

#include "why/path/walker.h"
#include "why/path/wording.h"

#define LEAST_SHARE 1e-6

static int compare_backends(const struct path_backend *a, const struct path_backend *b)
{
    const int order = strcmp(table_key(a->step->namespace, a->step->name),
                             table_key(b->step->namespace, b->step->name));

    return order ? order : a->port - b->port;
}

static const char *backend_text(const struct path_backend *backend, bool is_alone)
{
    const struct path_step *step = backend->step;
    const char *port = backend->port ? scratch_printf("%d", backend->port) : step->port;
    const char *title =
        scratch_printf("%s/%s%s%s", step->namespace, step->name, port ? ":" : "", port ? port : "");

    if (is_alone && backend->share > 1 - LEAST_SHARE)
        return title;
    return scratch_printf("%s (%.4g%%%s%s)", title, 100 * backend->share,
                          step->outcome == OUTCOME_REACHES ? "" : ", ",
                          step->outcome == OUTCOME_REACHES ? "" : outcome_word(step->outcome));
}

const char *backends_text(const struct walk *walk)
{
    struct path_backend *list = walk_backends(walk);
    struct buf text = { 0 };

    DL_SORT(list, compare_backends);
    buf_add(&text, "");
    for (const struct path_backend *backend = list; backend; backend = backend->next)
        buf_printf(&text, "%s%s", text.len ? ", " : "", backend_text(backend, !list->next));
    return buf_to_scratch(&text);
}

/* The share of the requests that fail, from 0 to 1. A webhook whose failurePolicy is Ignore fails
 * none. If the outcome is "partly" and no backend accounts for it, the share is tiny but above
 * 0. */
static double failing_share(const struct walk *walk)
{
    const enum path_outcome outcome = walk->path->outcome;
    bool is_dispensable = false;
    double failing = 0, total = 0;

    if (outcome != OUTCOME_FAILS && outcome != OUTCOME_PARTLY)
        return 0;
    for (const struct path_backend *b = walk_backends(walk); b; b = b->next) {
        const double lost = b->step->outcome == OUTCOME_FAILS    ? b->share
                            : b->step->outcome == OUTCOME_PARTLY ? b->share / 2
                                                                 : 0;

        is_dispensable |= b->step->is_dispensable;
        failing += b->step->is_dispensable ? 0 : lost;
        total += b->share;
    }
    if (is_dispensable)
        return failing;
    if (outcome == OUTCOME_FAILS)
        return 1;
    failing += total < 1 ? 1 - total : 0;
    return failing > 2 * LEAST_SHARE ? failing : 2 * LEAST_SHARE;
}

/* A path whose outcome is unknown counts as working if the request got as far as a Service. */
static bool worked(const struct walk *walk)
{
    return walk->path->outcome == OUTCOME_UNKNOWN ? !walk->survey->is_stale && walk_backends(walk)
                                                  : failing_share(walk) < 1;
}

static bool is_more_than_a_note(const struct walk *walk)
{
    return walk->causes && walk->causes->level > LEVEL_NOTE;
}

static bool has_new_suspect(const struct walk *before, const struct walk *after)
{
    for (const struct cause *c = after->causes; c && c->level >= LEVEL_SUSPECT; c = c->next) {
        const struct cause *old = before->causes;

        while (old && strcmp(old->word, c->word) != 0)
            old = old->next;
        if (!old)
            return true;
    }
    return false;
}

/* A failure that is by design, or that why-ignore hides, is a change but no break. */
static enum impact impact_of(const struct path_plan *plan, const struct walk *before,
                             const struct walk *after)
{
    double more_failing;

    if (!before)
        return plan->breaks_callers && failing_share(after) > 0 && is_more_than_a_note(after) &&
                       (after->counts[LEVEL_FAULT] || after->model->has_deployed)
                   ? IMPACT_BREAKS
                   : IMPACT_ADDS;
    if (!after)
        return plan->is_relied_on && worked(before) ? IMPACT_BREAKS : IMPACT_REMOVES;
    more_failing = failing_share(after) - failing_share(before);
    if (more_failing > LEAST_SHARE && worked(before) && is_more_than_a_note(after))
        return IMPACT_BREAKS;
    if (after->survey->question->diff && failing_share(before) <= 0 && failing_share(after) <= 0 &&
        has_new_suspect(before, after))
        return IMPACT_RISKS;
    if (more_failing < -LEAST_SHARE && after->path->outcome != OUTCOME_UNKNOWN &&
        after->path->outcome != OUTCOME_FAILS)
        return IMPACT_MENDS;
    return before->path->outcome == after->path->outcome &&
                   strcmp(backends_text(before), backends_text(after)) == 0
               ? IMPACT_NONE
               : IMPACT_ALTERS;
}

bool comparison_loses_tcp(const struct comparison *c, const struct item *service, const char *port)
{
    bool has_tcp[STATES];

    for (enum state state = BEFORE; state < STATES; state++) {
        const struct service *version =
            c->models[state]
                ? cluster_service(&c->models[state]->cluster, service->namespace, service->name)
                : NULL;

        has_tcp[state] = version && port && service_has_tcp_port(version, port);
    }
    return has_tcp[BEFORE] && !has_tcp[AFTER];
}

struct path_result compare_path(struct comparison *comparison, struct path_plan plan)
{
    const struct scratch_mark mark = scratch_mark();
    struct compared_path path = { plan.type, plan.title, .impact = IMPACT_NONE };
    struct path_result result = { 0 };
    struct walk *walks[STATES] = { 0 };

    for (enum state state = BEFORE; state < STATES; state++) {
        if (comparison->models[state] && !plan.is_absent[state])
            path.walks[state] = walks[state] = walker_walk(&comparison->surveys[state], plan.first);
        result.is_unknown |= walks[state] && walks[state]->path->outcome == OUTCOME_UNKNOWN;
    }
    if (plan.is_new && walks[BEFORE] && !worked(walks[BEFORE]) && !walk_backends(walks[BEFORE]))
        path.walks[BEFORE] = NULL;
    result.fails_after = walks[AFTER] && walks[AFTER]->path->outcome == OUTCOME_FAILS;
    if (path.walks[BEFORE] || path.walks[AFTER]) {
        path.title = path.title ? path.title : step_title(walks[walks[AFTER] != NULL]->path);
        path.impact = impact_of(&plan, path.walks[BEFORE], path.walks[AFTER]);
        comparison->report(comparison, &path);
    }
    for (enum state state = BEFORE; state < STATES; state++)
        if (walks[state])
            walker_finish(walks[state]);
    scratch_release(mark);
    result.impact = path.impact;
    return result;
}
