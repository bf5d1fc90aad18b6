/* A Service with endpipe's annotations: mistakes in them, whether it is being checked, and why its
 * targets are down. Problems and reasons mean what the tables in lib/check say. */
#include <ctype.h>

#include "targets/on_down.h"
#include "why/model/checks.h"
#include "why/model/events.h"
#include "why/path/rows.h"
#include "why/path/subject.h"
#include "why/path/wording.h"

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

/* A problem that is no row of the table comes from a later release. */
static struct cause cause_of(const char *name, const char *message)
{
    const enum problem_type type = problem_named(name);
    struct cause cause = { CAUSE_PROBLEM, NULL, message, .word = word_of(name) };

    if (type != PROBLEM_COUNT) {
        cause.harm = harm_of_level(problem_level(type));
        cause.advice = problem_advice(type);
    }
    return cause;
}

/* Other hops find these problems in the slices, and can name the slice or the address at fault. */
static bool is_left_to_other_hops(const struct subject *s, const char *name)
{
    const enum problem_type type = problem_named(name);

    return type == PROBLEM_LEFTOVER_SLICE ||
           ((type == PROBLEM_LOCAL_TRAFFIC_POLICY || type == PROBLEM_CLUSTER_IP_TARGET) &&
            walk_has_cause(s->walk, word_of(name)));
}

/* False if a Service that the targets annotation lists is missing from the model, and may yet
 * exist. */
static bool sees_source_services(struct subject *s)
{
    const struct target *target;
    bool sees_all = true;

    walk_has_all(s->walk, (struct query){
                              API_SERVICE }); /* a loop or a cluster IP may be in any namespace */
    for (size_t i = 0; (target = request_target(&s->request, i)); i++) {
        const char *slash = target->service ? strchr(target->service, '/') : NULL;
        const char *namespace =
            slash ? scratch_copy(target->service, (size_t)(slash - target->service))
                  : s->item->namespace;
        bool sees_services;

        if (!target->service)
            continue;
        walk_has_all(s->walk, (struct query){ API_SLICE, namespace });
        sees_services = walk_has_all(s->walk, (struct query){ API_SERVICE, namespace });
        if (model_find(s->walk->model, API_SERVICE, namespace,
                       slash ? slash + 1 : target->service) ||
            (sees_services && s->item->is_deployed))
            continue;
        sees_all = false;
        walk_mark_unchecked(s->walk, scratch_printf("what %s lends, which could not be seen",
                                                    target_format(target)));
    }
    return sees_all;
}

/* endpipe leaves a Service alone if its annotations are invalid, so a new Service stays empty. */
static void add_request_problems(struct subject *s, const struct path_step *step)
{
    struct request *request = &s->request;
    const bool sees_all = request->mode != REQUEST_WANT || sees_source_services(s);
    const bool stays_empty = s->basis == BASIS_TEMPLATES ? !s->selector : step->serves == TRI_FALSE;

    if (request->mode == REQUEST_WANT)
        source_services_note_problems(&s->walk->survey->source_services, s->walk->model, s->service,
                                      request);
    for (size_t i = 0; i < request->problem_count; i++) {
        const struct problem problem = request->problems[i];
        struct cause cause = cause_of(problem_name(problem.type), problem.message);

        if (is_left_to_other_hops(s, problem_name(problem.type)) ||
            (!sees_all &&
             (problem.type == PROBLEM_NO_SUCH_SERVICE || problem.type == PROBLEM_NOT_SHARED ||
              problem.type == PROBLEM_CANNOT_WATCH)))
            continue;
        if (request->mode == REQUEST_LEAVE && i + 1 == request->problem_count && stays_empty)
            cause.harm = HARM_FAULT;
        walk_blame(s->walk, cause);
    }
}

static void add_reported_problem(struct subject *s, const cJSON *problem)
{
    const char *name = json_text(problem, "reason");

    if (!is_left_to_other_hops(s, name) && !walk_has_cause(s->walk, word_of(name)))
        walk_blame(s->walk, cause_of(name, json_text(problem, "message")));
}

static void add_reported_problems(struct subject *s, const cJSON *problems)
{
    const cJSON *problem;

    cJSON_ArrayForEach(problem, problems)
        add_reported_problem(s, problem);
}

/* Whether a target is ready on its own merit, and not only because no target is healthy. */
static bool has_healthy_target(const struct subject *s)
{
    bool has_ready = false;

    for (const struct endpoint_row *row =
             rows_of(s->walk->model, &(struct row_scope){ s->item->namespace, s->item->name });
         row; row = row->next) {
        if (row->verdict == REASON_ALL_DOWN)
            return false;
        has_ready |= row->is_checked && row_state(row) == PRESENCE_READY;
    }
    return has_ready;
}

/* A slice's problems are written some seconds after its endpoints, so that they never delay a
 * failover. The endpoints may thus show that AllTargetsDown is already over. */
static void add_problems_on_slice(struct subject *s, const cJSON *problems)
{
    const cJSON *problem;

    cJSON_ArrayForEach(problem, problems)
        if (problem_named(json_text(problem, "reason")) != PROBLEM_ALL_TARGETS_DOWN ||
            !has_healthy_target(s))
            add_reported_problem(s, problem);
}

static const cJSON *present_status(const struct subject *s)
{
    const struct model *model = s->walk->model;
    const struct check_state *state =
        check_state_of(model->checks, s->item->namespace, s->item->name);

    return state && state->status_run == model->runs ? json_tree(span_of(state->status)) : NULL;
}

/* A Service that is not enabled can still ask for its connections to be closed. It has no slice of
 * ours to carry a problem. So in the cluster only an Event reports one, and the problem may have
 * ended since. */
static void add_closing_problem(struct subject *s)
{
    const char *name = problem_name(PROBLEM_CANNOT_CLOSE);
    const cJSON *status = present_status(s);
    struct warning warning;
    struct cause cause;

    if (!on_down_closes(s->json, false) || !s->item->is_deployed ||
        walk_has_cause(s->walk, word_of(name)))
        return;
    if (status && s->walk->model->input != INPUT_CLUSTER) {
        add_reported_problems(s, json_array(status, "problems"));
        return;
    }
    walk_has_all(s->walk, (struct query){ API_EVENT, s->item->namespace });
    warning = warning_about(s->walk->model, s->item, (struct warning_filter){ name });
    if (!warning.reason) {
        walk_mark_unchecked(s->walk, "whether connections can be closed");
        return;
    }
    cause = cause_of(name, scratch_printf("endpipe has lately reported %s%s", name,
                                          message_after_colon(warning.message)));
    cause.harm = HARM_SUSPECT;
    walk_blame(s->walk, cause);
}

/* Blames the problems that ep-health reports now: in a recording's STATUS record, or else on the
 * slices. Reports whether there is a STATUS record. */
static bool add_present_problems(struct subject *s)
{
    const struct model *model = s->walk->model;
    const cJSON *status = present_status(s);

    add_reported_problems(s, json_array(status, "problems"));
    if (json_tristate(status, "checked") == TRI_FALSE)
        walk_note(s->walk, "The Service is not being checked, so its endpoints stay as they are.");
    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next) {
        const char *text =
            json_string(json_at(slice->json, "metadata.annotations"), ANNOTATION_PROBLEMS);

        if (text && slice->is_checked && (!status || model->input == INPUT_CLUSTER))
            add_problems_on_slice(s, json_parse(span_of(text), NULL));
    }
    return status != NULL;
}

/* Whether the target is unready by design, as a backup or a replica is. With a role, an agent such
 * as Patroni declines the check on every server that has the other role. */
static bool stands_by(const struct check *check, enum reason reason)
{
    if (reason == REASON_COUNT)
        return false;
    return !reason_advice(reason) || (reason == REASON_NOT_MASTER && check->role == ROLE_PRIMARY) ||
           (reason_evidence(reason) == EVIDENCE_DECLINED && (check->role || check->max_ready));
}

static void judge_row(struct subject *s, const struct endpoint_row *row)
{
    const bool is_ready = row_state(row) == PRESENCE_READY;
    const enum reason reason =
        is_ready && row->failing != REASON_COUNT ? row->failing : row->verdict;
    const bool is_selected_pod = row->is_pod && !row->is_borrowed;

    if (!row->has_verdict ||
        (is_selected_pod && (reason == REASON_POD_NOT_READY || reason == REASON_TERMINATING)))
        return; /* the hop for pods has more to say */
    if (s->ready && reason_is_our_fault(reason))
        return; /* endpipe reports its own trouble as a problem */
    if (is_ready ? reason == REASON_COUNT || !reason_advice(reason)
                 : s->ready && stands_by(&s->request.check, reason))
        return;
    walk_blame(s->walk,
               (struct cause){ is_ready ? CAUSE_TARGET_FAILING : CAUSE_TARGET_DOWN,
                               .message = row->detail,
                               .harm = reason == REASON_UNPROBED ? HARM_SUSPECT : HARM_USUAL,
                               .advice = reason == REASON_COUNT ? NULL : reason_advice(reason),
                               .summary = row->reason, .kind = row->is_pod ? "Pod" : "Target",
                               .name = row->name });
}

/* The cosmos preset's Endpoints, and the slices that mirror them, carry no label of ours. */
static bool is_published(const struct subject *s)
{
    const struct item *legacy = subject_legacy_endpoints(s);

    for (const struct subject_slice *slice = s->slices; slice; slice = slice->next)
        if (slice->is_checked)
            return true;
    return !s->service->selector.count && legacy && offers_read(item_json(legacy)).count > 0;
}

static void find_forgotten_enable(struct subject *s)
{
    const cJSON *settings = s->request.settings;

    if (!json_filled(settings, "enable") &&
        (json_get(settings, "targets") || json_get(settings, "selector") ||
         json_get(settings, "node-selector") || json_get(settings, "check")))
        walk_blame(s->walk, (struct cause){ CAUSE_NOT_ENABLED, NULL,
                                            "it has endpipe's annotations but not " OUR_PREFIX
                                            "enable, so they have no effect",
                                            s->destinations || s->selector ? HARM_DEGRADED
                                            : s->basis == BASIS_TEMPLATES  ? HARM_FAULT
                                                                           : HARM_USUAL });
}

/* With --allow, the verdicts come from probes that were run for this answer. */
static bool is_probed_locally(const struct subject *s)
{
    const struct model *model = s->walk->model;

    return model->input == INPUT_CLUSTER &&
           check_state_of(model->checks, s->item->namespace, s->item->name);
}

bool hop_checks(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    bool has_status, has_verdicts = false;

    if (s->request.mode == REQUEST_OFF)
        find_forgotten_enable(s);
    add_request_problems(s, step);
    if (s->request.mode == REQUEST_OFF) {
        add_closing_problem(s);
        return false;
    }
    has_status = add_present_problems(s);
    for (const struct endpoint_row *row =
             rows_of(walk->model, &(struct row_scope){ step->namespace, step->name });
         row; row = row->next) {
        judge_row(s, row);
        has_verdicts |= row->has_verdict;
    }
    if (!has_status && !is_probed_locally(s) && is_published(s))
        walk_mark_unchecked(walk,
                            "whether endpipe still runs"); /* its slices stay after it stops */
    if (s->request.mode != REQUEST_WANT || has_status || has_verdicts || is_published(s))
        return true;
    if (s->basis == BASIS_PUBLISHED)
        walk_blame(walk,
                   (struct cause){
                       CAUSE_NOT_CHECKED, NULL,
                       "it has opted in to checks, but nothing is published for them, so it is "
                       "not being checked",
                       .root = "endpipe does not run" });
    else
        walk_mark_unchecked(walk,
                            "the health of the targets, since the input has no probe results");
    return true;
}
