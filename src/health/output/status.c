#include "health/output/status.h"

#include "health/output/verdicts.h"
#include "health/state/problems.h"

static void announce(struct checked_service *service, const struct problems *problems)
{
    uint64_t now[MAX_OWN_PROBLEMS] = { 0 };

    for (size_t i = 0; i < problems->count; i++) {
        const struct own_problem *problem = &problems->items[i];

        now[i] = hash_text(0, problem->message);
        if (!problem->has_own_events &&
            !memmem(service->announced, sizeof service->announced, &now[i], sizeof now[i]))
            service_event(service, (struct event_text){ true, problem->reason, problem->message });
    }
    memcpy(service->announced, now, sizeof now);
    if (service->cluster_is_new)
        service_event(
            service,
            (struct event_text){
                true, "NewCluster",
                scratch_printf(
                    "the PostgreSQL cluster has been rebuilt, so its timelines count afresh from "
                    "%u. To go back to the old cluster, stop the new one and set " OUR_PREFIX
                    "forget-timeline: \"%u\" until the old one is ready",
                    service->timeline.number, service->timeline.number) });
    service->cluster_is_new = false;
}

static void put_status(struct buf *out, const struct checked_service *service,
                       const struct problems *problems)
{
    const cJSON *given = json_tree(span_of(service->given_problems)), *item;

    json_put_bool(out, "checked", problems->is_checked);
    json_open(out, "problems", '[');
    cJSON_ArrayForEach(item, given) {
        json_open(out, NULL, '{');
        json_put_string(out, "reason", json_text(item, "reason"));
        json_put_string(out, "message", json_text(item, "message"));
        json_close(out, '}');
    }
    for (size_t i = 0; i < problems->count; i++) {
        json_open(out, NULL, '{');
        json_put_string(out, "reason", problems->items[i].reason);
        json_put_string(out, "message", problems->items[i].message);
        json_close(out, '}');
    }
    json_close(out, ']');
    if (service->mode == SERVICE_WANTED && service->check.role == ROLE_PRIMARY)
        json_put_int(out, "primaries", (int64_t)problems->primaries);
}

static void emit_gone(struct checked_service *service)
{
    if (!service->status_hash)
        return;
    json_put_string(service_record_begin(service, RECORD_STATUS), "state", "gone");
    emit_end(&service->all->emitter);
    service->status_hash = 0;
    memset(service->announced, 0, sizeof service->announced);
}

void status_emit(struct checked_service *service)
{
    struct problems problems;
    struct buf members = { 0 };
    uint64_t hash;

    if (!service->opted_in) {
        emit_gone(service);
        return;
    }
    if (service->slowed_until_ms > service->all->now_ms) {
        service_remind(service, service->slowed_until_ms);
    } else if (service->slowed_until_ms) {
        service->slowed_until_ms = 0;
        service->status_stale = true;
    }
    if (!service->status_stale)
        return;
    service->status_stale = service->held; /* some problems show only once it is decided */
    problems = problems_of(service);
    announce(service, &problems);
    put_status(&members, service, &problems);
    hash = hash_bytes(0, members.p, members.len);
    if (hash != service->status_hash) {
        json_add_raw(service_record_begin(service, RECORD_STATUS), buf_span(&members));
        emit_end(&service->all->emitter);
    }
    service->status_hash = hash;
    buf_free(&members);
}
