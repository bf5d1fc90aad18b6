/* The model's addresses and names. An address is known by its last number, as in 192.0.2.7. */
#ifndef SIMULATION_WORLD_NETWORK_H
#define SIMULATION_WORLD_NETWORK_H

#include "base/ip.h"
#include "setup.h"

enum {
    ADDRESSES = 64,
    SENTINELS = 3,
    FIRST_SENTINEL_ADDRESS = 60,
    LENT_ADDRESS = 63, /* of a pod in another namespace */
    SERVER_PORT = 5432,
    MODEL_SENTINEL_PORT = 26379,
};

#define MOVING_NAME "db.example"

/* A set of addresses or of servers has a bit for each. NOBODY gives the empty set. */
static inline uint64_t bit_of(int member)
{
    return member < 0 ? 0 : UINT64_C(1) << member;
}

#define FOR_EACH_IN(member, set)                                                                   \
    for (int(member) = first_in(set); (member) != NOBODY;                                          \
         (member) = first_in((set) & ~((bit_of(member) << 1) - 1)))

static inline int first_in(uint64_t set)
{
    return set ? __builtin_ctzll(set) : NOBODY;
}

static inline int size_of(uint64_t set)
{
    return __builtin_popcountll(set);
}

static inline bool is_in(uint64_t set, int member)
{
    return set & bit_of(member);
}

/* A random member, or NOBODY if the set is empty. */
int draw_from(uint64_t set);

struct network {
    uint64_t addresses[MAX_SERVERS]; /* at which each server answers now */
    uint64_t failed_poolers;
    int named_server; /* that MOVING_NAME leads to */

    int server_at[ADDRESSES]; /* the server that has or had the address, or NOBODY */
    int used;                 /* the highest address that a server has had */
};

extern struct network network;

void network_begin(void);

/* Gives the server an address that nobody has had, in place of its present one. */
void network_move(int server);

static inline int address_of(int server)
{
    return first_in(network.addresses[server]);
}

static inline uint64_t all_servers(void)
{
    return bit_of(setup.servers) - 1;
}

uint64_t servers_at(uint64_t addresses);
uint64_t addresses_ever_of(uint64_t servers);

int sentinel_address(int sentinel);
int sentinel_at(int address); /* or NOBODY */

int network_resolve(const char *name);

/* 0 for an address that is not the model's. */
int address_from_ip(const struct ip *ip);
struct ip address_to_ip(int address);

/* These are in scratch. The last is for people. */
const char *address_text(int address);
const char *server_host_name(int server);
const char *addresses_describe(uint64_t addresses);

#endif
