#include "health/emit/unverified.h"

#include "base/mem.h"

enum { MAX_PORTS_NAMED = 32 };

struct port_list {
    uint16_t items[MAX_PORTS_NAMED];
    size_t count;
};

static const struct backend *first_in_need(const struct group *group)
{
    const struct backend *backend = group ? group->backends.table : NULL;

    while (backend && !backend->seen.needs_consent)
        backend = backend->hh.next;
    return backend;
}

static void add_probed_ports(struct port_list *ports, const struct group *group)
{
    for (const struct backend *one = group->backends.table; one; one = one->hh.next) {
        const uint16_t port = one->request.id ? group_probe_request(group, one).port : 0;
        bool is_new = port != 0;

        for (size_t i = 0; i < ports->count; i++)
            is_new &= ports->items[i] != port;
        if (is_new && ports->count < MAX_PORTS_NAMED)
            ports->items[ports->count++] = port;
    }
}

/* A profile with "ports" cannot be used on any other port, so the suggested list must also have the
 * ports of the servers that need no secret. */
static const char *probed_ports(const struct group *targets, const struct group *sentinels)
{
    struct port_list ports = { 0 };
    struct buf text = { 0 };

    add_probed_ports(&ports, targets);
    if (sentinels)
        add_probed_ports(&ports, sentinels);
    for (size_t i = 0; i < ports.count; i++)
        buf_printf(&text, "%s%u", i > 0 ? ", " : "", ports.items[i]);
    return buf_to_scratch(&text);
}

const char *unverified_warning(const struct group *targets, const struct group *sentinels)
{
    const struct backend *target = first_in_need(targets);
    const struct backend *server = target ? target : first_in_need(sentinels);
    const struct check *check = &targets->spec->check;

    if (!server || !check->profile)
        return NULL;
    return scratch_printf(
        "%s%s is not verified, so it cannot be checked whenever it asks for the secret in the "
        "profile %s. To verify it, give the profile \"ca-file: FILE\", or \"tls: verify\" with the "
        "server's name in \"hosts\". To send the secret unverified, give it the lines "
        "\"send-unverified: true\", \"checks: [%s]\" and \"ports: [%s]\". If it has those lists, "
        "add to them: they must cover every Service that uses it",
        target ? "" : "the Sentinel ", backend_title(server), check->profile, check->type->name,
        probed_ports(targets, sentinels));
}
