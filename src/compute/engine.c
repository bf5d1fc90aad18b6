#include "compute/engine.h"

#include "base/limits.h"
#include "k8s/validate.h"
#include "stream/settings.h"

void engine_init(struct engine *engine, struct buf *out, void (*spill)(void))
{
    *engine = (struct engine){ .emitter = { .out = out, .spill = spill } };
}

void engine_free(struct engine *engine)
{
    struct job *job, *next;

    LL_FOREACH_SAFE(engine->jobs, job, next)
        job->type->destroy(job);
    engine->jobs = NULL;
    cluster_free(&engine->cluster);
    view_free(&engine->view);
    emitter_free(&engine->emitter);
}

static const char *job_names(void)
{
    struct buf names = { 0 };

    for (const struct job_type *const *type = job_types; *type; type++)
        buf_printf(&names, "%s%s", names.len ? ", " : "", (*type)->name);
    return buf_to_scratch(&names);
}

bool engine_add_job(struct engine *engine, const char *name, const struct engine_settings *settings,
                    struct error *err)
{
    const struct job_type *type = job_type_named(name);
    struct job_context context = { &engine->cluster, &engine->view, &engine->emitter,
                                   settings->manager, (size_t)settings->max_endpoints };
    struct job *job;

    if (!type)
        return error_set(err, "no job is called \"%s\"; the jobs are %s", name, job_names());
    if (!*settings->manager || !label_value_valid(settings->manager))
        return error_set(err,
                         "--manager: \"%s\" cannot be a label's value: use up to 63 letters, "
                         "digits, dots, dashes and underscores",
                         settings->manager);
    LL_SEARCH_SCALAR(engine->jobs, job, type, type);
    if (job)
        return true;
    if (strcmp(settings->manager, "upstream") == 0)
        context.manager = type->upstream_manager ? type->upstream_manager : "endpipe";
    job = type->create(&context, err);
    if (!job)
        return error_wrap(err, "%s", name);
    *job = (struct job){ .type = type, .context = context };
    engine->emitter.tracks_authors = engine->jobs != NULL;
    LL_APPEND(engine->jobs, job);
    engine->kinds |= type->needs | type->reads;
    return true;
}

bool engine_check_kinds(const struct engine *engine, unsigned have, struct error *err)
{
    const struct job *job;

    LL_FOREACH(engine->jobs, job) {
        struct buf missing = { 0 };

        for (enum kind kind = KIND_OTHER + 1; kind < KIND_COUNT; kind++)
            if (job->type->needs & ~have & KIND_BIT(kind))
                buf_printf(&missing, "%s%s", missing.len ? ", " : "", kinds[kind].resource);
        if (missing.len)
            return error_set(err, "the %s job needs %s, which the input lacks", job->type->name,
                             buf_to_scratch(&missing));
    }
    return true;
}

/* A version of an object that exceeds a limit is ignored, and the last accepted version stays in
 * force. That affects only the object's owner. */
static bool within_limits(struct engine *engine, const struct change *change)
{
    const cJSON *spec = json_get(change->json, "spec");
    const char *problem = NULL;

    if (cJSON_GetArraySize(json_get(json_get(change->json, "metadata"), "labels")) > MAX_LABELS ||
        cJSON_GetArraySize(json_get(spec, "selector")) > MAX_LABELS)
        problem = scratch_printf("ignored: it has more than the limit of %d labels", MAX_LABELS);
    else if (cJSON_GetArraySize(json_get(spec, "ports")) > MAX_PORTS)
        problem = scratch_printf("ignored: it has more than the limit of %d ports", MAX_PORTS);
    else if (cJSON_GetArraySize(json_at(change->json, "metadata.annotations")) > MAX_ANNOTATIONS)
        problem = scratch_printf("ignored: it has more than the limit of %d annotations",
                                 MAX_ANNOTATIONS);
    if (problem)
        emit_event(&engine->emitter, &change->id,
                   &(struct event_text){ true, "LimitExceeded", problem });
    return !problem;
}

static void show_jobs(struct engine *engine, const struct change *change)
{
    struct job *job;

    LL_FOREACH(engine->jobs, job) {
        engine->emitter.author = job->type->name;
        if ((job->type->needs | job->type->reads) & KIND_BIT(change->id.kind))
            job->type->seen(job, change);
    }
}

static bool is_ignored(const struct engine *engine, const struct change *change)
{
    const struct job *job;

    if (change->id.kind != KIND_POD)
        return false;
    LL_FOREACH(engine->jobs, job) {
        const struct job_type *type = job->type;

        if ((type->needs | type->reads) & KIND_BIT(KIND_POD) &&
            !(type->ignores_pod && type->ignores_pod(change->text)))
            return false;
    }
    return true;
}

static bool has_list(enum kind kind)
{
    return kind == KIND_SLICE || kind == KIND_ENDPOINTS;
}

static const cJSON *parse(const struct engine *engine, const struct change *change)
{
    const enum kind kind = change->id.kind;
    const struct job *job;

    if (!has_list(kind))
        return json_tree(change->text);
    LL_FOREACH(engine->jobs, job) {
        if ((job->type->needs | job->type->reads) & KIND_BIT(kind) && !job->type->skips_lists)
            return json_tree(change->text);
    }
    return json_tree_leaving(change->text, kind == KIND_SLICE ? "endpoints" : "subsets");
}

static void see(struct engine *engine, struct change *change, bool deleted)
{
    if (!(engine->kinds & KIND_BIT(change->id.kind)))
        return;
    deleted = deleted || is_ignored(engine, change);
    change->json = deleted ? NULL : parse(engine, change);
    if (within_limits(engine, change)) {
        cluster_update(&engine->cluster, change);
        show_jobs(engine, change);
        cluster_finish_change(&engine->cluster, change);
    }
}

bool engine_load_object(struct engine *engine, struct span object, bool deleted, struct error *err)
{
    struct change change = { .text = object };

    if (!object_identify(object, &change.id, err))
        return false;
    see(engine, &change, deleted);
    return true;
}

static bool is_whole(const struct engine *engine)
{
    return engine->stream.listed && !engine->stream.listing;
}

/* Flushes the jobs. A change is committed even if no job emits anything, since later stages wait
 * for the COMMIT. */
static void decide(struct engine *engine, const struct record *cause)
{
    struct job *job;

    if (!is_whole(engine))
        return;
    LL_FOREACH(engine->jobs, job) {
        engine->emitter.author = job->type->name;
        job->type->flush(job);
    }
    if (engine->stream.change != CHANGE_NONE || engine->emitter.uncommitted) {
        emit_commit(&engine->emitter, cause->time);
        stream_state_update(&engine->stream, &(struct record){ .type = RECORD_COMMIT });
    }
}

static const char *describe_jobs(const struct engine *engine)
{
    struct buf text = { 0 };
    const struct job *job;

    json_open(&text, NULL, '{');
    json_open(&text, "jobs", '[');
    LL_FOREACH(engine->jobs, job)
        json_add_string(&text, job->type->name);
    json_close(&text, ']');
    json_open(&text, "options", '{');
    settings_put(&text, engine->options);
    LL_FOREACH(engine->jobs, job)
        settings_put(&text, job->type->options);
    json_close(&text, '}');
    json_close(&text, '}');
    return buf_to_scratch(&text);
}

/* The KIND_BITs that are not watched on demand. A job that needs a kind needs it in every
 * namespace, and a watch on demand covers only some. */
static unsigned kinds_always_watched(const cJSON *resources)
{
    const cJSON *resource;
    unsigned watched = 0;

    cJSON_ArrayForEach(resource, resources) {
        if (json_tristate(resource, "onDemand") != TRI_TRUE)
            watched |= KIND_BIT(
                kind_of(json_string(resource, "apiVersion"), json_string(resource, "kind")));
    }
    return watched;
}

static void handle_gap(struct engine *engine, const struct record *record)
{
    const size_t *gaps = engine->view.gaps;
    const size_t pending = gaps[VIEW_PENDING], forbidden = gaps[VIEW_FORBIDDEN];
    const cJSON *resource = record_extras(record);
    struct job *job;

    view_update(&engine->view, record, 0);
    if (gaps[VIEW_PENDING] == pending && gaps[VIEW_FORBIDDEN] == forbidden)
        return; /* jobs use what was listed, even if it is stale */
    LL_FOREACH(engine->jobs, job) {
        if (job->type->view_changed)
            job->type->view_changed(
                job, kind_of(json_string(resource, "apiVersion"), json_string(resource, "kind")),
                json_filled(resource, "namespace"));
    }
    decide(engine, record);
}

static void tell_time(struct engine *engine, const struct record *record)
{
    const int64_t unix_ms = record_time_ms(record, 0);
    struct job *job;

    LL_FOREACH(engine->jobs, job) {
        if (unix_ms && job->type->time_passed)
            job->type->time_passed(job, unix_ms);
    }
}

static bool handle_start(struct engine *engine, const struct record *record, struct error *err)
{
    struct start start;
    struct job *job;

    if (!record_read_start(record, &start, err))
        return false;
    if (json_tristate(record_extras(record), "filtered") == TRI_TRUE)
        return error_set(err, "--selector and --field-selector hide objects from the jobs, which "
                              "would take them for deleted; limit a pipeline with --namespace");
    engine->emitter.may_remove = !start.dump;
    if (start.resources && !engine_check_kinds(engine, kinds_always_watched(start.resources), err))
        return false;
    view_update(&engine->view, record, 0);
    LL_FOREACH(engine->jobs, job) {
        if (job->type->start)
            job->type->start(job, &start);
    }
    tell_time(engine, record);
    record_pass_on_with(engine->emitter.out, record, "compute", span_of(describe_jobs(engine)));
    return true;
}

/* Whether the later stages can do without this record. A deletion is passed on, in case an earlier
 * version of the object was. */
static bool is_unused(const struct engine *engine, const struct identity *id, bool deleted)
{
    const struct job *job;

    if (KIND_BIT(id->kind) & KINDS_ONLY_READ)
        return true;
    if (deleted || !(engine->kinds & KIND_BIT(id->kind)))
        return false;
    LL_FOREACH(engine->jobs, job) {
        if (!job->type->is_unused || !job->type->is_unused(job, id))
            return false;
    }
    return true;
}

static bool handle_seen(struct engine *engine, const struct record *record, struct error *err)
{
    const bool deleted = record->type == RECORD_DELETED;
    struct change change = { .text = record->object };
    const bool identified = object_identify(change.text, &change.id, err);

    change.omitted = identified && engine->omits_unused && is_unused(engine, &change.id, deleted);
    if (change.omitted) {
        engine->omitted[record->type]++;
    } else {
        stream_state_update(&engine->stream, record);
        record_pass_on(engine->emitter.out, record);
    }
    if (!identified)
        return false;
    see(engine, &change, deleted);
    decide(engine, record);
    return true;
}

/* The counts of omitted records, for the metrics of k8s-apply. */
static const char *describe_omitted(const struct engine *engine)
{
    struct buf text = { 0 };

    json_open(&text, NULL, '{');
    for (enum record_type type = RECORD_ADDED; type <= RECORD_DELETED; type++)
        json_put_int(&text, record_type_name(type), engine->omitted[type]);
    json_close(&text, '}');
    return buf_to_scratch(&text);
}

bool engine_handle(struct engine *engine, const struct record *record, struct error *err)
{
    if (record_is_seen(record))
        return handle_seen(engine, record, err);
    stream_state_update(&engine->stream, record);
    if (record->type == RECORD_START)
        return handle_start(engine, record, err);
    if (record->type == RECORD_HEARTBEAT && engine->omits_unused)
        record_pass_on_with(engine->emitter.out, record, "omitted",
                            span_of(describe_omitted(engine)));
    else
        record_pass_on(engine->emitter.out, record);
    if (record->type == RECORD_RELIST || record->type == RECORD_SYNCED) {
        emitter_hold_releases(&engine->emitter, engine->stream.listing);
        decide(engine, record);
    } else if (record->type == RECORD_GAP || record->type == RECORD_RESUMED) {
        handle_gap(engine, record);
    } else if (record->type == RECORD_HEARTBEAT) {
        tell_time(engine, record);
        decide(engine, record);
    }
    return true;
}

bool engine_finish(struct engine *engine, struct error *err)
{
    struct job *job;

    LL_FOREACH(engine->jobs, job) {
        if (is_whole(engine) && job->type->finish && !job->type->finish(job, err))
            return false;
    }
    return true;
}
