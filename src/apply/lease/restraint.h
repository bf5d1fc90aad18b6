/* Keeps a tenant from moving the Lease over and over, as it could if its targets answered one
 * replica at a time. Once a namespace has brought the Lease to this replica, it may not do so again
 * until a wait has passed. The wait doubles each time. No I/O. */
#ifndef APPLY_LEASE_RESTRAINT_H
#define APPLY_LEASE_RESTRAINT_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as { 0 }. */
struct restraint {
    struct restrained *tenants;
};

void restraint_count_move(struct restraint *restraint, const char *namespace, int64_t now_ms);
bool restraint_admits(const struct restraint *restraint, const char *namespace, int64_t now_ms);
void restraint_free(struct restraint *restraint);

#endif
