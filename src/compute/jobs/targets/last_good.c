#include "compute/jobs/targets/last_good.h"

#include <inttypes.h>

#include "base/limits.h"
#include "k8s/labels.h"
#include "k8s/memory_lease.h"
#include "json/scan.h"

#define SORT "settings"

/* The Service's uid, and its resourceVersion when it was first seen with these settings. The
 * Lease's other annotations are the settings, under the keys that the Service had for them. */
#define ANNOTATION_TAKEN_FROM OUR_PREFIX "taken-from"

/* Starts as { 0 }, which means that there are no settings. */
struct saved_settings {
    char *uid, *settings; /* the latter as JSON */
    uint64_t hash;        /* of the uid and the settings, whatever their order */
    uint64_t version;
};

enum lease_state { LEASE_ABSENT, LEASE_OURS, LEASE_FOREIGN };

struct service_settings {
    struct object_entry entry;
    struct last_good *all;
    struct saved_settings kept, leased;
    enum lease_state lease;

    /* The Service was last seen with good settings, or switched off, at this resourceVersion. */
    bool is_confirmed;
    uint64_t confirmed_version;

    enum record_type emitted; /* RECORD_APPLY, RECORD_REMOVE, or RECORD_UNKNOWN for neither */
    uint64_t emitted_hash;
};

static void saved_clear(struct saved_settings *saved)
{
    free(saved->uid);
    free(saved->settings);
    *saved = (struct saved_settings){ 0 };
}

static uint64_t hash_of(const char *uid, const cJSON *settings)
{
    uint64_t sum = hash_text(0, uid);
    const cJSON *setting;

    cJSON_ArrayForEach(setting, settings)
        sum += hash_text(hash_text(0, setting->string), cJSON_GetStringValue(setting));
    return sum;
}

static void saved_set(struct saved_settings *saved, const char *uid, const cJSON *settings,
                      uint64_t version)
{
    saved_clear(saved);
    *saved = (struct saved_settings){ xstrdup(uid), xstrdup(json_print(settings)),
                                      hash_of(uid, settings), version };
}

static struct service_settings *find(const struct last_good *all, const char *namespace,
                                     const char *name)
{
    struct object_entry *entry = object_table_find(&all->services, namespace, name);

    return entry ? OWNER_OF(entry, struct service_settings, entry) : NULL;
}

/* Finds or adds the Service's entry, and queues it for the next flush. */
static struct service_settings *touch(struct last_good *all, const char *namespace,
                                      const char *name)
{
    struct service_settings *item = find(all, namespace, name);

    if (!item) {
        const struct identity id = object_named(KIND_SERVICE, namespace, name, NULL);

        item = xcalloc(1, sizeof *item);
        item->all = all;
        object_table_add(&all->services, &item->entry, &id);
    }
    object_table_enqueue(&all->services, &item->entry);
    return item;
}

static void drop(struct service_settings *item)
{
    object_table_remove(&item->all->services, &item->entry);
    saved_clear(&item->kept);
    saved_clear(&item->leased);
    free(item);
}

static void confirm(struct service_settings *item, const struct service *service)
{
    const struct span metadata = span_member(span_of(service->text), "metadata");
    const char *version = json_decode(span_member(metadata, "resourceVersion"));

    item->is_confirmed = true;
    item->confirmed_version = version ? strtoull(version, NULL, 10) : 0;
}

void last_good_keep(struct last_good *all, const struct service *service, const cJSON *settings)
{
    struct service_settings *item = touch(all, service->namespace, service->name);

    confirm(item, service);
    if (!item->kept.settings || item->kept.hash != hash_of(service->uid, settings))
        saved_set(&item->kept, service->uid, settings, item->confirmed_version);
}

void last_good_forget(struct last_good *all, const struct service *service)
{
    struct service_settings *item = find(all, service->namespace, service->name);

    if (!item)
        return;
    confirm(item, service);
    saved_clear(&item->kept);
    object_table_enqueue(&all->services, &item->entry);
}

/* Whether the Lease has newer settings than this replica has seen on the Service. An earlier run
 * may have written them, or a replica that saw an edit which this one missed. A late watch event
 * for this replica's own write is never newer. */
static bool lease_is_later(const struct service_settings *item)
{
    return item->leased.settings &&
           (!item->is_confirmed || item->leased.version > item->confirmed_version);
}

cJSON *last_good_recall(struct last_good *all, const struct service *service)
{
    struct service_settings *item = touch(all, service->namespace, service->name);

    if (!text_equal(item->kept.uid, service->uid))
        saved_clear(&item->kept);
    if (lease_is_later(item) && strcmp(item->leased.uid, service->uid) == 0) {
        saved_set(&item->kept, service->uid, json_tree(span_of(item->leased.settings)),
                  item->leased.version);
        item->is_confirmed = true;
        item->confirmed_version = item->leased.version;
    }
    return json_tree(span_of(item->kept.settings));
}

static void read_lease(struct saved_settings *saved, const cJSON *lease)
{
    const cJSON *annotations = json_object(json_get(lease, "metadata"), "annotations"), *item;
    const char *source = json_text(annotations, ANNOTATION_TAKEN_FROM),
               *space = strchr(source, ' ');
    cJSON *settings = cJSON_CreateObject();

    if (!space)
        return;
    cJSON_ArrayForEach(item, annotations)
        if (span_starts_with(span_of(item->string), OUR_PREFIX) && cJSON_IsString(item) &&
            strcmp(item->string, ANNOTATION_TAKEN_FROM) != 0)
            cJSON_AddStringToObject(settings, item->string + strlen(OUR_PREFIX), item->valuestring);
    saved_set(saved, scratch_copy(source, (size_t)(space - source)), settings,
              strtoull(space, NULL, 10));
}

const char *last_good_update_lease(struct last_good *all, const struct change *change)
{
    struct identity service;
    struct service_settings *item;

    if (!memory_leases_identify(all->leases, &change->id, SORT, &service))
        return NULL;
    item = touch(all, service.namespace, service.name);
    item->lease = !change->json                                        ? LEASE_ABSENT
                  : memory_leases_own(all->leases, change->json, SORT) ? LEASE_OURS
                                                                       : LEASE_FOREIGN;
    saved_clear(&item->leased);
    if (item->lease == LEASE_OURS)
        read_lease(&item->leased, change->json);
    return lease_is_later(item) ? item->entry.key : NULL;
}

void last_good_review(struct last_good *all)
{
    for (struct object_entry *entry = all->services.by_key; entry; entry = entry->hh.next)
        object_table_enqueue(&all->services, entry);
}

static struct identity lease_of(const struct service_settings *item)
{
    return object_named(KIND_LEASE, item->all->leases->namespace,
                        memory_lease_name(SORT, item->entry.namespace, item->entry.name), NULL);
}

/* If the Lease already has these settings, its "taken-from" version is kept, so that nothing is
 * written. */
static const struct saved_settings *wanted_settings(const struct service_settings *item)
{
    return item->leased.settings && item->leased.hash == item->kept.hash ? &item->leased
                                                                         : &item->kept;
}

/* NULL if the server would refuse so many bytes. */
static cJSON *annotations_for(const struct saved_settings *saved)
{
    const cJSON *settings = json_tree(span_of(saved->settings)), *item;
    cJSON *annotations = cJSON_CreateObject();
    size_t bytes = 0;

    cJSON_AddStringToObject(annotations, ANNOTATION_TAKEN_FROM,
                            scratch_printf("%s %" PRIu64, saved->uid, saved->version));
    cJSON_ArrayForEach(item, settings)
        cJSON_AddStringToObject(annotations, scratch_printf(OUR_PREFIX "%s", item->string),
                                item->valuestring);
    cJSON_ArrayForEach(item, annotations)
        bytes += strlen(item->string) + strlen(item->valuestring);
    return bytes <= MAX_ANNOTATION_BYTES ? annotations : NULL;
}

static void put_apply(const struct service_settings *item, const cJSON *annotations)
{
    const struct job_context *context = item->all->leases->context;
    const struct identity id = lease_of(item);
    struct buf *out = emit_begin(context->emitter, RECORD_APPLY);

    json_put_bool(out, "ownsAnnotations", true);
    json_open(out, "object", '{');
    json_put_string(out, "apiVersion", id.api_version);
    json_put_string(out, "kind", id.kind_name);
    json_open(out, "metadata", '{');
    json_put_string(out, "name", id.name);
    json_put_string(out, "namespace", id.namespace);
    json_open(out, "labels", '{');
    json_put_string(out, LABEL_MANAGER, context->manager);
    json_put_string(out, LABEL_REMEMBERS, SORT);
    json_close(out, '}');
    json_put_tree(out, "annotations", annotations);
    buf_add(out, "}}");
    emit_end(context->emitter);
}

/* False if the settings do not fit in a Lease. */
static bool want_lease(struct service_settings *item)
{
    const struct saved_settings *saved = wanted_settings(item);
    const uint64_t hash = hash_number(saved->hash, saved->version);
    const cJSON *annotations;

    if (item->emitted == RECORD_APPLY && item->emitted_hash == hash)
        return true;
    annotations = annotations_for(saved);
    if (!annotations)
        return false;
    put_apply(item, annotations);
    item->emitted = RECORD_APPLY;
    item->emitted_hash = hash;
    return true;
}

/* Whether this installation may remove the Service's Lease. If a selector hides the Service from
 * us, it may belong to another installation. */
static bool is_our_service(const struct service_settings *item)
{
    const struct job_context *context = item->all->leases->context;

    return item->is_confirmed ||
           cluster_service(context->cluster, item->entry.namespace, item->entry.name) ||
           !view_of(context->view, KIND_SERVICE, item->entry.namespace).is_filtered;
}

static void let_go(struct service_settings *item, enum record_type how)
{
    struct emitter *emitter = item->all->leases->context->emitter;
    const struct identity id = lease_of(item);

    if (how == RECORD_REMOVE && item->emitted != RECORD_REMOVE)
        emit_remove(emitter, &id);
    else if (how == RECORD_RELEASE && item->emitted != RECORD_UNKNOWN)
        emit_release(emitter, &id);
    item->emitted = how == RECORD_REMOVE ? RECORD_REMOVE : RECORD_UNKNOWN;
}

static void sync_lease(struct object_entry *entry)
{
    struct service_settings *item = OWNER_OF(entry, struct service_settings, entry);

    if (!coverage_is_listed(memory_leases_coverage(item->all->leases)) ||
        item->lease == LEASE_FOREIGN)
        let_go(item, RECORD_RELEASE);
    else if (!item->kept.settings || !want_lease(item))
        let_go(item,
               item->lease == LEASE_OURS && is_our_service(item) ? RECORD_REMOVE : RECORD_RELEASE);
    if (!item->kept.settings && item->lease == LEASE_ABSENT)
        drop(item);
}

void last_good_flush(struct last_good *all)
{
    object_table_run(&all->services, sync_lease);
}

void last_good_free(struct last_good *all)
{
    while (all->services.by_key)
        drop(OWNER_OF(all->services.by_key, struct service_settings, entry));
}
