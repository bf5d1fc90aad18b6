#include "health/state/service.h"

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
    free(service->namespace);
    free(service);
}

void service_enqueue(struct checked_service *service)
{
    work_add(&service->all->queue, &service->work);
}

void service_remind(struct checked_service *service, int64_t at_ms)
{
    deadline_set(&service->all->reminders, &service->reminder, at_ms);
}
