#include "apply/lease/restraint.h"

#include "base/hash.h"

enum { FIRST_WAIT_MS = 5 * 60000, LONGEST_WAIT_MS = 24 * 3600000 };

/* A namespace is forgotten this long after its wait ends, so that its next wait is short again. */
enum { FORGIVEN_MS = LONGEST_WAIT_MS };

struct restrained {
    UT_hash_handle hh;
    int64_t wait_ms, until_ms;
    char namespace[];
};

static void forget_until(struct restraint *restraint, int64_t until_ms)
{
    struct restrained *tenant, *next;

    HASH_ITER(hh, restraint->tenants, tenant, next) {
        if (tenant->until_ms <= until_ms) {
            HASH_DEL(restraint->tenants, tenant);
            free(tenant);
        }
    }
}

void restraint_count_move(struct restraint *restraint, const char *namespace, int64_t now_ms)
{
    struct restrained *tenant;

    forget_until(restraint, now_ms - FORGIVEN_MS);
    HASH_FIND_STR(restraint->tenants, namespace, tenant);
    if (tenant) {
        tenant->wait_ms =
            tenant->wait_ms < LONGEST_WAIT_MS / 2 ? 2 * tenant->wait_ms : LONGEST_WAIT_MS;
    } else {
        tenant = xcalloc(1, sizeof *tenant + strlen(namespace) + 1);
        stpcpy(tenant->namespace, namespace);
        tenant->wait_ms = FIRST_WAIT_MS;
        TABLE_ADD(restraint->tenants, tenant->namespace, tenant);
    }
    tenant->until_ms = now_ms + tenant->wait_ms;
}

bool restraint_admits(const struct restraint *restraint, const char *namespace, int64_t now_ms)
{
    const struct restrained *tenant;

    HASH_FIND_STR(restraint->tenants, namespace, tenant);
    return !tenant || now_ms >= tenant->until_ms;
}

void restraint_free(struct restraint *restraint)
{
    forget_until(restraint, INT64_MAX);
}
