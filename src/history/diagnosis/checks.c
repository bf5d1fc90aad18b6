/* A Service with our annotations: mistakes in them, whether it is being checked, and why its
 * targets are down. */
#include <ctype.h>

#include "history/diagnosis/subject.h"
#include "k8s/labels.h"

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){ __VA_ARGS__, NULL })

/* ClusterIPTarget becomes cluster-ip-target. */
static const char *word_of(const char *event_reason)
{
    struct buf word = { 0 };

    buf_add(&word, "");
    for (const unsigned char *p = (const unsigned char *)event_reason; *p; p++) {
        if (word.len && isupper(*p) && (islower(p[-1]) || islower(p[1])))
            buf_add_char(&word, '-');
        buf_add_char(&word, (char)tolower(*p));
    }
    return buf_to_scratch(&word);
}

static const char *advice_for(const char *reason)
{
    if (IS_AMONG(reason, "NothingAllowed", "TargetRefused"))
        return "have the operator add the addresses to --allow";
    if (IS_AMONG(reason, "BadProfile", "LoginRefused"))
        return "have the operator mend the profile";
    if (IS_AMONG(reason, "ProberDown", "CannotProbe", "CannotWatch"))
        return "have the operator read the pipeline's log";
    if (IS_AMONG(reason, "TwoPrimaries", "StalePrimary", "AllTargetsDown", "Flapping"))
        return "look at the servers themselves";
    if (IS_AMONG(reason, "LookupFailed"))
        return "correct the name, or its DNS records";
    if (IS_AMONG(reason, "NotShared"))
        return "ask the owner of that Service to share it";
    if (IS_AMONG(reason, "LocalTrafficPolicy"))
        return "set the traffic policy to Cluster";
    return "correct the Service's annotations";
}

static void add_problem(struct subject *s, struct event_text problem)
{
    const bool is_mild = !problem.warning ||
                         IS_AMONG(problem.reason, "UnusedAnnotation", "ProbesSlowed", "Flapping");

    /* CheckDecides and NoZones cost no traffic. The others are found in what is published. */
    if (IS_AMONG(problem.reason, "LeftoverSlice", "CheckDecides", "NoZones") ||
        (IS_AMONG(problem.reason, "LocalTrafficPolicy", "ClusterIPTarget") &&
         subject_has_cause(s, word_of(problem.reason))))
        return;
    subject_add_cause(s, (struct cause){ is_mild ? SUSPECTED : CERTAIN, word_of(problem.reason),
                                         .message = problem.message,
                                         .advice = advice_for(problem.reason) });
}

static void add_status(struct subject *s)
{
    const cJSON *status = json_tree(span_of(s->item->status));
    const cJSON *problems = json_array(status, "problems"), *problem;

    cJSON_ArrayForEach(problem, problems)
        if (!subject_has_cause(s, word_of(json_text(problem, "reason"))))
            add_problem(s, (struct event_text){ true, json_text(problem, "reason"),
                                                json_text(problem, "message") });
    if (json_tristate(status, "checked") == TRI_FALSE)
        subject_add_note(s, "The Service is not being checked, so its endpoints stay as they are.");
}

/* Standing by is no fault: a backup, a drained target, or a replica where the primary is wanted. A
 * replica shows itself to an HTTP check only by failing it. */
static bool stands_by(const struct subject *s, const char *reason)
{
    const bool picks_some =
        json_filled(s->request.settings, "role") || json_filled(s->request.settings, "max-ready");

    return IS_AMONG(reason, "backup", "max-ready", "drained", "waiting", "unprobed", "rising",
                    "terminating", "superseded") ||
           (picks_some && IS_AMONG(reason, "replica", "primary", "not-master", "status", "body"));
}

static const char *advice_for_target(const char *reason)
{
    if (IS_AMONG(reason, "not-allowed"))
        return advice_for("TargetRefused");
    if (IS_AMONG(reason, "dns"))
        return advice_for("LookupFailed");
    if (IS_AMONG(reason, "node-not-ready"))
        return "see what the Node lacks, with kubectl describe node";
    if (IS_AMONG(reason, "not-ready-at-source"))
        return "ask the same question of the Service that it is borrowed from";
    if (IS_AMONG(reason, "drained"))
        return "take it out of " OUR_PREFIX "drain";
    if (IS_AMONG(reason, "write-rejected", "write-failed"))
        return advice_for("CannotWatch");
    return "look at the server, and at the check's port and path";
}

static void add_report(struct subject *s, const struct target_report *report)
{
    const struct cause cause = { report->is_ready ? SUSPECTED : CERTAIN,
                                 report->is_ready ? "target-failing" : "target-down",
                                 report->is_pod ? "Pod" : "Target",
                                 report->name,
                                 report->detail,
                                 advice_for_target(report->reason),
                                 report->reason };

    /* pods.c and ports.c have more to say of the first few. */
    if (IS_AMONG(report->reason, "pod-not-ready", "not-ready", "no-ip", "finished", "no-port",
                 "selector", "gone", "removed", "listed"))
        return;
    if (report->is_ready ? report->is_failing || IS_AMONG(report->reason, "all-down")
                         : !s->diagnosis->ready || !stands_by(s, report->reason))
        subject_add_cause(s, cause);
}

static void add_published_reasons(struct subject *s, const struct slice *slice)
{
    for (size_t i = 0; i < slice->offers.count; i++) {
        const struct endpoint *endpoint = &slice->offers.items[i].endpoint;
        struct explanation why;

        if (endpoint_is_ready(endpoint) || !endpoint->address)
            continue;
        why = explain_published(slice->reasons, endpoint->address);
        if (!why.word && !subject_backend(s, slice, &slice->offers.items[i])->pod &&
            !s->diagnosis->ready)
            why = (struct explanation){ "unknown", "it is published as not ready" };
        if (why.word)
            add_report(s, &(struct target_report){
                              endpoint->target.name ? endpoint->target.name : endpoint->address,
                              why.word, why.detail, text_equal(endpoint->target.kind, "Pod") });
    }
}

/* The cosmos preset's Endpoints, and the slices that mirror them, carry no label of ours. */
static bool is_published(const struct subject *s)
{
    for (const struct slice *slice = s->slices; slice; slice = slice->next)
        if (slice->is_checked)
            return true;
    return s->item->status ||
           (!s->service->selector.count && offers_read(subject_legacy_endpoints(s)).count > 0);
}

static void find_forgotten_enable(struct subject *s)
{
    const cJSON *settings = s->request.settings;

    if (!json_filled(settings, "enable") &&
        (json_get(settings, "targets") || json_get(settings, "selector") ||
         json_get(settings, "node-selector") || json_get(settings, "check")))
        subject_add_cause(
            s, (struct cause){ s->backends || s->selector ? SUSPECTED : CERTAIN, "not-enabled",
                               .message = "it has our annotations but not " OUR_PREFIX "enable, so "
                                          "they have no effect",
                               .advice = "set " OUR_PREFIX "enable to \"true\"" });
}

void diagnose_checks(struct subject *s, struct target_reports reports)
{
    const struct request *request = &s->request;

    if (request->mode == REQUEST_OFF)
        find_forgotten_enable(s);
    diagnose_sources(s);
    for (size_t i = 0; i < request->problem_count; i++)
        add_problem(s, problem_event(request->problems[i]));
    add_status(s);
    if (request->mode == REQUEST_OFF)
        return;
    for (size_t i = 0; i < reports.count; i++)
        add_report(s, &reports.items[i]);
    for (const struct slice *slice = s->slices; slice && !reports.count; slice = slice->next)
        if (slice->is_checked)
            add_published_reasons(s, slice);
    if (request->mode == REQUEST_WANT && s->diagnosis->basis == BASIS_PUBLISHED &&
        !is_published(s) && !subject_has_cause(s, "target-down"))
        subject_add_cause(
            s, (struct cause){ CERTAIN, "not-checked",
                               .message = "it has opted in to checks, but nothing is published for "
                                          "them, so it is not being checked",
                               .advice = "check that endpipe-targets runs for this namespace, and "
                                         "that its --allow covers the targets" });
}
