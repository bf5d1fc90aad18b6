#include "health/results/recording.h"

#include "health/state/backends.h"
#include "health/state/hosts.h"

/* A record may come before the CHECK that it belongs to, so each is kept under its key. */
struct recorded {
    UT_hash_handle hh;
    char *record; /* JSON */
    char key[];
};

static const struct recording *recording_of(const struct checked_service *service)
{
    return OWNER_OF(service->all->source, struct recording, source);
}

static const char *verdict_key(const char *service, const char *address, int64_t port,
                               const char *uid)
{
    return scratch_printf("%s %s %d %s", service, address, (int)port, uid);
}

static const char *name_key(const char *service, const char *name)
{
    return scratch_printf("%s %s", service, name);
}

static struct recorded *find(const struct recording *recording, const char *key)
{
    struct recorded *recorded;

    HASH_FIND_STR(recording->records, key, recorded);
    return recorded;
}

static const cJSON *find_json(const struct recording *recording, const char *key)
{
    const struct recorded *recorded = find(recording, key);

    return recorded ? json_tree(span_of(recorded->record)) : NULL;
}

static const cJSON *find_verdict(const struct backend *backend)
{
    return find_json(recording_of(backend->service),
                     verdict_key(backend->service->key, ip_format(&backend->addr).text,
                                 backend->port, backend->origin ? backend->origin->uid : ""));
}

static void forget(struct recording *recording, struct recorded *recorded)
{
    HASH_DEL(recording->records, recorded);
    free(recorded->record);
    free(recorded);
}

void recording_free(struct recording *recording)
{
    while (recording->records)
        forget(recording, recording->records);
}

void recording_add(struct recording *recording, struct services *all, const struct record *record)
{
    const cJSON *said = record_extras(record);
    const char *service_key = table_key(json_text(said, "namespace"), json_text(said, "service"));
    const char *key = record->type == RECORD_DNS
                          ? name_key(service_key, json_text(said, "name"))
                          : verdict_key(service_key, json_text(said, "address"),
                                        json_int(said, "port", 0), json_text(said, "uid"));
    struct recorded *recorded = find(recording, key);
    struct checked_service *service;

    if (recorded)
        forget(recording, recorded);
    if (!text_equal(json_string(said, "state"), "gone")) {
        recorded = xcalloc(1, sizeof *recorded + strlen(key) + 1);
        stpcpy(recorded->key, key);
        recorded->record = span_dup(record->line);
        TABLE_ADD(recording->records, recorded->key, recorded);
    }
    HASH_FIND_STR(all->by_key, service_key, service);
    if (service)
        service_enqueue(service);
}

static void load_hosts(struct checked_service *service)
{
    for (struct host *host = service->hosts; host; host = host->hh.next) {
        const cJSON *dns = find_json(recording_of(service), name_key(service->key, host->name));

        if (!dns)
            continue;
        host_set_records(host, srv_records_from(json_array(dns, "records")));
        host_set_answer(host, answer_read(json_array(dns, "addresses")), json_string(dns, "error"));
    }
}

/* SRV records may lead to further hosts. */
static void load_answers(struct checked_service *service)
{
    load_hosts(service);
    if (!service->targets_changed)
        return;
    hosts_start(service, NULL);
    load_hosts(service);
}

static void apply_claim(struct backend *backend)
{
    const struct result *cause = &backend->cause;

    if (!backend->claim)
        backend->claim = xcalloc(1, sizeof *backend->claim);
    backend->claim->latest = *cause;
    backend->claim->latest.passed = (cause->reason == REASON_OK && backend->failing == REASON_OK) ||
                                    cause->reason == REASON_STALE_PRIMARY ||
                                    cause->reason == REASON_NOT_MASTER;
    backend->claim->objection = cause->reason;
    if (cause->server.lineage.timeline)
        backend->claim->timeline =
            (struct timeline){ cause->server.lineage.cluster, cause->server.lineage.timeline };
}

static void apply_verdict(struct backend *backend, const cJSON *verdict)
{
    const enum tristate healthy = json_tristate(verdict, "healthy");
    const enum reason reason = reason_named(json_text(verdict, "reason"));
    enum reason cause =
        json_get(verdict, "cause") ? reason_named(json_text(verdict, "cause")) : reason;
    const enum reason failing = reason_named(json_text(verdict, "failing"));
    struct health *health = &backend->candidate.health;

    if (cause > REASON_SUPERSEDED)
        cause = healthy == TRI_TRUE ? REASON_OK : REASON_UNREACHABLE;
    *health = (struct health){ .known = healthy != TRI_UNSET,
                               .up = healthy == TRI_TRUE,
                               .probed = cause != REASON_UNPROBED && !reason_is_our_fault(cause) };
    health->passing =
        health->up && health->probed && cause != REASON_FALLING && reason != REASON_WAITING;
    backend->cause = (struct result){ .reason = cause,
                                      .has_height = json_get(verdict, "height") != NULL,
                                      .height = json_int(verdict, "height", 0),
                                      .server.lineage = lineage_read(verdict) };
    backend->failing = reason_ends_a_probe(failing) ? failing : REASON_OK;
    backend->fault = reason_is_our_fault(cause) ? cause : REASON_OK;
    backend->candidate.excused |= backend->fault != REASON_OK;
    if (backend->service->check.role == ROLE_PRIMARY)
        apply_claim(backend);
    backend->candidate.incumbent = text_equal(json_string(verdict, "state"), "ready");
}

/* True if the backend was ready only because everything was failing. */
static bool load_backend(struct backend *backend)
{
    const struct scratch_mark mark = scratch_mark();
    const cJSON *verdict = find_verdict(backend);
    const enum reason reason = reason_named(json_text(verdict, "reason"));

    if (reason == REASON_NOT_ALLOWED && recording_of(backend->service)->has_refusals) {
        backend->refusal = reason;
        backend_touch(backend);
    } else if (verdict && reason != REASON_NOT_ALLOWED) {
        if (recording_of(backend->service)->has_refusals)
            backend->refusal = allow_verdict(&backend->service->all->allow, &backend->addr);
        if (backend->refusal == REASON_OK && backend_is_probed(backend))
            apply_verdict(backend, verdict);
        backend_touch(backend);
    }
    scratch_release(mark);
    return reason == REASON_ALL_DOWN;
}

/* A failure below fall leaves no record, but a backend kept by all-down proves that none passes. */
static void load_health(struct checked_service *service)
{
    bool all_failing = false;
    struct backend *backend;

    service->known_healthy = NULL; /* so that every backend is decided anew */
    service->status_stale = true;
    for (backend = service->backends; backend; backend = backend->hh.next)
        all_failing |= load_backend(backend);
    for (backend = service->backends; backend && all_failing; backend = backend->hh.next)
        backend->candidate.health.passing = !backend_is_probed(backend);
}

/* The recorded run wrote nothing before its first verdict, and slices' names follow from that. */
static bool has_begun(const struct checked_service *service)
{
    bool needs_one = !hosts_are_known(service);

    for (const struct backend *backend = service->backends; backend; backend = backend->hh.next) {
        if (find_verdict(backend))
            return true;
        needs_one |=
            backend_is_probed(backend) || (!backend->origin && recording_of(service)->has_refusals);
    }
    return !needs_one;
}

static const char *detail(const struct backend *backend, enum reason reason)
{
    const cJSON *verdict = find_verdict(backend);

    return reason_named(json_text(verdict, "reason")) == reason ? json_string(verdict, "detail")
                                                                : NULL;
}

struct recording recording_source(bool has_refusals)
{
    return (struct recording){ { .load_answers = load_answers,
                                 .load_health = load_health,
                                 .has_begun = has_begun,
                                 .detail = detail },
                               has_refusals };
}
