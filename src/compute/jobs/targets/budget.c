#include "compute/jobs/targets/budget.h"

/* Prices are in bytes. bench/budget measures the memory that a full budget really takes. */
enum {
    SERVICE_PRICE = 14336,
    SERVICE_BYTE_PRICE = 12,
    ITEM_PRICE = 256,
    NAME_PRICE = 1536,
    SLICE_PRICE = 4096,
    SLICE_BYTE_PRICE = 8,
    PROBE_PRICE = 1536,
    PORT_PRICE = 16,
    ENDPOINT_BYTE_PRICE = 6,
};

enum {
    LONGEST_ITEM_BYTES = 340,
    /* No real endpoint is longer. The legacy Endpoints may repeat one for each of its ports. */
    USUAL_ENDPOINT_BYTES = 4096,
    SLACK_BYTES = 64 << 10,
};

struct port_size port_size_of(struct ports ports)
{
    struct port_size size = { ports.count, 0 };
    struct buf text = { 0 };

    ports_add(&text, ports);
    size.bytes = text.len;
    buf_free(&text);
    return size;
}

struct cost cost_of_service(size_t bytes)
{
    return (struct cost){ SERVICE_PRICE + bytes * SERVICE_BYTE_PRICE, bytes };
}

struct cost cost_of_items(size_t items, size_t names)
{
    return (struct cost){ items * ITEM_PRICE + names * NAME_PRICE, items * LONGEST_ITEM_BYTES };
}

struct cost cost_of_slice(const struct tariff *tariff, struct port_size ports)
{
    return (struct cost){ SLICE_PRICE + (tariff->label_bytes + ports.bytes) * SLICE_BYTE_PRICE, 0 };
}

struct cost cost_of_endpoints(const struct tariff *tariff, struct endpoints_size size)
{
    const size_t probe = tariff->probes * (PROBE_PRICE + size.ports.count * PORT_PRICE);
    const size_t part_of_slice =
        cost_of_slice(tariff, size.ports).memory / tariff->endpoints_a_slice;
    const size_t bytes = size.bytes > size.count * USUAL_ENDPOINT_BYTES
                             ? size.bytes * (size.ports.count + 1)
                             : size.bytes;

    return (struct cost){ size.count * (probe + part_of_slice) + bytes * ENDPOINT_BYTE_PRICE,
                          bytes };
}

struct namespace_share {
    UT_hash_handle hh;
    size_t held, accounts;
    char name[];
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How far a stands above b, or 0. */
static size_t excess(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

static void hold(struct account *account, size_t memory)
{
    account->budget->has_freed_room |= memory < account->held;
    account->budget->held += memory - account->held;
    account->share->held += memory - account->held;
    account->held = memory;
}

void account_open(struct account *account, struct budget *budget, const char *namespace)
{
    struct namespace_share *share;

    HASH_FIND_STR(budget->shares, namespace, share);
    if (!share) {
        share = xcalloc(1, sizeof *share + strlen(namespace) + 1);
        stpcpy(share->name, namespace);
        TABLE_ADD(budget->shares, share->name, share);
    }
    share->accounts++;
    *account = (struct account){ .budget = budget, .share = share };
}

void account_close(struct account *account)
{
    account_stop_waiting(account);
    hold(account, 0);
    if (--account->share->accounts == 0) {
        HASH_DEL(account->budget->shares, account->share);
        free(account->share);
    }
}

/* How much more the account may hold. Published endpoints may take a namespace a little past half
 * of the budget, since the replica that published them may have priced them slightly lower. */
static size_t room_to_grow(const struct account *account, enum spending spending)
{
    const size_t total = account->budget->total, unheld = total - account->budget->held;

    if (spending == FOR_PUBLISHED)
        return least(unheld, excess(total / 2 + total / 16, account->share->held));
    return excess(unheld, account->share->held) / 2;
}

static enum refusal judge(const struct account *account, struct cost cost, enum spending spending)
{
    const struct cost after = cost_sum(account->used, cost);

    if (after.record > MAX_CHECK_BYTES)
        return REFUSED_TOO_LARGE;
    if (after.memory > account->held + room_to_grow(account, spending))
        return REFUSED_NO_ROOM;
    return REFUSED_NOTHING;
}

void account_reserve(struct account *account, size_t memory)
{
    hold(account, account->held +
                      least(excess(memory, account->held), room_to_grow(account, FOR_PUBLISHED)));
    account->is_reservation = true;
}

void account_end_reservation(struct account *account)
{
    if (account->is_reservation)
        hold(account, account->used.memory);
    account->is_reservation = false;
}

enum refusal account_spend(struct account *account, struct cost cost, enum spending spending)
{
    const enum refusal refusal = judge(account, cost, spending);

    if (refusal != REFUSED_NOTHING)
        return refusal;
    account->used = cost_sum(account->used, cost);
    if (account->used.memory > account->held)
        hold(account, account->used.memory);
    return REFUSED_NOTHING;
}

void account_refund(struct account *account, struct cost cost)
{
    account->used.memory -= cost.memory;
    account->used.record -= cost.record;
}

/* Spare room exists while less than a quarter of the budget is held in all, and less than an eighth
 * by this namespace. Each account gets a quarter of the spare room that is left, so that later
 * accounts get some too. */
size_t account_spare(const struct account *account)
{
    const size_t total = account->budget->total, idle = account->held - account->used.memory;

    return least(excess(total / 4, account->budget->held - idle),
                 excess(total / 8, account->share->held - idle)) /
           4;
}

/* The slack covers a quarter of the endpoints, which is what a Deployment replaces at a time, and
 * all of those of a small Service. */
void account_trim(struct account *account, enum trim trim)
{
    const size_t used = account->used.memory;

    hold(account, least(account->held, trim == TRIM_ALL ? used : used + used / 3 + SLACK_BYTES));
}

void account_wait(struct account *account, struct cost cost)
{
    account->awaited = cost;
    if (!account->prev)
        DL_APPEND(account->budget->waiting, account);
}

void account_stop_waiting(struct account *account)
{
    if (account->prev)
        DL_DELETE(account->budget->waiting, account);
    account->prev = account->next = NULL;
}

bool account_can_go_on(const struct account *account)
{
    return account->prev && judge(account, account->awaited, FOR_NEW) == REFUSED_NOTHING;
}

void budget_wake(struct budget *budget, void (*wake)(struct account *account))
{
    struct account *account;

    if (!budget->has_freed_room)
        return;
    budget->has_freed_room = false;
    DL_FOREACH(budget->waiting, account) {
        if (account_can_go_on(account))
            wake(account);
    }
}
