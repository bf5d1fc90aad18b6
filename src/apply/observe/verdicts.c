#include "apply/observe/verdicts.h"

#include <inttypes.h>

struct verdict {
    UT_hash_handle hh;
    bool ready, healthy;
    char reason[32];
    char key[]; /* address, port and uid, with spaces between */
};

static void drop(struct verdicts *verdicts, struct checked_service *service,
                 struct verdict *verdict)
{
    service->counts[TALLY_READY] -= verdict->ready;
    service->counts[TALLY_HEALTHY] -= verdict->healthy;
    verdicts->healthy -= verdict->healthy;
    service->counts[TALLY_LISTED]--;
    HASH_DEL(service->verdicts, verdict);
    free(verdict);
}

static void add(struct verdicts *verdicts, struct checked_service *service, const char *key,
                const cJSON *record)
{
    struct verdict *verdict = xcalloc(1, sizeof *verdict + strlen(key) + 1);

    stpcpy(verdict->key, key);
    strncpy(verdict->reason, json_text(record, "reason"), sizeof verdict->reason - 1);
    verdict->ready = text_equal(json_string(record, "state"), "ready");
    verdict->healthy = json_tristate(record, "healthy") == TRI_TRUE;
    TABLE_ADD(service->verdicts, verdict->key, verdict);
    service->counts[TALLY_READY] += verdict->ready;
    service->counts[TALLY_HEALTHY] += verdict->healthy;
    verdicts->healthy += verdict->healthy;
    service->counts[TALLY_LISTED]++;
}

static struct checked_service *find(const struct verdicts *verdicts, const char *key)
{
    struct checked_service *service;

    HASH_FIND_STR(verdicts->services, key, service);
    return service;
}

static void drop_service(struct verdicts *verdicts, struct checked_service *service)
{
    while (service->verdicts)
        drop(verdicts, service, service->verdicts);
    HASH_DEL(verdicts->services, service);
    free(service);
}

static int take_verdict(struct verdicts *verdicts, const cJSON *record)
{
    const char *name = table_key(json_text(record, "namespace"), json_text(record, "service"));
    const char *key = scratch_printf("%s %" PRId64 " %s", json_text(record, "address"),
                                     json_int(record, "port", 0), json_text(record, "uid"));
    const bool gone = text_equal(json_string(record, "state"), "gone");
    const size_t before = verdicts->healthy;
    struct checked_service *service = find(verdicts, name);
    struct verdict *old;

    if (!service) {
        service = xcalloc(1, sizeof *service + strlen(name) + 1);
        stpcpy(service->key, name);
        TABLE_ADD(verdicts->services, service->key, service);
    }
    HASH_FIND_STR(service->verdicts, key, old);
    if (old)
        drop(verdicts, service, old);
    if (!gone)
        add(verdicts, service, key, record);
    else if (service->counts[TALLY_LISTED] == 0)
        drop_service(verdicts, service);
    return gone ? 0 : (verdicts->healthy > before) - (verdicts->healthy < before);
}

int verdicts_update(struct verdicts *verdicts, const struct record *record)
{
    struct checked_service *service;
    struct identity id;
    struct error err;

    if (record->type == RECORD_VERDICT)
        return take_verdict(verdicts, record_extras(record));
    if (record->type == RECORD_DELETED && verdicts->services &&
        object_identify(record->object, &id, &err) && id.kind == KIND_SERVICE &&
        (service = find(verdicts, table_key(id.namespace, id.name))))
        drop_service(verdicts, service);
    return 0;
}

const char *verdicts_reason(const struct verdicts *verdicts, const char *service_key,
                            const char *address, bool ready)
{
    const struct checked_service *service = find(verdicts, service_key);
    const size_t len = strlen(address);

    for (const struct verdict *v = service ? service->verdicts : NULL; v; v = v->hh.next)
        if (v->ready == ready && strncmp(v->key, address, len) == 0 && v->key[len] == ' ')
            return *v->reason && !(ready && v->healthy) ? v->reason : NULL;
    return NULL;
}
