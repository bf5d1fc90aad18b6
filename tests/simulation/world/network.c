#include "network.h"

#include "base/buf.h"

struct network network;

int draw_from(uint64_t set)
{
    for (int skipped = set ? draw(size_of(set)) : 0; skipped > 0; skipped--)
        set &= set - 1;
    return first_in(set);
}

static void add_address(int server)
{
    if (++network.used >= FIRST_SENTINEL_ADDRESS)
        diag_die(EXIT_CONFIG, "the model has run out of addresses");
    network.server_at[network.used] = server;
    network.addresses[server] |= bit_of(network.used);
}

void network_begin(void)
{
    network = (struct network){ 0 };
    for (int address = 0; address < ADDRESSES; address++)
        network.server_at[address] = NOBODY;
    for (int round = 0; round < (setup.listing == LISTING_POOLERS ? 2 : 1); round++)
        FOR_EACH_IN(server, all_servers())
            add_address(server);
}

void network_move(int server)
{
    network.addresses[server] = 0;
    add_address(server);
}

uint64_t servers_at(uint64_t addresses)
{
    uint64_t servers = 0;

    FOR_EACH_IN(address, addresses)
        if (network.server_at[address] != NOBODY)
            servers |= bit_of(network.server_at[address]);
    return servers;
}

uint64_t addresses_ever_of(uint64_t servers)
{
    uint64_t addresses = 0;

    for (int address = 1; address <= network.used; address++)
        if (is_in(servers, network.server_at[address]))
            addresses |= bit_of(address);
    return addresses;
}

int sentinel_address(int sentinel)
{
    return setup.sentinels_share_hosts ? address_of(sentinel) : FIRST_SENTINEL_ADDRESS + sentinel;
}

int sentinel_at(int address)
{
    for (int sentinel = 0; sentinel < SENTINELS; sentinel++)
        if (sentinel_address(sentinel) == address)
            return sentinel;
    return NOBODY;
}

int network_resolve(const char *name)
{
    return address_of(span_starts_with(span_of(name), MOVING_NAME) ? network.named_server
                                                                   : name[strlen("db-")] - 'a');
}

struct ip address_to_ip(int address)
{
    return (struct ip){ FAMILY_IPV4, { 192, 0, 2, (uint8_t)address } };
}

int address_from_ip(const struct ip *ip)
{
    const struct ip ours = address_to_ip(ip->bytes[3]);

    return memcmp(ip, &ours, sizeof ours) == 0 && ip->bytes[3] < ADDRESSES ? ip->bytes[3] : 0;
}

const char *address_text(int address)
{
    return scratch_printf("192.0.2.%d", address);
}

const char *server_host_name(int server)
{
    return scratch_printf("db-%c.example", 'a' + server);
}

const char *addresses_describe(uint64_t addresses)
{
    struct buf text = { 0 };

    FOR_EACH_IN(address, addresses)
        buf_printf(&text, "%s%c(.%d)", text.len ? " " : "",
                   network.server_at[address] == NOBODY ? '-' : 'A' + network.server_at[address],
                   address);
    return addresses ? buf_to_scratch(&text) : "nobody";
}
