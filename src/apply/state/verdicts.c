#include "apply/state/verdicts.h"

#include <inttypes.h>

#include "check/problem.h"
#include "check/reason.h"

enum {
    MAX_PROBLEMS = 32,
    SLACK_MS = 1000, /* added to the skew, since a replica may be busy */
    LONGEST_WAIT_MS = 86400000,
    SUCCESSOR_WAIT_MS = 500,
};

static void classify(bool is[TALLIES], const cJSON *record)
{
    const enum reason reason = reason_named(json_text(record, "reason"));
    const char *cause = json_filled(record, "cause"), *latest = json_filled(record, "latest");
    const enum reason found = cause ? reason_named(cause) : reason;
    const enum evidence evidence = reason_evidence(found);
    const enum evidence newest = latest ? reason_evidence(reason_named(latest)) : EVIDENCE_NONE;
    const enum tristate healthy = json_tristate(record, "healthy");

    is[TALLY_LISTED] = true;
    is[TALLY_POD] = json_filled(record, "pod") != NULL;
    is[TALLY_NODE] = json_filled(record, "node") != NULL;
    is[TALLY_READY] = text_equal(json_string(record, "state"), "ready");
    is[TALLY_HEALTHY] = healthy == TRI_TRUE;
    is[TALLY_UNHEALTHY] = healthy == TRI_FALSE;
    is[TALLY_OTHER_ROLE] =
        is[TALLY_UNHEALTHY] && (evidence == EVIDENCE_OTHER_ROLE || evidence == EVIDENCE_PASSED);
    is[TALLY_DECLINED] = is[TALLY_UNHEALTHY] && evidence == EVIDENCE_DECLINED;
    is[TALLY_ANSWERING] = latest && reason_is_answer(reason_named(latest));
    is[TALLY_UNANSWERED] = latest && !is[TALLY_ANSWERING];
    is[TALLY_SERVING] = is[TALLY_READY] && !is[TALLY_UNANSWERED];
    is[TALLY_FLAPPING] = reason == REASON_FLAPPING || found == REASON_FLAPPING;
    is[TALLY_DENIES_ROLE] = newest == EVIDENCE_OTHER_ROLE || newest == EVIDENCE_DECLINED;
}

static void drop(struct verdicts *verdicts, struct service_verdicts *service,
                 struct endpoint_verdict *verdict)
{
    for (enum verdict_tally tally = TALLY_LISTED; tally < TALLIES; tally++)
        service->counts[tally] -= verdict->is[tally];
    verdicts->healthy -= verdict->is[TALLY_HEALTHY];
    if (service->stepped_down == verdict)
        service->stepped_down = NULL;
    HASH_DEL(service->verdicts, verdict);
    free(verdict);
}

static struct endpoint_verdict *add(struct verdicts *verdicts, struct service_verdicts *service,
                                    const char *key, const cJSON *record)
{
    const char *address = json_text(record, "address"), *target = json_text(record, "target");
    struct endpoint_verdict *verdict =
        xcalloc(1, sizeof *verdict + strlen(key) + strlen(address) + strlen(target) + 3);
    char *p = stpcpy(verdict->key, key) + 1;

    verdict->address = p;
    verdict->target = p = stpcpy(p, address) + 1;
    stpcpy(p, target);
    verdict->port = json_int(record, "port", 0);
    verdict->lag_s = json_int(record, "lagSeconds", -1);
    strncpy(verdict->reason, json_text(record, "reason"), sizeof verdict->reason - 1);
    classify(verdict->is, record);
    TABLE_ADD(service->verdicts, verdict->key, verdict);
    for (enum verdict_tally tally = TALLY_LISTED; tally < TALLIES; tally++)
        service->counts[tally] += verdict->is[tally];
    verdicts->healthy += verdict->is[TALLY_HEALTHY];
    return verdict;
}

int64_t verdicts_skew_ms(const struct service_verdicts *service)
{
    return service->interval_ms + service->interval_ms / 4 + SLACK_MS;
}

static void set_prober_down(struct verdicts *verdicts, struct service_verdicts *service, bool down,
                            int64_t now_ms)
{
    verdicts->prober_down_count =
        verdicts->prober_down_count - outage_is_open(service->prober_down) + down;
    service->prober_down = outage_after(service->prober_down, down, 0, now_ms);
    verdicts->prober_down =
        outage_after(verdicts->prober_down, verdicts->prober_down_count > 0, 0, now_ms);
}

struct service_verdicts *verdicts_find(const struct verdicts *verdicts, const char *key)
{
    struct service_verdicts *service;

    HASH_FIND_STR(verdicts->services, key, service);
    return service;
}

static struct service_verdicts *service_of(struct verdicts *verdicts, const cJSON *record)
{
    const char *key = table_key(json_text(record, "namespace"), json_text(record, "service"));
    struct service_verdicts *service = verdicts_find(verdicts, key);

    if (!service) {
        service = xcalloc(1, sizeof *service + strlen(key) + 1);
        stpcpy(service->key, key);
        service->primaries = -1;
        TABLE_ADD(verdicts->services, service->key, service);
    }
    return service;
}

static void drop_service(struct verdicts *verdicts, struct service_verdicts *service,
                         int64_t now_ms)
{
    while (service->verdicts)
        drop(verdicts, service, service->verdicts);
    set_prober_down(verdicts, service, false, now_ms);
    texts_free(&service->problems);
    HASH_DEL(verdicts->services, service);
    free(service);
}

static const char *verdict_key(const cJSON *record)
{
    const int64_t port = json_int(record, "port", 0);
    const char *uid = json_filled(record, "uid");

    return scratch_printf("%s%s%s%s", json_text(record, "address"),
                          port ? scratch_printf(" %" PRId64, port) : "", uid ? " " : "",
                          uid ? uid : "");
}

/* An endpoint has stopped being ready. The verdict is NULL if it has gone. */
static void note_loss(struct verdicts *verdicts, struct service_verdicts *service,
                      const struct endpoint_verdict *verdict, int64_t now_ms)
{
    const bool lacks_answer =
        verdict && verdict->is[TALLY_UNHEALTHY] && verdict->is[TALLY_UNANSWERED];

    service->lost_ms = lacks_answer ? now_ms : 0;
    if (verdicts_is_stranded(service))
        verdicts->stranded_ms = now_ms;
}

static void read_verdict(struct verdicts *verdicts, const cJSON *record, int64_t now_ms)
{
    const char *key = verdict_key(record);
    const size_t healthy_before = verdicts->healthy;
    struct service_verdicts *service = service_of(verdicts, record);
    struct endpoint_verdict *old, *verdict = NULL;
    struct outage outage;
    bool was_ready, was_last_ready;

    HASH_FIND_STR(service->verdicts, key, old);
    outage = old ? old->outage : (struct outage){ 0 };
    was_last_ready = old && (old->is[TALLY_READY] || old == service->stepped_down);
    /* Until some target answers, assume that a target with no earlier verdict is published as
     * ready. */
    was_ready = old ? old->is[TALLY_READY] : service->counts[TALLY_ANSWERING] == 0;
    if (old)
        drop(verdicts, service, old);
    if (!text_equal(json_string(record, "state"), "gone")) {
        verdict = add(verdicts, service, key, record);
        verdict->outage =
            outage_after(outage, verdict->is[TALLY_UNANSWERED], verdicts_skew_ms(service), now_ms);
        verdicts->health_balance += (int64_t)verdicts->healthy - (int64_t)healthy_before;
    }
    if (was_last_ready) {
        service->stepped_down = verdict && verdict->is[TALLY_DENIES_ROLE] ? verdict : NULL;
        if (was_ready)
            service->stepped_down_ms = now_ms;
    }
    if (was_ready && !(verdict && verdict->is[TALLY_READY]))
        note_loss(verdicts, service, verdict, now_ms);
    else if (verdict && verdict->is[TALLY_ANSWERING] && outage_is_open(outage))
        service->lost_ms = 0;
    if (!service->verdicts && !service->has_status)
        drop_service(verdicts, service, now_ms);
}

static int64_t duration_in(const cJSON *record, const char *key)
{
    const int64_t duration_ms = json_int(record, key, 0);

    return duration_ms > 0 && duration_ms <= LONGEST_WAIT_MS ? duration_ms : 0;
}

static void read_status(struct verdicts *verdicts, const cJSON *record, int64_t now_ms)
{
    struct service_verdicts *service = service_of(verdicts, record);
    const cJSON *problems = json_array(record, "problems"), *problem;

    if (text_equal(json_string(record, "state"), "gone")) {
        drop_service(verdicts, service, now_ms);
        return;
    }
    service->has_status = true;
    service->is_off = text_equal(json_string(record, "state"), "off");
    service->is_checked = json_tristate(record, "checked") == TRI_TRUE;
    service->primaries = json_int(record, "primaries", -1);
    service->has_role = service->primaries >= 0 || json_filled(record, "role");
    service->interval_ms = duration_in(record, "intervalMs");
    service->timeout_ms = duration_in(record, "timeoutMs");
    service->unchecked =
        outage_after(service->unchecked, !service->is_checked && !service->is_off, 0, now_ms);
    texts_free(&service->problems);
    service->problems = (struct texts){ 0 };
    cJSON_ArrayForEach(problem, problems) {
        const char *reason = json_filled(problem, "reason");

        if (reason && service->problems.count < MAX_PROBLEMS &&
            !texts_have(&service->problems, reason))
            texts_add(&service->problems, reason);
    }
    set_prober_down(verdicts, service,
                    texts_have(&service->problems, problem_name(PROBLEM_PROBER_DOWN)), now_ms);
}

void verdicts_update(struct verdicts *verdicts, const struct record *record, int64_t now_ms)
{
    struct service_verdicts *service;
    struct identity id;
    struct error err;

    if (record->type == RECORD_VERDICT)
        read_verdict(verdicts, record_extras(record), now_ms);
    if (record->type == RECORD_STATUS)
        read_status(verdicts, record_extras(record), now_ms);
    if (record->type == RECORD_DELETED && verdicts->services &&
        object_identify(record->object, &id, &err) && id.kind == KIND_SERVICE &&
        (service = verdicts_find(verdicts, table_key(id.namespace, id.name))))
        drop_service(verdicts, service, now_ms);
}

size_t verdicts_answer_count(const struct service_verdicts *service)
{
    return outage_is_open(service->unchecked) || outage_is_open(service->prober_down)
               ? 0
               : service->counts[TALLY_ANSWERING];
}

bool verdicts_is_stranded(const struct service_verdicts *service)
{
    return service->lost_ms && service->counts[TALLY_SERVING] == 0;
}

bool verdicts_await_successor(const struct service_verdicts *service, int64_t now_ms)
{
    return service && service->primaries >= 0 && service->stepped_down &&
           service->counts[TALLY_READY] == 0 && service->counts[TALLY_LISTED] > 1 &&
           now_ms < service->stepped_down_ms + SUCCESSOR_WAIT_MS;
}

/* If the Service has a role, a healthy server with the other role fails an HTTP check, so such
 * targets are not counted. */
size_t verdicts_failed_count(const struct service_verdicts *service)
{
    return service->counts[TALLY_UNHEALTHY] - service->counts[TALLY_OTHER_ROLE] -
           (service->has_role ? service->counts[TALLY_DECLINED] : 0);
}

const char *verdicts_reason(const struct verdicts *verdicts, const char *service_key,
                            const char *address, bool ready)
{
    const struct service_verdicts *service = verdicts_find(verdicts, service_key);

    for (const struct endpoint_verdict *v = service ? service->verdicts : NULL; v; v = v->hh.next)
        if (v->is[TALLY_READY] == ready && strcmp(v->address, address) == 0)
            return *v->reason && !(ready && v->is[TALLY_HEALTHY]) ? v->reason : NULL;
    return NULL;
}

void verdicts_free(struct verdicts *verdicts)
{
    while (verdicts->services)
        drop_service(verdicts, verdicts->services, 0);
    *verdicts = (struct verdicts){ 0 };
}
