/* The memory budget for checked Services. It prices each Service and endpoint in bytes of memory
 * across all the stages, and decides how much each Service may have. No I/O.
 *
 * A namespace may grow only while it holds no more than is left free for the others. So one
 * namespace can have half of the budget, the next half of the rest, and so on. What is already
 * published is exempt from that rule, and nothing that has been granted is ever taken back. */
#ifndef COMPUTE_JOBS_TARGETS_BUDGET_H
#define COMPUTE_JOBS_TARGETS_BUDGET_H

#include "base/hash.h"
#include "base/limits.h"
#include "k8s/endpoint.h"

struct cost {
    size_t memory;
    size_t record; /* bytes in the Service's longest record */
};

static inline struct cost cost_sum(struct cost a, struct cost b)
{
    return (struct cost){ a.memory + b.memory, a.record + b.record };
}

/* In the following structs, "bytes" is the length of the JSON. */
struct port_size {
    size_t count, bytes;
};

struct port_size port_size_of(struct ports ports);

/* What the prices of one Service's endpoints depend on. */
struct tariff {
    size_t label_bytes; /* each slice repeats the Service's labels */
    size_t endpoints_a_slice;
    size_t probes; /* for each endpoint: two if its host is also asked as a Sentinel */
};

/* Some endpoints with the same ports. */
struct endpoints_size {
    size_t count, bytes;
    struct port_size ports;
};

/* The cost of a Service with no endpoints. The bytes are those of its settings, labels and
 * ports. */
struct cost cost_of_service(size_t bytes);

/* The cost of a list with this many items, of which "names" are host names. */
struct cost cost_of_items(size_t items, size_t names);

/* Each set of ports needs a slice of its own. */
struct cost cost_of_slice(const struct tariff *tariff, struct port_size ports);
struct cost cost_of_endpoints(const struct tariff *tariff, struct endpoints_size size);

/* Starts as { .total = ... }. */
struct budget {
    size_t total, held;
    struct namespace_share *shares;
    struct account *waiting; /* the oldest first */
    bool has_freed_room;     /* since budget_wake */
};

/* One Service's part of the budget. To embed in its owner. */
struct account {
    struct budget *budget;
    struct namespace_share *share;
    size_t held; /* the memory that is set aside for it; never less than it uses */
    bool is_reservation;
    struct cost used;
    struct cost awaited;         /* while it is waiting: the smallest cost that it was refused */
    struct account *prev, *next; /* prev is NULL unless it is waiting */
};

void account_open(struct account *account, struct budget *budget, const char *namespace);
void account_close(struct account *account);

enum spending {
    FOR_PUBLISHED, /* what clients may be using now */
    FOR_NEW,
};

enum refusal {
    REFUSED_NOTHING,
    REFUSED_NO_ROOM,   /* the namespace has had its share */
    REFUSED_TOO_LARGE, /* the Service's record would pass MAX_CHECK_BYTES */
};

/* Sets memory aside for what is published, before anything else is granted. */
void account_reserve(struct account *account, size_t memory);

/* Call once the published endpoints have been paid for. Frees what is left of any reservation. */
void account_end_reservation(struct account *account);

/* Changes nothing if it refuses. */
enum refusal account_spend(struct account *account, struct cost cost, enum spending spending);

/* The memory stays set aside until account_trim. */
void account_refund(struct account *account, struct cost cost);

/* How much the account may spend ahead of need. This is 0 unless the budget has plenty of room. */
size_t account_spare(const struct account *account);

enum trim {
    TRIM_ALL,
    TRIM_BUT_SLACK, /* so that a rolling update does not lose its room to a Service that waits */
};

/* Frees memory that the account holds and does not use. */
void account_trim(struct account *account, enum trim trim);

/* Queues an account that was refused this cost. An account that is already waiting keeps its
 * place. */
void account_wait(struct account *account, struct cost cost);
void account_stop_waiting(struct account *account);

/* Whether the account is waiting, and would now be granted what it waits for. */
bool account_can_go_on(const struct account *account);

/* If room has been freed, calls wake for each account that can go on, the oldest first. */
void budget_wake(struct budget *budget, void (*wake)(struct account *account));

#endif
