#include "compute/jobs/targets/annotated_service.h"

#include "compute/jobs/targets/check_record.h"
#include "compute/jobs/targets/shared_by.h"
#include "targets/on_down.h"

static struct emitter *emitter_of(const struct annotated_service *annotated)
{
    return annotated->commons->settings.context->emitter;
}

struct annotated_service *annotated_find(const struct service_commons *commons, const char *key)
{
    struct object_entry *entry;

    HASH_FIND_STR(commons->services.by_key, key, entry);
    return entry ? OWNER_OF(entry, struct annotated_service, entry) : NULL;
}

void annotated_enqueue(struct annotated_service *annotated)
{
    object_table_enqueue(&annotated->commons->services, &annotated->entry);
}

void annotated_outdate(struct annotated_service *annotated)
{
    annotated->selection.is_outdated = true;
    annotated_enqueue(annotated);
}

static void selection_changed(struct selection *selection)
{
    annotated_enqueue(OWNER_OF(selection, struct annotated_service, selection));
}

struct annotated_service *annotated_add(struct service_commons *commons,
                                        const struct service *service)
{
    const struct identity id = object_named(KIND_SERVICE, service->namespace, service->name, NULL);
    struct annotated_service *annotated = xcalloc(1, sizeof *annotated);

    object_table_add(&commons->services, &annotated->entry, &id);
    annotated->commons = commons;
    annotated->selection = (struct selection){ &commons->selectable, selection_changed };
    admission_open(&annotated->admission,
                   (struct admission_setup){ &commons->budget, &commons->published,
                                             &annotated->selection, annotated->entry.namespace,
                                             annotated->entry.key });
    return annotated;
}

void annotated_free(struct annotated_service *annotated)
{
    selection_stop(&annotated->selection);
    admission_close(&annotated->admission);
    object_table_remove(&annotated->commons->services, &annotated->entry);
    free(annotated);
}

void annotated_reserve(struct annotated_service *annotated)
{
    struct request request;

    if (!annotated->service ||
        !live_objects_exist(&annotated->commons->published, annotated->entry.key))
        return;
    request = settings_in_force(&annotated->commons->settings, annotated->service).request;
    if (request.mode != REQUEST_OFF)
        admission_reserve(&annotated->admission, annotated->service, &request);
    request_free(&request);
}

/* Emits an Event for each new problem. Returns whether the set of problems has changed. */
static bool report(struct annotated_service *annotated, const struct request *request)
{
    const struct service *service = annotated->service;
    const struct identity id =
        object_named(KIND_SERVICE, service->namespace, service->name, service->uid);
    uint64_t now[MAX_PROBLEMS] = { 0 };
    bool changed;

    for (size_t i = 0; i < request->problem_count; i++) {
        const struct event_text event = problem_event(request->problems[i]);

        now[i] = hash_text(hash_text(0, service->uid), event.message);
        if (!memmem(annotated->reported, sizeof annotated->reported, &now[i], sizeof now[i]))
            emit_event(emitter_of(annotated), &id, &event);
    }
    changed = memcmp(annotated->reported, now, sizeof now) != 0;
    memcpy(annotated->reported, now, sizeof now);
    return changed;
}

static const char *refusal_words(enum refusal refusal)
{
    return refusal == REFUSED_TOO_LARGE
               ? scratch_printf("its endpoints and ports take more than the limit of %d MiB to "
                                "describe",
                                MAX_CHECK_BYTES >> 20)
               : "its namespace has used up its share of endpipe's --memory-budget";
}

/* An edit of the settings frees at once all the room that the Service no longer needs. */
static void free_unused_room(struct annotated_service *annotated, const struct request *request)
{
    const uint64_t hash = hash_text(0, json_print(request->settings));
    const bool is_edited = annotated->settings_hash && annotated->settings_hash != hash;

    account_trim(&annotated->admission.account, is_edited ? TRIM_ALL : TRIM_BUT_SLACK);
    annotated->settings_hash = hash;
}

/* Emits the "want" record. If the budget has no room even for the Service itself, it changes the
 * request's mode to REQUEST_LEAVE instead. */
static void emit_want(struct annotated_service *annotated, const struct others *others)
{
    struct admission *admission = &annotated->admission;
    struct request *request = others->request;
    struct selection_candidate *candidates;
    enum refusal refusal;

    selection_start(&annotated->selection, others);
    others_note_hazards(others);
    candidates = selection_list(&annotated->selection);
    refusal = admission_decide(admission, annotated->service, request, candidates);
    if (refusal != REFUSED_NOTHING) {
        last_good_forget(annotated->commons->settings.last_good, annotated->service);
        request_refuse(request, PROBLEM_LIMIT_EXCEEDED,
                       scratch_printf("the Service is not checked: %s", refusal_words(refusal)));
        return;
    }
    free_unused_room(annotated, request);
    if (admission->cut != REFUSED_NOTHING)
        request_note(request,
                     (struct problem){
                         PROBLEM_LIMIT_EXCEEDED,
                         scratch_printf("some pods, Nodes or borrowed endpoints of the Service are "
                                        "left out: %s",
                                        refusal_words(admission->cut)) });
    report(annotated, request);
    check_put_want(emitter_of(annotated), annotated->service,
                   (struct want){ request, annotated->commons->settings.preset,
                                  &annotated->selection, candidates,
                                  admission_address_limit(admission), others->cluster });
}

/* Emits the "leave" record, and the Service's live objects again. On getting those, ep-health
 * withdraws any endpoint that is no longer allowed or shared. */
static void emit_leave(struct annotated_service *annotated, const struct others *others)
{
    const char *shared_by = shared_by_of(others);
    const uint64_t hash = hash_text(0, shared_by);

    if (report(annotated, others->request) || annotated->mode != REQUEST_LEAVE ||
        annotated->shared_by_hash != hash) {
        check_put_leave(emitter_of(annotated), annotated->service, others->request, shared_by);
        live_objects_repeat(&annotated->commons->published, annotated->entry.key);
    }
    annotated->shared_by_hash = hash;
}

/* ep-health does not know of a Service that is not enabled, so this job emits its STATUS while it
 * has the problem CannotClose. If the Service has just been disabled, that waits for a heartbeat,
 * so that it comes after the last STATUS from ep-health. */
static void emit_off(struct annotated_service *annotated, const struct request *request)
{
    const struct problem *problem = NULL;
    uint64_t hash;

    report(annotated, request);
    for (size_t i = 0; i < request->problem_count; i++)
        if (request->problems[i].type == PROBLEM_CANNOT_CLOSE)
            problem = &request->problems[i];
    if (annotated->mode != REQUEST_OFF) {
        annotated->owes_status = problem != NULL;
        annotated->status_hash = 0;
        return;
    }
    hash = problem ? hash_text(hash_text(0, annotated->service->uid), problem->message) : 0;
    if (hash != annotated->status_hash)
        check_put_unchecked_status(emitter_of(annotated), annotated->service, problem);
    annotated->status_hash = hash;
}

static enum request_mode emit_present(struct annotated_service *annotated)
{
    struct service_commons *commons = annotated->commons;
    const struct job_context *context = commons->settings.context;
    struct in_force in_force = settings_in_force(&commons->settings, annotated->service);
    struct request *request = &in_force.request;
    const struct others others = { &commons->directory, context->cluster, context->view,
                                   annotated->service, request };

    annotated->watches = in_force.watches;
    annotated->owes_status = false;
    annotated->has_sentinels = request->check.sentinel_master != NULL;
    annotated->asks_to_close =
        on_down_closes(service_json(annotated->service), request->check.role == ROLE_PRIMARY);
    if (annotated->asks_to_close && request->mode != REQUEST_LEAVE)
        closing_nodes_note(&commons->closing_nodes, request);
    if (in_force.has_unknown_lenders)
        shared_by_assume_lenders(&others);
    others_refer(&others);
    if (request->mode == REQUEST_WANT)
        emit_want(annotated, &others);
    else
        admission_leave(&annotated->admission);
    if (request->mode == REQUEST_LEAVE)
        emit_leave(annotated, &others);
    else if (request->mode == REQUEST_OFF)
        emit_off(annotated, request);
    request_free(request);
    return request->mode;
}

static void emit_whole_check(struct annotated_service *annotated)
{
    struct service_commons *commons = annotated->commons;
    const struct object_entry *entry = &annotated->entry;
    const enum request_mode mode = annotated->service ? emit_present(annotated) : REQUEST_OFF;

    if (!annotated->service)
        directory_refer(&commons->directory, entry->key, NULL, 0);
    if (mode != REQUEST_WANT)
        selection_stop(&annotated->selection);
    if (mode == REQUEST_OFF)
        admission_end(&annotated->admission);
    if (mode == REQUEST_OFF && annotated->mode != REQUEST_OFF)
        check_put_remove(emitter_of(annotated), entry->namespace, entry->name);
    /* What must be withdrawn while ep-health waits for first results depends on the check. */
    if (mode == REQUEST_WANT && annotated->mode == REQUEST_LEAVE)
        live_objects_repeat(&commons->published, entry->key);
    else if (mode != annotated->mode)
        live_objects_review(&commons->published, entry->key);
    annotated->mode = mode;
}

static void emit_changed_elements(struct annotated_service *annotated)
{
    const struct scratch_mark mark = scratch_mark();

    for (struct selection_candidate *candidate;
         (candidate = selection_next_change(&annotated->selection)); scratch_release(mark)) {
        struct element element = selection_element(&annotated->selection, candidate);

        if (admission_update(&annotated->admission, candidate->key, &element))
            check_put_element(emitter_of(annotated), annotated->service, &element);
    }
}

static void top_up(struct annotated_service *annotated)
{
    struct selection_candidate *candidates = selection_list(&annotated->selection), *candidate;
    const struct scratch_mark mark = scratch_mark();

    admission_top_up(&annotated->admission, candidates);
    DL_FOREACH(candidates, candidate) {
        if (candidate->is_chosen) {
            const struct element element = selection_element(&annotated->selection, candidate);

            check_put_element(emitter_of(annotated), annotated->service, &element);
        }
        scratch_release(mark);
    }
}

/* Emits only the elements that have changed. Returns false if the whole CHECK record is needed
 * after all, since only that record can change the Service's problems. */
static bool follow_changes(struct annotated_service *annotated)
{
    struct admission *admission = &annotated->admission;
    const enum refusal cut_before = admission->cut;
    enum admission_step step;

    emit_changed_elements(annotated);
    step = admission_next_step(admission);
    if (step == ADMISSION_TOP_UP)
        top_up(annotated);
    if (annotated->mode == REQUEST_WANT)
        account_trim(&admission->account, TRIM_BUT_SLACK);
    return step != ADMISSION_DECIDE && admission->cut == cut_before;
}

void annotated_flush(struct annotated_service *annotated)
{
    if (annotated->selection.is_outdated || !follow_changes(annotated))
        emit_whole_check(annotated);
    if (!annotated->service)
        annotated_free(annotated);
}
