/* The pods, Nodes and borrowed endpoints of one Service that ep-health has been told about, and
 * what each has been charged. */
#ifndef COMPUTE_JOBS_TARGETS_ROSTER_H
#define COMPUTE_JOBS_TARGETS_ROSTER_H

#include "compute/jobs/targets/budget.h"
#include "compute/jobs/targets/element.h"

/* Starts as { 0 } with the first three set. */
struct roster {
    struct account *account;
    struct tariff tariff;
    struct port_size service_ports;

    struct roster_entry *entries;
    struct roster_group *groups;
    size_t endpoints;
};

struct enrolment {
    enum refusal refusal; /* after a refusal, the roster has nothing under the key */
    struct cost cost;
    bool is_news; /* the element is new or has changed */
};

/* Adds or replaces the element with this key, if the account can pay for it. */
struct enrolment roster_put(struct roster *roster, uint64_t key, const struct element *element,
                            enum spending spending);

bool roster_has(const struct roster *roster, uint64_t key);

/* Returns whether it was there. */
bool roster_remove(struct roster *roster, uint64_t key);
void roster_clear(struct roster *roster);

#endif
