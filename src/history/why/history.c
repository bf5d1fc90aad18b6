#include "history/why/history.h"

#include "history/diagnosis/pod_trouble.h"
#include "history/reader.h"
#include "stream/snapshot.h"
#include "json/scan.h"

bool history_ignores(const struct history *history, const struct record *record)
{
    struct identity id;
    struct error err;

    if (!record_is_seen(record) && !record_is_want(record) && record->type != RECORD_RESULT)
        return false;
    if (!object_identify(record->object, &id, &err))
        return true;
    if (id.kind == KIND_NODE)
        return false;
    if (strcmp(id.namespace, history->namespace) != 0)
        return true;
    if (id.kind == KIND_SERVICE || id.kind == KIND_ENDPOINTS)
        return strcmp(id.name, history->name) != 0;
    return id.kind != KIND_POD && id.kind != KIND_SLICE;
}

/* Adds a copy of the claim, in place of any about the same endpoint. With no reason, only removes.
 */
static void put_claim(struct endpoint_history *endpoint, struct check_result claim)
{
    struct check_result *old, *next, *copy;

    LL_FOREACH_SAFE(endpoint->claims, old, next) {
        if (old->probed == claim.probed && old->port == claim.port &&
            text_equal(old->address, claim.address) && text_equal(old->uid, claim.uid)) {
            LL_DELETE(endpoint->claims, old);
            claim_free(old);
        }
    }
    if (!claim.reason)
        return;
    copy = xmalloc(sizeof *copy);
    *copy = claim;
    copy->address = xstrdup(claim.address);
    copy->uid = xstrdup(claim.uid);
    copy->target = xstrdup(claim.target);
    copy->reason = xstrdup(claim.reason);
    copy->detail = xstrdup(claim.detail);
    LL_APPEND(endpoint->claims, copy);
}

static void claim_targets(struct history *history, const struct target_list *list, bool backups)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct target *target = &list->items[i];
        struct ip_text address = target->name ? (struct ip_text){ "" } : ip_format(&target->addr);

        history->borrows |= target->service != NULL;
        if (target->service)
            continue;
        put_claim(history_endpoint(history, target->name ? target->name : address.text, false),
                  (struct check_result){ .address = address.text,
                                         .port = target->port,
                                         .target = (char *)target_format(target),
                                         .reason = "unprobed",
                                         .detail = backups
                                                       ? "a backup; no probe of it is in the input"
                                                       : "no probe of it is in the input",
                                         .generation = history->edits });
    }
}

static void read_request(struct history *history)
{
    struct request request = { 0 };

    if (history->service)
        request = request_read(history->service, history->preset);
    history->edits++;
    history->borrows = false;
    history->checked = request.mode != REQUEST_OFF;
    selector_free(&history->checked_pods);
    if (request.mode == REQUEST_WANT) {
        history->checked_pods = selector_copy(&request.selector);
        claim_targets(history, &request.backups, true);
        claim_targets(history, &request.targets, false);
    }
    request_free(&request);
}

/* Leaves out the resourceVersion and the status, which change without changing any row. */
static uint64_t service_hash(const struct service *service)
{
    const struct span text = span_of(service ? service->text : "{}");
    const struct span spec = span_member(text, "spec");
    const struct span notes = span_member(span_member(text, "metadata"), "annotations");

    return hash_bytes(hash_bytes(service != NULL, spec.p, spec.len), notes.p, notes.len);
}

static void take_service(struct history *history, struct change *change)
{
    const uint64_t before = service_hash(history->service);
    const cJSON *old = history->service ? service_json(history->service) : NULL;

    cluster_update(&history->cluster, change);
    history->service = cluster_service(&history->cluster, history->namespace, history->name);
    if (service_hash(history->service) == before)
        return;
    if (!history->service)
        rows_log_event(history, "service-deleted", "the Service was deleted");
    else if (old)
        rows_log_event(history, "service-edited", edit_describe(old, change->json));
    else if (!history->stream.listing)
        rows_log_event(history, "service-created", "the Service was created");
    read_request(history);
    rows_touch_all(history);
}

static void take_node(struct history *history, struct change *change)
{
    const bool known = cluster_node(&history->cluster, change->id.name) != NULL;
    struct pod_list pods = { 0 };

    cluster_update(&history->cluster, change);
    if (known != (change->json != NULL))
        pods = pods_on_node(&history->cluster.pods, change->id.name);
    for (size_t i = 0; i < pods.count; i++)
        history_endpoint(history, pods.items[i]->name, true);
}

static void take_pod(struct history *history, struct change *change)
{
    struct endpoint_history *endpoint = history_endpoint(history, change->id.name, true);
    const struct pod_trouble trouble = pod_trouble_of(change->json);

    cluster_update(&history->cluster, change);
    text_replace(&endpoint->trouble, trouble.sentence);
    endpoint->trouble_kind = trouble.reason ? hash_text(0, trouble.summary) : 0;
    endpoint->is_unreadable = text_equal(trouble.reason, "unreadable");
}

static void take_object(struct history *history, const struct record *record)
{
    struct change change = { .text = record->object };
    struct error err;

    if (!object_identify(record->object, &change.id, &err))
        return;
    if (change.id.kind == KIND_SLICE || change.id.kind == KIND_ENDPOINTS) {
        published_addresses_update(history, record, &change.id);
        return;
    }
    if (!record_is_seen(record))
        return;
    history->kinds |= KIND_BIT(change.id.kind);
    change.json = record->type == RECORD_DELETED ? NULL : json_tree(record->object);
    if (change.id.kind == KIND_SERVICE) {
        take_service(history, &change);
    } else if (change.id.kind == KIND_NODE) {
        take_node(history, &change);
    } else {
        take_pod(history, &change);
    }
    cluster_finish_change(&history->cluster, &change);
}

static enum presence presence_named(const char *state)
{
    if (strcmp(state, "ready") == 0)
        return PRESENCE_READY;
    return strcmp(state, "not-ready") == 0 ? PRESENCE_NOT_READY : PRESENCE_ABSENT;
}

static const char *verdict_detail(const cJSON *verdict)
{
    const char *failing = json_filled(verdict, "failing"), *from = json_filled(verdict, "from");
    const char *detail = json_text(verdict, "detail");

    if (failing)
        detail = scratch_printf("a probe failed (%s), but not yet as many times as fall", failing);
    return from ? scratch_printf("borrowed from %s: %s", from, detail) : detail;
}

static void take_verdict(struct history *history, const cJSON *verdict, int64_t time_ms)
{
    const char *pod = json_filled(verdict, "pod"), *address = json_text(verdict, "address");
    const char *state = json_text(verdict, "state"), *node = json_filled(verdict, "node");

    put_claim(
        history_endpoint(history, pod ? pod : address, pod != NULL),
        (struct check_result){
            .address = (char *)address,
            .port = (int32_t)json_int(verdict, "port", 0),
            .uid = (char *)json_filled(verdict, "uid"),
            .target = (char *)(node && !pod ? node : json_filled(verdict, "target")),
            .reason = strcmp(state, "gone") == 0 ? NULL : (char *)json_text(verdict, "reason"),
            .detail = (char *)verdict_detail(verdict),
            .is_borrowed = json_filled(verdict, "from") != NULL,
            .is_failing = json_filled(verdict, "failing") != NULL,
            .presence = presence_named(state),
            .time_ms = time_ms,
            .probed = true,
            .generation = history->runs,
        });
}

static bool has_problem(const cJSON *problems, const cJSON *problem)
{
    const cJSON *other;

    cJSON_ArrayForEach(other, problems)
        if (strcmp(json_text(other, "reason"), json_text(problem, "reason")) == 0)
            return true;
    return false;
}

static void take_status(struct history *history, const cJSON *status)
{
    const cJSON *before = json_tree(span_of(history->problems));
    const cJSON *now = json_array(status, "problems"), *problem;

    cJSON_ArrayForEach(problem, now)
        if (!has_problem(before, problem))
            rows_log_event(history, "problem",
                           scratch_printf("%s: %s", json_text(problem, "reason"),
                                          json_text(problem, "message")));
    cJSON_ArrayForEach(problem, before)
        if (!has_problem(now, problem))
            rows_log_event(history, "problem-ended",
                           scratch_printf("%s has ended", json_text(problem, "reason")));
    text_replace(&history->problems, now ? cJSON_PrintUnformatted(now) : NULL);
}

static void take_finding(struct history *history, const struct record *record)
{
    const cJSON *json = record_extras(record);
    struct endpoint_history *endpoint;

    if (strcmp(json_text(json, "namespace"), history->namespace) != 0 ||
        strcmp(json_text(json, "service"), history->name) != 0)
        return;
    if (record->type == RECORD_STATUS) {
        take_status(history, json);
        return;
    }
    if (record->type == RECORD_VERDICT) {
        take_verdict(history, json, record_time_ms(record, history->now_ms));
        return;
    }
    endpoint = history_endpoint(history, json_text(json, "name"), false);
    endpoint->resolved = !json_is_empty(json_array(json, "addresses"));
    text_replace(&endpoint->dns_error, json_filled(json, "error"));
}

static void take_start(struct history *history, struct span line)
{
    static const struct preset cosmos = { 30, 6 }; /* its numbers change no row */
    struct record record;
    struct start start;
    struct error err;

    if (!record_parse(line, &record, &err) || !record_read_start(&record, &start, &err))
        return;
    history->kinds = start.resources ? start.kinds : history->kinds;
    history->once = start.once;
    history->preset = json_at(record_extras(&record), "compute.options.preset") ? &cosmos : NULL;
    history->runs++;
    history->restarting = true;
    rows_touch_all(history);
}

/* Whether the record cannot belong to the change before it. */
static bool stands_alone(const struct record *record)
{
    return record_is_seen(record) || record->type == RECORD_RELIST || record->type == RECORD_GAP ||
           record->type == RECORD_HEARTBEAT;
}

void history_update(struct history *history, const struct record *record, int64_t now_ms)
{
    const enum record_type type = record->type;
    const bool settled = !history->dirty.first;

    if (stands_alone(record))
        rows_update(history);
    if (type != RECORD_RESULT || settled)
        history->now_ms = now_ms;
    stream_state_update(&history->stream, record);
    if (type == RECORD_START || type == RECORD_RELIST || type == RECORD_SYNCED) {
        history->catching_up = true;
        history->restarting = history->restarting && type != RECORD_SYNCED;
        take_start(history,
                   type == RECORD_START ? record->line : span_member(record->line, "start"));
    } else if (type == RECORD_VERDICT || type == RECORD_DNS || type == RECORD_STATUS) {
        take_finding(history, record);
    } else if (record_is_seen(record) || record_is_want(record) || type == RECORD_RESULT) {
        take_object(history, record);
    }
    if (type == RECORD_COMMIT || (type == RECORD_RESULT && settled))
        rows_update(history);
}

void history_free(struct history *history)
{
    published_addresses_free(history);
    rows_free(history);
    free(history->problems);
    selector_free(&history->checked_pods);
    cluster_free(&history->cluster);
}
