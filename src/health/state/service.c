#include "health/state/service.h"

enum { SLOWED_MS = 60000 }; /* without a late result, before the problem is over */

struct checked_service *service_find(const struct services *all, const char *namespace,
                                     const char *name)
{
    const char *key = table_key(namespace, name);
    struct checked_service *service;

    HASH_FIND_STR(all->by_key, key, service);
    return service;
}

struct checked_service *service_for(struct services *all, const char *namespace, const char *name)
{
    struct checked_service *service = service_find(all, namespace, name);
    const char *key = table_key(namespace, name);

    if (service)
        return service;
    service = xcalloc(1, sizeof *service + strlen(key) + 1);
    stpcpy(service->key, key);
    service->all = all;
    service->namespace = xstrdup(namespace);
    service->name = service->key + strlen(namespace) + 1;
    TABLE_ADD(all->by_key, service->key, service);
    return service;
}

void service_free(struct checked_service *service)
{
    HASH_DEL(service->all->by_key, service);
    work_remove(&service->all->queue, &service->work);
    deadline_clear(&service->all->reminders, &service->reminder);
    check_free(&service->check);
    free(service->dirty.items);
    free(service->uid);
    free(service->labels);
    free(service->ports);
    free(service->probe_settings);
    free(service->drain);
    free(service->given_problems);
    free(service->namespace);
    free(service);
}

void service_enqueue(struct checked_service *service)
{
    work_add(&service->all->queue, &service->work);
}

/* An earlier reminder stands: each flush asks again for those that it still needs. */
void service_remind(struct checked_service *service, int64_t at_ms)
{
    if (!service->reminder.place || at_ms < service->reminder.due_ms)
        deadline_set(&service->all->reminders, &service->reminder, at_ms);
}

void service_review_status(struct checked_service *service)
{
    service->status_stale = true;
    service_enqueue(service);
}

void service_slow_down(struct checked_service *service)
{
    if (service->slowed_until_ms <= service->all->now_ms)
        service_review_status(service);
    service->slowed_until_ms = service->all->now_ms + SLOWED_MS;
}

static struct tenant *tenant_of(const struct checked_service *service)
{
    struct tenant *tenant;

    HASH_FIND_STR(service->all->tenants, service->namespace, tenant);
    return tenant;
}

size_t service_room(const struct checked_service *service)
{
    const struct tenant *tenant = tenant_of(service);
    const size_t left =
        MAX_TARGET_PORTS_A_NAMESPACE - (tenant ? tenant->target_ports : 0) + service->target_ports;

    return left < MAX_TARGET_PORTS ? left : MAX_TARGET_PORTS;
}

void service_take_room(struct checked_service *service, size_t target_ports)
{
    struct tenant *tenant = tenant_of(service);

    if (!tenant) {
        tenant = xcalloc(1, sizeof *tenant + strlen(service->namespace) + 1);
        stpcpy(tenant->name, service->namespace);
        TABLE_ADD(service->all->tenants, tenant->name, tenant);
    }
    tenant->target_ports += target_ports - service->target_ports;
    service->target_ports = target_ports;
    if (tenant->target_ports == 0) {
        HASH_DEL(service->all->tenants, tenant);
        free(tenant);
    }
}
