#include "dossier.h"

#include "digest.h"
#include "scan.h"
#include "tape.h"

bool dossier_ignores(const struct dossier *dossier, const struct record *record)
{
    struct identity id;
    struct error err;

    if (!record_is_seen(record) && !record_opens_change(record) && record->type != RECORD_RESULT)
        return false;
    if (!object_identify(record->object, &id, &err))
        return true;
    if (id.kind == KIND_NODE)
        return false;
    if (strcmp(id.namespace, dossier->namespace) != 0)
        return true;
    if (id.kind == KIND_SERVICE || id.kind == KIND_ENDPOINTS)
        return strcmp(id.name, dossier->name) != 0;
    return id.kind != KIND_POD && id.kind != KIND_SLICE;
}

/* Adds a copy of the claim, in place of any about the same endpoint. With no reason, only removes.
 */
static void put_claim(struct subject *subject, struct claim claim)
{
    struct claim *old, *next, *copy;

    LL_FOREACH_SAFE(subject->claims, old, next) {
        if (old->probed == claim.probed && old->port == claim.port &&
            text_equal(old->address, claim.address) && text_equal(old->uid, claim.uid)) {
            LL_DELETE(subject->claims, old);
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
    LL_APPEND(subject->claims, copy);
}

static void claim_targets(struct dossier *dossier, const struct target_list *list, bool backups)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct target *target = &list->items[i];
        struct addr_text address =
            target->name ? (struct addr_text){ "" } : addr_format(&target->addr);

        put_claim(subject_touch(dossier, target->name ? target->name : address.text, false),
                  (struct claim){ .address = address.text,
                                  .port = target->port,
                                  .target = (char *)target_format(target),
                                  .reason = "unprobed",
                                  .detail = backups ? "a backup; no probe of it is in the input"
                                                    : "no probe of it is in the input",
                                  .era = dossier->edits });
    }
}

static void read_request(struct dossier *dossier)
{
    struct request request = { 0 };

    if (dossier->service)
        request = request_read(dossier->service, dossier->preset);
    dossier->edits++;
    dossier->checked = request.stance != STANCE_OFF;
    selector_free(&dossier->checked_pods);
    if (request.stance == STANCE_WANT) {
        dossier->checked_pods = selector_copy(&request.selector);
        claim_targets(dossier, &request.backups, true);
        claim_targets(dossier, &request.targets, false);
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

static void take_service(struct dossier *dossier, struct change *change)
{
    const uint64_t before = service_hash(dossier->service);
    const bool existed = dossier->service != NULL;

    cluster_update(&dossier->cluster, change);
    dossier->service = cluster_service(&dossier->cluster, dossier->namespace, dossier->name);
    if (service_hash(dossier->service) == before)
        return;
    if (!dossier->service)
        rows_note(dossier, "service-deleted", "the Service was deleted");
    else if (existed)
        rows_note(dossier, "service-edited", "the Service was edited");
    else if (!dossier->listing)
        rows_note(dossier, "service-created", "the Service was created");
    read_request(dossier);
    rows_touch_all(dossier);
}

static void take_node(struct dossier *dossier, struct change *change)
{
    const bool known = cluster_node(&dossier->cluster, change->id.name) != NULL;
    struct pod_list pods = { 0 };

    cluster_update(&dossier->cluster, change);
    if (known != (change->json != NULL))
        pods = pods_on_node(&dossier->cluster.pods, change->id.name);
    for (size_t i = 0; i < pods.count; i++)
        subject_touch(dossier, pods.items[i]->name, true);
}

static void take_object(struct dossier *dossier, const struct record *record)
{
    struct change change = { .text = record->object };
    struct error err;

    if (!object_identify(record->object, &change.id, &err))
        return;
    if (change.id.kind == KIND_SLICE || change.id.kind == KIND_ENDPOINTS) {
        listings_take(dossier, record, &change.id);
        return;
    }
    if (!record_is_seen(record))
        return;
    dossier->kinds |= KIND_BIT(change.id.kind);
    change.json = record->type == RECORD_DELETED ? NULL : json_tree(record->object);
    if (change.id.kind == KIND_SERVICE) {
        take_service(dossier, &change);
    } else if (change.id.kind == KIND_NODE) {
        take_node(dossier, &change);
    } else {
        cluster_update(&dossier->cluster, &change);
        subject_touch(dossier, change.id.name, true);
    }
    cluster_settle(&dossier->cluster, &change);
}

static enum presence presence_named(const char *state)
{
    if (strcmp(state, "ready") == 0)
        return PRESENCE_READY;
    return strcmp(state, "not-ready") == 0 ? PRESENCE_NOT_READY : PRESENCE_ABSENT;
}

static void take_verdict(struct dossier *dossier, const cJSON *verdict, int64_t time_ms)
{
    const char *pod = json_filled(verdict, "pod"), *address = json_text(verdict, "address");
    const char *state = json_text(verdict, "state");

    put_claim(
        subject_touch(dossier, pod ? pod : address, pod != NULL),
        (struct claim){
            .address = (char *)address,
            .port = (int32_t)json_int(verdict, "port", 0),
            .uid = (char *)json_filled(verdict, "uid"),
            .target = (char *)json_filled(verdict, "target"),
            .reason = strcmp(state, "gone") == 0 ? NULL : (char *)json_text(verdict, "reason"),
            .detail = (char *)json_text(verdict, "detail"),
            .presence = presence_named(state),
            .time_ms = time_ms,
            .probed = true,
            .era = dossier->runs,
        });
}

static void take_finding(struct dossier *dossier, const struct record *record)
{
    const cJSON *json = record_extras(record);
    struct subject *subject;

    if (strcmp(json_text(json, "namespace"), dossier->namespace) != 0 ||
        strcmp(json_text(json, "service"), dossier->name) != 0)
        return;
    if (record->type == RECORD_VERDICT) {
        take_verdict(dossier, json, record_time_ms(record, dossier->now_ms));
        return;
    }
    subject = subject_touch(dossier, json_text(json, "name"), false);
    subject->resolved = !json_is_empty(json_array(json, "addresses"));
    text_replace(&subject->dns_error, json_filled(json, "error"));
}

static void take_start(struct dossier *dossier, struct span line)
{
    static const struct preset cosmos = { 30, 6 }; /* its numbers change no row */
    struct record record;
    struct start start;
    struct error err;

    if (!record_parse(line, &record, &err) || !record_read_start(&record, &start, &err))
        return;
    dossier->kinds = start.resources ? start.kinds : dossier->kinds;
    dossier->once = start.once;
    dossier->preset = json_at(record_extras(&record), "compute.options.preset") ? &cosmos : NULL;
    dossier->runs++;
    rows_touch_all(dossier);
}

/* Whether the record cannot belong to the change before it. */
static bool stands_alone(const struct record *record)
{
    return record_is_seen(record) || record->type == RECORD_RELIST || record->type == RECORD_GAP ||
           record->type == RECORD_HEARTBEAT;
}

void dossier_take(struct dossier *dossier, const struct record *record, int64_t now_ms)
{
    const enum record_type type = record->type;
    const bool settled = !dossier->dirty;

    if (stands_alone(record))
        rows_settle(dossier);
    if (type != RECORD_RESULT || settled)
        dossier->now_ms = now_ms;
    if (type == RECORD_START || type == RECORD_RELIST || type == RECORD_SYNCED) {
        dossier->listing = type != RECORD_SYNCED;
        dossier->catching_up = true;
        take_start(dossier,
                   type == RECORD_START ? record->line : span_member(record->line, "start"));
    } else if (type == RECORD_VERDICT || type == RECORD_DNS) {
        take_finding(dossier, record);
    } else if (record_is_seen(record) || record_opens_change(record) || type == RECORD_RESULT) {
        take_object(dossier, record);
    }
    if (type == RECORD_COMMIT || (type == RECORD_RESULT && settled))
        rows_settle(dossier);
}

void dossier_free(struct dossier *dossier)
{
    listings_free(dossier);
    rows_free(dossier);
    selector_free(&dossier->checked_pods);
    cluster_free(&dossier->cluster);
}
