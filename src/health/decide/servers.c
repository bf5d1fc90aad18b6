#include "health/decide/servers.h"

#include "base/mem.h"
#include "check/target.h"

enum { MAX_RECENTLY_ABSENT = 8 };

static bool passes_now(const struct observed_backend *one)
{
    return observation_passes(one->seen) && observed_is_current(one);
}

static bool answers_now(const struct observed_backend *one)
{
    return reason_is_answer(one->seen->latest) && observed_is_current(one);
}

static uint64_t instance_of(const struct observed_backend *one)
{
    return answers_now(one) ? observation_report(one->seen)->instance : 0;
}

static uint64_t last_instance_at(const struct observed_backend *one, const struct memory *memory)
{
    const struct remembered_server *known;

    if (one->seen->report)
        return one->seen->report->instance;
    known = memory_server(memory, one->location.name);
    return known ? known->instance : 0;
}

/* An address that does not answer now still belongs to the instance that it last led to. */
static bool is_address_of(const struct server *server, const struct observed_backend *one,
                          uint64_t last_instance)
{
    if (server->instance && last_instance == server->instance)
        return true;
    return !(server->instance && instance_of(one)) && one->server &&
           one->server == server->best_address->server;
}

static bool is_better_address(const struct observed_backend *one,
                              const struct observed_backend *best)
{
    if (passes_now(one) != passes_now(best))
        return passes_now(one);
    if (answers_now(one) != answers_now(best))
        return answers_now(one);
    return one->seen->counted_ms > best->seen->counted_ms;
}

static struct server *join(struct servers *servers, const struct observed_backend *one,
                           const struct memory *memory)
{
    const uint64_t last_instance = last_instance_at(one, memory);
    struct server *server = servers->items;

    while (server < servers->items + servers->count && !is_address_of(server, one, last_instance))
        server++;
    if (server == servers->items + servers->count)
        servers->items[servers->count++] =
            (struct server){ .best_address = one, .backup = true, .drained = true };
    if (is_better_address(one, server->best_address))
        server->best_address = one;
    server->report = observation_report(server->best_address->seen);
    server->instance = instance_of(server->best_address);
    server->passes |= passes_now(one);
    if (!server->first_claim && passes_now(one) && !one->drained)
        server->first_claim = one;
    server->claims = server->first_claim != NULL;
    server->can_serve |= passes_now(one) && one->eligible && one->seen->up;
    server->was_ready |= one->was_ready;
    server->backup &= one->backup;
    server->drained &= one->drained;
    return server;
}

static struct server *reporting(const struct servers *servers, uint64_t instance)
{
    FOR_EACH_SERVER(server, servers)
        if (instance && server->instance == instance)
            return server;
    return NULL;
}

static void inherit(struct server *server, const struct remembered_server *known)
{
    server->past |= known->past;
    if (known->lacking_instance)
        server->lacking_instance = known->lacking_instance;
    if (!server->remembered_instance || known->instance == server->instance)
        server->remembered_instance = known->instance;
}

/* Each remembered server is first matched by the instance that it reported. One that is left over
 * has restarted or is silent, and is matched by name with a server that has no past yet. */
static void recall(struct servers *servers, const struct observations *all,
                   const struct memory *memory)
{
    bool *has_past = scratch_array(all->count + 1, sizeof *has_past);

    for (size_t k = 0; k < memory->server_count; k++) {
        struct server *server = reporting(servers, memory->servers[k].instance);

        if (server)
            inherit(server, &memory->servers[k]);
    }
    for (size_t i = 0; i < all->count; i++)
        has_past[i] = servers->of_backend[i]->remembered_instance != 0;
    for (size_t k = 0; k < memory->server_count; k++) {
        const struct remembered_server *known = &memory->servers[k];
        bool is_listed = reporting(servers, known->instance) != NULL;

        for (size_t i = 0; i < all->count && !is_listed; i++) {
            is_listed = !has_past[i] && strcmp(all->items[i].location.name, known->name) == 0;
            if (is_listed)
                inherit(servers->of_backend[i], known);
            has_past[i] |= is_listed;
        }
        if (!is_listed)
            servers->absent[servers->absent_count++] = *known;
    }
}

struct servers servers_identify(const struct observations *all, const struct memory *memory)
{
    struct servers servers = {
        .items = scratch_array(all->count + 1, sizeof *servers.items),
        .of_backend = scratch_array(all->count + 1, sizeof(struct server *)),
        .absent = scratch_array(memory->server_count + 1, sizeof *servers.absent),
    };

    for (int turn_of_answering = 1; turn_of_answering >= 0; turn_of_answering--)
        for (size_t i = 0; i < all->count; i++)
            if (answers_now(&all->items[i]) == turn_of_answering)
                servers.of_backend[i] = join(&servers, &all->items[i], memory);
    recall(&servers, all, memory);
    return servers;
}

static void add(struct memory *memory, struct remembered_server server, unsigned wanted)
{
    for (size_t i = 0; i < memory->server_count; i++)
        if (memory->servers[i].instance == server.instance &&
            strcmp(memory->servers[i].name, server.name) == 0)
            return;
    if (server.past & wanted && memory->server_count < MAX_SERVERS_REMEMBERED)
        memory->servers[memory->server_count++] = server;
}

/* The memory has limited room, so the primary is stored first, then the barred servers, and then
 * the rest. Of the rest that are no longer listed, only the last few to leave are kept, in case a
 * pod or a name comes back. */
void servers_remember(const struct servers *servers, const struct observations *all,
                      struct memory *memory)
{
    const unsigned turns[] = { PAST_PRIMARY, PAST_BARS, ~0U };

    memory->servers = scratch_array(MAX_SERVERS_REMEMBERED, sizeof *memory->servers);
    memory->server_count = 0;
    for (size_t turn = 0; turn < COUNT_OF(turns); turn++) {
        for (size_t i = 0; i < all->count; i++)
            add(memory,
                (struct remembered_server){
                    all->items[i].location.name, servers->of_backend[i]->remembered_instance,
                    servers->of_backend[i]->past, servers->of_backend[i]->lacking_instance },
                turns[turn]);
        for (size_t k = 0; k < servers->absent_count; k++)
            add(memory, servers->absent[k],
                turns[turn] & (k < MAX_RECENTLY_ABSENT ? ~0U : PAST_PRIMARY | PAST_BARS));
    }
}

/* A pod announces itself as POD.SERVICE.NAMESPACE.svc and so on. */
static bool is_at(const struct location *location, const struct target *named)
{
    if (named->port != location->port && named->port != location->probe_port)
        return false;
    if (!named->name)
        return memcmp(&named->addr, &location->addr, sizeof location->addr) == 0;
    return text_equal(named->name, location->host) ||
           span_is((struct span){ named->name, strcspn(named->name, ".") }, location->pod);
}

struct server *servers_find(const struct servers *servers, const struct observations *all,
                            const char *host_and_port)
{
    struct target named;

    if (!host_and_port || target_parse(host_and_port, &named))
        return NULL;
    FOR_EACH_SERVER(server, servers)
        if (text_equal(server->report->member, host_and_port))
            return server;
    for (size_t i = 0; i < all->count; i++)
        if (is_at(&all->items[i].location, &named))
            return servers->of_backend[i];
    return NULL;
}
