/* Sums up what the other hops found about a Service. */
#include "why/path/subject.h"

static const char *verdict_of(const struct subject *s)
{
    if (s->basis == BASIS_TEMPLATES && !s->selector)
        return "it is not deployed yet";
    if (s->basis == BASIS_TEMPLATES)
        return scratch_printf("it is not deployed yet, and selects %zu pod template%s",
                              s->workloads.count, s->workloads.count == 1 ? "" : "s");
    if (s->basis == BASIS_NONE)
        return "the input does not show its endpoints";
    if (!s->total)
        return "0 endpoints can take traffic";
    return scratch_printf("%zu of %zu endpoint%s can take traffic", s->ready, s->total,
                          s->total == 1 ? "" : "s");
}

static bool has_fault(const struct walk *walk)
{
    for (const struct cause *cause = walk->causes; cause; cause = cause->next)
        if (cause->step == walk->step && cause->harm == HARM_FAULT && !cause->is_ignored)
            return true;
    return false;
}

/* Whether a cause accounts for a Service with nothing ready, even if only as a note. */
static bool is_emptiness_explained(const struct walk *walk)
{
    for (const struct cause *cause = walk->causes; cause; cause = cause->next)
        if (cause->step == walk->step &&
            (cause->harm >= HARM_FAULT || cause_harm(cause->type) >= HARM_LOSES_ENDPOINT))
            return true;
    return false;
}

static enum path_outcome outcome_of(const struct walk *walk, const struct path_step *step)
{
    const struct subject *s = step->subject;

    if (s->basis == BASIS_TEMPLATES)
        return has_fault(walk)      ? OUTCOME_FAILS
               : s->workloads.count ? OUTCOME_REACHES
                                    : OUTCOME_UNKNOWN;
    if (step->serves == TRI_TRUE)
        return has_fault(walk) ? OUTCOME_PARTLY : OUTCOME_REACHES;
    return step->serves == TRI_FALSE ? OUTCOME_FAILS : OUTCOME_UNKNOWN;
}

bool hop_verdict(struct walk *walk, struct path_step *step)
{
    const struct subject *s = step->subject;

    if (s->basis == BASIS_ALIAS)
        return false;
    if (step->serves == TRI_FALSE && !is_emptiness_explained(walk))
        walk_blame(walk,
                   (struct cause){ CAUSE_NONE_READY, NULL, "no endpoint is published as ready",
                                   s->total || s->request.mode != REQUEST_OFF ? HARM_USUAL
                                                                              : HARM_LEAVES_EMPTY,
                                   walk->causes ? "begin with the other causes" : NULL });
    if (s->basis == BASIS_TEMPLATES)
        walk_mark_unchecked(walk, "whether the pods start, since manifests cannot show that");
    if (!step->from && !question_is_scan(walk->survey->question))
        walk_mark_unchecked(walk, "NetworkPolicies, routes and meshes");
    step->outcome = step->outcome ? step->outcome : outcome_of(walk, step);
    step->verdict = step->verdict ? step->verdict : verdict_of(s);
    return true;
}
