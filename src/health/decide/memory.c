#include "health/decide/memory.h"

#include <inttypes.h>

#include "base/hash.h"

enum { MAX_NAME_BYTES = 400 };

/* In the order of the bits of enum past. */
static const char *const past_names[] = { "primary",  "former", "rival",     "passedOver",
                                          "follower", "holder", "rolledBack" };

static uint64_t hash_in(const cJSON *text)
{
    return cJSON_IsString(text) ? strtoull(text->valuestring, NULL, 16) : 0;
}

static const char *hash_text_of(uint64_t hash)
{
    return hash ? scratch_printf("%" PRIx64, hash) : NULL;
}

static size_t read_hashes(const cJSON *array, uint64_t *hashes, size_t room)
{
    const cJSON *text;
    size_t count = 0;

    cJSON_ArrayForEach(text, array)
        if (count < room && hash_in(text))
            hashes[count++] = hash_in(text);
    return count;
}

static void put_hashes(struct buf *out, const char *key, const uint64_t *hashes, size_t count)
{
    if (count == 0 || !hashes[0])
        return;
    json_open(out, key, '[');
    for (size_t i = 0; i < count && hashes[i]; i++)
        json_add_string(out, hash_text_of(hashes[i]));
    json_close(out, ']');
}

/* A Service's owner can edit the copy on its slices, so nothing that is read may be large. */
static const char *name_in(const cJSON *json, const char *key)
{
    const char *name = json_filled(json, key);

    return name && strlen(name) <= MAX_NAME_BYTES ? name : NULL;
}

static int64_t count_in(const cJSON *json, const char *key)
{
    const int64_t count = json_int(json, key, 0);

    return count > 0 && count < INT32_MAX ? count : 0;
}

struct memory memory_read(const cJSON *json)
{
    uint64_t *members = scratch_array(MAX_SEATS_REMEMBERED, sizeof *members);
    struct memory memory = {
        .moves = count_in(json, "moves"),
        .servers = scratch_array(MAX_SERVERS_REMEMBERED, sizeof *memory.servers),
        .lineage = lineage_read(json),
        .host = name_in(json, "host"),
        .seats = { members, read_hashes(json_array(json, "seats"), members, MAX_SEATS_REMEMBERED) },
        .overruled = hash_in(json_get(json, "overruled")),
        .acceptance_count = count_in(json, "acceptanceCount"),
    };
    const cJSON *item;

    read_hashes(json_array(json, "acceptances"), memory.acceptances, MAX_ACCEPTANCES_REMEMBERED);
    cJSON_ArrayForEach(item, json_array(json, "servers")) {
        struct remembered_server server = { name_in(item, "name"),
                                            hash_in(json_get(item, "instance")),
                                            .lacking_instance =
                                                hash_in(json_get(item, "lacking")) };

        for (size_t bit = 0; bit < COUNT_OF(past_names); bit++)
            server.past |= (unsigned)(json_tristate(item, past_names[bit]) == TRI_TRUE) << bit;
        if (server.name && memory.server_count < MAX_SERVERS_REMEMBERED)
            memory.servers[memory.server_count++] = server;
    }
    return memory;
}

void memory_put(struct buf *out, const struct memory *memory)
{
    json_put_int(out, "moves", memory->moves);
    lineage_put(out, &memory->lineage);
    json_put_string(out, "host", memory->host);
    json_open(out, "servers", '[');
    for (size_t i = 0; i < memory->server_count; i++) {
        json_open(out, NULL, '{');
        json_put_string(out, "name", memory->servers[i].name);
        json_put_string(out, "instance", hash_text_of(memory->servers[i].instance));
        json_put_string(out, "lacking", hash_text_of(memory->servers[i].lacking_instance));
        for (size_t bit = 0; bit < COUNT_OF(past_names); bit++)
            if (memory->servers[i].past & 1U << bit)
                json_put_bool(out, past_names[bit], true);
        json_close(out, '}');
    }
    json_close(out, ']');
    put_hashes(out, "seats", memory->seats.members, memory->seats.count);
    json_put_string(out, "overruled", hash_text_of(memory->overruled));
    if (memory->acceptance_count)
        json_put_int(out, "acceptanceCount", memory->acceptance_count);
    put_hashes(out, "acceptances", memory->acceptances, MAX_ACCEPTANCES_REMEMBERED);
}

struct remembered_server *memory_server(const struct memory *memory, const char *name)
{
    for (size_t i = 0; i < memory->server_count; i++)
        if (strcmp(memory->servers[i].name, name) == 0)
            return &memory->servers[i];
    return NULL;
}

/* The hashes of the servers and of the seats are added up, so that their order does not matter. */
uint64_t memory_hash(const struct memory *memory)
{
    const uint64_t numbers[] = { (uint64_t)memory->moves, memory->lineage.cluster,
                                 memory->lineage.timeline, memory->overruled,
                                 (uint64_t)memory->acceptance_count };
    uint64_t hash = hash_text(hash_bytes(0, numbers, sizeof numbers), memory->host);

    for (size_t i = 0; i < memory->server_count; i++)
        hash += hash_text(hash_number(memory->servers[i].instance, memory->servers[i].past) ^
                              memory->servers[i].lacking_instance,
                          memory->servers[i].name);
    for (size_t i = 0; i < memory->seats.count; i++)
        hash += memory->seats.members[i];
    return hash;
}
