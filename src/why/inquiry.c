#include "why/inquiry.h"

#include "why/compare/apply.h"
#include "why/compare/changes.h"
#include "why/path/entrances.h"
#include "why/path/walker.h"
#include "why/print/changes.h"
#include "why/print/json.h"
#include "why/print/scan.h"
#include "why/print/terminal.h"
#include "why/print/text.h"
#include "why/print/yaml.h"

enum { GONE_SHOWN_MS = 600000 };

void inquiry_plan(struct model_source *source)
{
    const struct question *q = source->question;

    for (enum api_kind kind = API_OTHER; kind < API_KINDS && !q->diff; kind++)
        if (question_is_scan(q) ? api_kinds[kind].is_scanned : kind == q->kind)
            walker_plan(&source->queries, kind, q->namespace);
    if (q->connection)
        queries_add(&source->queries, (struct query){ q->kind, q->namespace });
    if (q->diff)
        queries_add(&source->queries, (struct query){ API_SERVICE });
    if (q->request)
        queries_add(&source->queries, (struct query){ API_INGRESS });
    if (q->literal)
        queries_add(&source->queries, (struct query){ API_SERVICE, q->literal, .name = q->name });
    if (q->namespace_is_assumed && api_kinds[q->kind].resource)
        queries_add(&source->queries, (struct query){ q->kind, .name = q->name });
}

/* Says whether the model has the query's objects now, and asks for them if they can be fetched. */
static enum visibility look(struct model_source *source, struct query query)
{
    const enum visibility visibility = visibility_of(&source->model, &source->queries, query);

    if (visibility == VISIBILITY_UNASKED)
        queries_add(&source->queries, query);
    return visibility;
}

/* In a recording, a Service that exists at another time can be asked about too. */
static bool exists(const struct model_source *source, enum api_kind kind, const char *namespace)
{
    for (const struct followed_service *s = source->history.services; s && kind == API_SERVICE;
         s = s->next)
        if (strcmp(s->namespace, namespace) == 0)
            return true;
    return model_find(&source->model, kind, namespace, source->question->name) != NULL;
}

static bool check_namespace(struct model_source *source, struct error *err)
{
    const struct model *model = &source->model;
    const char *namespace = source->question->namespace;

    if (!namespace || source->question->namespace_is_assumed ||
        model_has_namespace(model, namespace) || api_kinds[source->question->kind].is_cluster_wide)
        return true;
    if (model->input != INPUT_CLUSTER)
        return !model->items ||
               error_set(err, "the input has nothing in the namespace %s", namespace);
    return look(source, (struct query){ API_NAMESPACE, .name = namespace }) != VISIBILITY_WHOLE ||
           error_set(err, "there is no namespace %s", namespace);
}

/* The only namespace that has an object of the question's name. NULL if none or several have
 * one. */
static const char *only_namespace(const struct model_source *source, size_t *count)
{
    const struct question *q = source->question;
    const char *found = NULL;

    for (const struct item_link *l = model_list(&source->model, q->kind, NULL); l; l = l->next)
        if (strcmp(l->item->name, q->name) == 0 && ++*count)
            found = l->item->namespace;
    for (const struct followed_service *s = *count ? NULL : source->history.services; s;
         s = s->next)
        if (++*count)
            found = s->namespace;
    return *count == 1 ? found : NULL;
}

/* The Gateway of --via is looked for in one namespace first, which needs fewer rights. */
static bool check_via(struct model_source *source, struct error *err)
{
    const struct question *q = source->question;
    const char *namespace = q->via.namespace ? q->via.namespace : q->namespace;

    if (q->via.kind != API_GATEWAY)
        return true;
    if (look(source, (struct query){ API_GATEWAY, namespace }) != VISIBILITY_UNASKED &&
        !entrance_gateway(&source->model, q) && !q->via.namespace)
        look(source, (struct query){ API_GATEWAY });
    return entrance_gateway(&source->model, q) ||
           error_set(err, "--via: found no Gateway %s in the namespace %s%s", q->via.name,
                     namespace,
                     q->via.namespace ? "" : "; name its own, as in gateway/NAMESPACE/NAME");
}

static bool find_start(struct model_source *source, struct path_step *first, struct error *err)
{
    const struct question *q = source->question;
    const bool names_namespace = q->namespace_is_assumed || api_kinds[q->kind].is_cluster_wide ||
                                 strstr(q->typed, table_key(q->namespace, q->name));
    size_t count = 0;

    *first = (struct path_step){ q->kind, q->namespace,
                                 q->name, q->port,
                                 1,       .connection = q->connection };
    if (q->request) {
        first->namespace = NULL;
        return check_via(source, err);
    }
    if (q->literal && exists(source, API_SERVICE, q->literal)) {
        first->kind = API_SERVICE;
        first->namespace = q->literal;
    }
    if (!api_kinds[q->kind].resource || exists(source, first->kind, first->namespace))
        return true;
    first->namespace = q->namespace_is_assumed ? only_namespace(source, &count) : NULL;
    if (first->namespace)
        return true;
    if (count)
        return error_set(err, "several namespaces have a %s %s%s", api_kinds[q->kind].name,
                         q->typed, question_suggestion(q, &source->model));
    if (look(source, (struct query){ q->kind, .name = q->name }) == VISIBILITY_ABSENT &&
        !source->model.has_kind[q->kind])
        return error_set(err, "the answer needs %s, which the input lacks",
                         api_kinds[q->kind].resource);
    if (!check_namespace(source, err))
        return error_set(err, "%s",
                         scratch_printf("%s%s", err->text, question_suggestion(q, &source->model)));
    return error_set(err, "found no %s %s%s%s", api_kinds[q->kind].name, q->typed,
                     names_namespace ? "" : scratch_printf(" in the namespace %s", q->namespace),
                     question_suggestion(q, &source->model));
}

/* The namespace is NULL for all. */
static struct why_report begin_report(const struct model_source *source, const char *namespace)
{
    const struct question *q = source->question;
    const int64_t at_ms = source->model.now_ms;
    struct why_report report = { q, &source->model, .is_known = true };
    const struct recording_gap *gap;
    size_t count;

    DL_COUNT(source->gaps.list, gap, count);
    report.gaps = scratch_array(count, sizeof *report.gaps);
    DL_FOREACH(source->gaps.list, gap) {
        const bool begun = gap->since_ms < at_ms || !q->at_text;
        const bool covers = begun && (!gap->until_ms || at_ms < gap->until_ms);

        if (namespace && *namespace && *gap->namespace && strcmp(gap->namespace, namespace) != 0)
            continue;
        if (covers || (q->timeline && begun && gap->since_ms))
            report.gaps[report.gap_count++] = gap;
        report.is_known &= !covers;
    }
    return report;
}

static uint64_t fingerprint_of(const struct walk *walk, uint64_t fingerprint)
{
    fingerprint = hash_text(hash_text(fingerprint, walk->path->name), walk->path->verdict);
    for (const struct cause *cause = walk->causes; cause; cause = cause->next)
        fingerprint = hash_number(
            hash_number(hash_number(fingerprint, cause->likeness), cause->count), cause->level);
    return fingerprint;
}

/* A webhook or an APIService that calls no Service in the scan's namespaces is left out. */
static void scan_item(struct survey *survey, const struct item *item, struct scan_result *result,
                      struct reply *reply)
{
    const struct scratch_mark mark = scratch_mark();
    struct walk *walk = walker_walk(
        survey, (struct path_step){ item->kind, item->namespace, item->name, .share = 1 });

    if (*item->namespace || walk->path->next) {
        scan_result_add(result, survey->question, walk);
        reply->worst = worst_level(walk) > reply->worst ? worst_level(walk) : reply->worst;
        reply->fingerprint = worst_level(walk) == LEVEL_NOTE
                                 ? reply->fingerprint + 1
                                 : fingerprint_of(walk, reply->fingerprint);
    }
    walker_finish(walk);
    scratch_release(mark);
}

static void scan(struct model_source *source, struct reply *reply)
{
    const struct question *q = source->question;
    struct why_report report = begin_report(source, q->namespace);
    struct survey survey = { &source->model, &source->queries, q, !report.is_known };
    struct scan_result result = { 0 };

    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++) {
        enum visibility visibility;

        if (!api_kinds[kind].is_scanned)
            continue;
        visibility =
            visibility_of(&source->model, &source->queries, (struct query){ kind, q->namespace });
        if (visibility == VISIBILITY_FORBIDDEN || visibility == VISIBILITY_FAILED)
            survey.unseen[kind] = visibility;
        for (const struct item_link *l = model_list(&source->model, kind, q->namespace); l;
             l = l->next)
            scan_item(&survey, l->item, &result, reply);
    }
    report.not_checked = walker_not_checked(&survey);
    scan_result_put(&reply->text, &result, &report);
    scan_result_free(&result);
    survey_free(&survey);
}

struct listed_comparison {
    struct comparison comparison;
    struct change_list list;
};

static void list_path(struct comparison *comparison, const struct compared_path *path)
{
    change_list_add(&OWNER_OF(comparison, struct listed_comparison, comparison)->list,
                    &comparison->question, path);
}

static const char *first_namespace(const struct model_source *manifests)
{
    for (const struct item *item = manifests->model.items; item; item = item->hh.next)
        if (*item->namespace)
            return item->namespace;
    return manifests->question->namespace;
}

/* A change can break a path in any namespace, so all are compared if the user may list them. Each
 * object that the manifests would replace is fetched too. */
static const char *plan_diff(struct model_source *source)
{
    const bool is_confined = look(source, (struct query){ API_SERVICE }) == VISIBILITY_FORBIDDEN;
    const char *scope = is_confined ? first_namespace(source->other) : NULL;

    for (enum api_kind kind = API_OTHER + 1; kind < API_KINDS; kind++) {
        if (api_kinds[kind].is_scanned)
            walker_plan(&source->queries, kind, scope);
        if (source->other->model.has_kind[kind] && !api_kinds[kind].is_metadata_only)
            look(source, (struct query){ kind, scope });
    }
    look(source, (struct query){ API_CRON_JOB, scope });
    return scope;
}

static bool check_comparison(struct model_source *source, const char *scope, struct error *err)
{
    const struct question *q = source->question;
    const enum visibility visibility = look(source, (struct query){ API_SERVICE, scope });

    if (source->model.input == INPUT_CLUSTER &&
        (visibility == VISIBILITY_FORBIDDEN || visibility == VISIBILITY_FAILED))
        return error_set(err, "the Services%s%s could not be listed", scope ? " of " : "",
                         scope ? scope : "");
    if (q->since_text && source->other->model.now_ms > source->model.now_ms)
        return error_set(err, "--since: %s is later than the instant to compare it with",
                         q->since_text);
    if (q->since_text && !source->other->model.items)
        return error_set(err, "--since: the recording has nothing as early as %s", q->since_text);
    return q->diff || check_namespace(source, err);
}

static void note_limits_of_diff(struct survey *survey, const char *scope)
{
    if (scope)
        walk_mark_unchecked(
            &(struct walk){ survey },
            scratch_printf("namespaces other than %s, which you may not list", scope));
    if (survey->model->has_deployed)
        walk_mark_unchecked(
            &(struct walk){ survey },
            "whether new pods start, and what operators and webhooks make of the change");
}

/* Answers --diff and --since, and lists the paths of one state. */
static bool compare(struct model_source *source, struct reply *reply, struct error *err)
{
    const struct question *q = source->question;
    const char *scope = q->diff ? plan_diff(source) : q->namespace;
    struct listed_comparison listed = { { .question = *q, .report = list_path } };
    struct comparison *c = &listed.comparison;
    struct model_source *first = q->since_text ? source->other : source;
    struct why_report report = begin_report(source, scope), earlier = begin_report(first, scope);
    struct model applied = { 0 };

    if (source->model.input == INPUT_CLUSTER && queries_are_pending(&source->queries))
        return true;
    if (!check_comparison(source, scope, err))
        return false;
    if (q->diff)
        apply_manifests(&applied, &source->model, &source->other->model, q->prune,
                        &listed.list.notes);
    c->question.namespace = scope;
    c->models[BEFORE] = question_compares(q) ? &first->model : NULL;
    c->models[AFTER] = q->diff ? &applied : &source->model;
    /* A list of paths has no line in which to mention a gap, so its outcomes say "unknown". */
    c->is_stale[BEFORE] = q->format == OUTPUT_PATHS && !earlier.is_known;
    c->is_stale[AFTER] = q->format == OUTPUT_PATHS && !report.is_known;
    compare_states(c, (struct queries *[]){ &first->queries, &source->queries });
    if (q->diff)
        note_limits_of_diff(&c->surveys[AFTER], scope);
    report.not_checked = walker_not_checked(&c->surveys[AFTER]);
    change_list_put(&reply->text, &listed.list, &report, q->since_text ? &earlier : NULL);
    reply->worst = listed.list.worst;
    change_list_free(&listed.list);
    survey_free(&c->surveys[BEFORE]);
    survey_free(&c->surveys[AFTER]);
    applied_free(&applied);
    return true;
}

static struct row_array rows_for(struct model_source *source, const struct path_step *service)
{
    const struct question *q = source->question;
    const struct timeline *timeline =
        history_timeline(&source->history, &source->model, service->namespace);

    return q->timeline
               ? timeline_changes(timeline)
               : timeline_present_rows(timeline, q->all ? 0 : source->model.now_ms - GONE_SHOWN_MS);
}

static void explain(struct model_source *source, struct path_step first, struct reply *reply)
{
    struct why_report report = begin_report(source, first.namespace);
    struct survey survey = { &source->model, &source->queries, source->question, !report.is_known };
    struct walk *walk = walker_walk(&survey, first);

    report.walk = walk;
    report.not_checked = walker_not_checked(&survey);
    if (first.kind == API_SERVICE) {
        report.rows = rows_for(source, walk->path);
        reply->service = walk->path->item;
    }
    (source->question->format == OUTPUT_TEXT ? text_put_report : report_put_json)(&reply->text,
                                                                                  &report);
    reply->worst = worst_level(walk);
    reply->fingerprint = fingerprint_of(walk, 0);
    for (size_t i = 0; i < report.rows.count; i++)
        if (report.rows.items[i]->standing == STANDING_MEMBER)
            reply->fingerprint =
                hash_text(hash_text(reply->fingerprint, report.rows.items[i]->name),
                          report.rows.items[i]->reason);
    walker_finish(walk);
    survey_free(&survey);
}

/* The printers write text or plain JSON. This turns the JSON into YAML, or escapes it for a
 * terminal. */
static void finish_format(struct buf *text, enum output_format format)
{
    const char *json = format == OUTPUT_TEXT || !text->len ? NULL : buf_to_scratch(text);

    if (json && format == OUTPUT_YAML)
        yaml_put_document(text, json_parse(span_of(json), NULL));
    else if (json)
        add_printable_json(text, json);
}

static bool try_answer(struct model_source *source, struct reply *reply, struct error *err)
{
    struct path_step first;

    buf_free(&reply->text);
    *reply = (struct reply){ 0 };
    if (question_compares(source->question) || source->question->format == OUTPUT_PATHS) {
        if (!compare(source, reply, err))
            return false;
    } else if (!question_is_scan(source->question)) {
        if (!find_start(source, &first, err))
            return false;
        explain(source, first, reply);
    } else {
        if (!check_namespace(source, err))
            return false;
        scan(source, reply);
    }
    finish_format(&reply->text, source->question->format);
    return true;
}

static bool has_more_to_fetch(const struct model_source *source)
{
    return source->fetch && queries_are_pending(&source->queries);
}

enum exit_status inquiry_answer(struct model_source *source, struct reply *reply, struct error *err)
{
    const struct scratch_mark mark = scratch_mark();
    enum exit_status status;

    do {
        status = has_more_to_fetch(source) ? source->fetch(source, err) : EXIT_DONE;
        if (status != EXIT_DONE)
            return status;
        status = try_answer(source, reply, err) ? EXIT_DONE : EXIT_CONFIG;
        scratch_release(mark);
    } while (has_more_to_fetch(source));
    return status;
}
