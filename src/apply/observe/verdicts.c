#include "apply/observe/verdicts.h"

#include <inttypes.h>

#include "check/reason.h"

enum { MAX_PROBLEMS = 32 };

/* A firewall that rejects looks like a refused connection. */
static bool is_silence(enum reason reason)
{
    return reason == REASON_TIMEOUT || reason == REASON_UNREACHABLE ||
           reason == REASON_CONNECTION_REFUSED;
}

static bool is_answer(enum reason reason)
{
    return reason == REASON_RISING || reason == REASON_FLAPPING || reason == REASON_AUTH ||
           reason == REASON_STALE_PRIMARY || reason == REASON_NOT_MASTER ||
           (reason_ends_a_probe(reason) && !reason_is_our_fault(reason) &&
            reason != REASON_NO_PORT && !is_silence(reason));
}

static void classify(bool is[TALLIES], const cJSON *record)
{
    const char *cause = json_filled(record, "cause"), *failing = json_filled(record, "failing");
    const enum reason found = reason_named(cause ? cause : json_text(record, "reason"));
    const enum tristate healthy = json_tristate(record, "healthy");

    is[TALLY_LISTED] = true;
    is[TALLY_READY] = text_equal(json_string(record, "state"), "ready");
    is[TALLY_HEALTHY] = healthy == TRI_TRUE;
    is[TALLY_UNHEALTHY] = healthy == TRI_FALSE;
    is[TALLY_OTHER_ROLE] =
        is[TALLY_UNHEALTHY] &&
        (found == REASON_REPLICA || found == REASON_PRIMARY || found == REASON_NOT_MASTER);
    is[TALLY_BAD_STATUS] = is[TALLY_UNHEALTHY] && (found == REASON_STATUS || found == REASON_BODY);
    is[TALLY_SILENT] = is[TALLY_UNHEALTHY] && is_silence(found);
    is[TALLY_ANSWERING] = is_answer(failing ? reason_named(failing) : found);
    is[TALLY_BORROWED] = is[TALLY_READY] && json_filled(record, "from");
}

static void drop(struct verdicts *verdicts, struct checked_service *service,
                 struct verdict *verdict)
{
    for (enum tally tally = TALLY_LISTED; tally < TALLIES; tally++)
        service->counts[tally] -= verdict->is[tally];
    verdicts->healthy -= verdict->is[TALLY_HEALTHY];
    HASH_DEL(service->verdicts, verdict);
    free(verdict);
}

static void add(struct verdicts *verdicts, struct checked_service *service, const char *key,
                const cJSON *record)
{
    const char *address = json_text(record, "address"), *target = json_text(record, "target");
    struct verdict *verdict =
        xcalloc(1, sizeof *verdict + strlen(key) + strlen(address) + strlen(target) + 3);
    char *p = stpcpy(verdict->key, key) + 1;

    verdict->address = p;
    verdict->target = p = stpcpy(p, address) + 1;
    stpcpy(p, target);
    verdict->port = json_int(record, "port", 0);
    strncpy(verdict->reason, json_text(record, "reason"), sizeof verdict->reason - 1);
    classify(verdict->is, record);
    TABLE_ADD(service->verdicts, verdict->key, verdict);
    for (enum tally tally = TALLY_LISTED; tally < TALLIES; tally++)
        service->counts[tally] += verdict->is[tally];
    verdicts->healthy += verdict->is[TALLY_HEALTHY];
}

/* Call after a change to the Service's verdicts, with whether any target answered before it. */
static void update_reach(struct verdicts *verdicts, struct checked_service *service, bool answered,
                         int64_t now_ms)
{
    const bool answers = service->counts[TALLY_ANSWERING] > 0;
    const bool unreached = !answers && service->counts[TALLY_SILENT] > 0;

    verdicts->reached_count = verdicts->reached_count - answered + answers;
    if (answers && service->was_unanswered)
        service->answered_ms = now_ms;
    service->was_unanswered = !answers && (answered || unreached || service->was_unanswered);
    if (unreached == (service->unreached_ms != 0))
        return;
    if (unreached)
        DL_PREPEND(verdicts->unreached, service);
    else
        DL_DELETE(verdicts->unreached, service);
    service->unreached_ms = unreached ? now_ms : 0;
    verdicts->unreached_count = verdicts->unreached_count - !unreached + unreached;
    verdicts->unreached_changes++;
}

static void set_prober_down(struct verdicts *verdicts, struct checked_service *service, bool down,
                            int64_t now_ms)
{
    if (down == (service->prober_down_ms != 0))
        return;
    service->prober_down_ms = down ? now_ms : 0;
    verdicts->prober_down_count = verdicts->prober_down_count - !down + down;
    if (!down)
        verdicts->prober_back_ms = now_ms;
}

struct checked_service *verdicts_find(const struct verdicts *verdicts, const char *key)
{
    struct checked_service *service;

    HASH_FIND_STR(verdicts->services, key, service);
    return service;
}

static struct checked_service *service_of(struct verdicts *verdicts, const cJSON *record)
{
    const char *key = table_key(json_text(record, "namespace"), json_text(record, "service"));
    struct checked_service *service = verdicts_find(verdicts, key);

    if (!service) {
        service = xcalloc(1, sizeof *service + strlen(key) + 1);
        stpcpy(service->key, key);
        service->primaries = -1;
        TABLE_ADD(verdicts->services, service->key, service);
    }
    return service;
}

static void drop_service(struct verdicts *verdicts, struct checked_service *service, int64_t now_ms)
{
    const bool answered = service->counts[TALLY_ANSWERING] > 0;

    while (service->verdicts)
        drop(verdicts, service, service->verdicts);
    update_reach(verdicts, service, answered, now_ms);
    set_prober_down(verdicts, service, false, now_ms);
    texts_free(&service->problems);
    HASH_DEL(verdicts->services, service);
    free(service);
}

static int read_verdict(struct verdicts *verdicts, const cJSON *record, int64_t now_ms)
{
    const char *key = scratch_printf("%s %" PRId64 " %s", json_text(record, "address"),
                                     json_int(record, "port", 0), json_text(record, "uid"));
    const bool gone = text_equal(json_string(record, "state"), "gone");
    const size_t before = verdicts->healthy;
    struct checked_service *service = service_of(verdicts, record);
    const bool answered = service->counts[TALLY_ANSWERING] > 0;
    struct verdict *old;

    HASH_FIND_STR(service->verdicts, key, old);
    if (old)
        drop(verdicts, service, old);
    if (!gone)
        add(verdicts, service, key, record);
    update_reach(verdicts, service, answered, now_ms);
    if (!service->verdicts && !service->has_status)
        drop_service(verdicts, service, now_ms);
    return gone ? 0 : (verdicts->healthy > before) - (verdicts->healthy < before);
}

static bool has_problem(const struct checked_service *service, const char *reason)
{
    for (size_t i = 0; i < service->problems.count; i++)
        if (strcmp(service->problems.items[i], reason) == 0)
            return true;
    return false;
}

static void read_status(struct verdicts *verdicts, const cJSON *record, int64_t now_ms)
{
    struct checked_service *service = service_of(verdicts, record);
    const cJSON *problems = json_array(record, "problems"), *problem;

    if (text_equal(json_string(record, "state"), "gone")) {
        drop_service(verdicts, service, now_ms);
        return;
    }
    service->has_status = true;
    service->is_checked = json_tristate(record, "checked") == TRI_TRUE;
    service->primaries = json_int(record, "primaries", -1);
    texts_free(&service->problems);
    service->problems = (struct texts){ 0 };
    cJSON_ArrayForEach(problem, problems) {
        const char *reason = json_filled(problem, "reason");

        if (reason && service->problems.count < MAX_PROBLEMS && !has_problem(service, reason))
            texts_add(&service->problems, reason);
    }
    set_prober_down(verdicts, service, has_problem(service, "ProberDown"), now_ms);
}

int verdicts_update(struct verdicts *verdicts, const struct record *record, int64_t now_ms)
{
    struct checked_service *service;
    struct identity id;
    struct error err;

    if (record->type == RECORD_VERDICT)
        return read_verdict(verdicts, record_extras(record), now_ms);
    if (record->type == RECORD_STATUS)
        read_status(verdicts, record_extras(record), now_ms);
    if (record->type == RECORD_DELETED && verdicts->services &&
        object_identify(record->object, &id, &err) && id.kind == KIND_SERVICE &&
        (service = verdicts_find(verdicts, table_key(id.namespace, id.name))))
        drop_service(verdicts, service, now_ms);
    return 0;
}

/* Where passing an HTTP check means being the primary, a healthy replica fails it. */
size_t verdicts_failed_count(const struct checked_service *service)
{
    return service->counts[TALLY_UNHEALTHY] - service->counts[TALLY_OTHER_ROLE] -
           (service->primaries >= 0 ? service->counts[TALLY_BAD_STATUS] : 0);
}

const char *verdicts_reason(const struct verdicts *verdicts, const char *service_key,
                            const char *address, bool ready)
{
    const struct checked_service *service = verdicts_find(verdicts, service_key);

    for (const struct verdict *v = service ? service->verdicts : NULL; v; v = v->hh.next)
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
