#include "k8s/memory_lease.h"

#include "base/mem.h"

const char *memory_lease_name(const char *sort, const char *namespace, const char *service)
{
    return scratch_printf("%s.%s.%s", sort, namespace, service);
}

bool memory_lease_service(const char *name, const char *sort, struct identity *service)
{
    char *rest = scratch_printf("%s", name);
    const char *first = strsep(&rest, "."), *namespace = strsep(&rest, ".");

    if (!rest || strcmp(first, sort) != 0)
        return false;
    *service = object_named(KIND_SERVICE, namespace, rest, NULL);
    return true;
}
