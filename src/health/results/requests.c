#include "health/results/requests.h"

#include "health/state/backends.h"

enum {
    SINGLE_RUN_INTERVAL_MS =
        1000, /* at most, so that rise and fall soon overturn what is published */
    LOOKUP_PERIOD_MS = 60000,
};

static struct request_head head_of(const struct request_slot *slot,
                                   const struct checked_service *service)
{
    return (struct request_head){
        slot->id, strcmp(service->namespace, NO_NAMESPACE) == 0 ? "" : service->namespace,
        service->name
    };
}

static bool can_probe(const struct check *check, const struct port *port)
{
    return strcmp(port->protocol, check->type->is_datagram ? "UDP" : "TCP") == 0 &&
           port->number > 0 && port->number <= UINT16_MAX;
}

/* A tcp check that names no port needs all of them open. Any other runs on the first. */
static void choose_ports(const struct backend *backend, struct probe_request *request)
{
    const struct check *check = &backend->service->check;
    const struct ports ports = backend_ports(backend);
    uint16_t *tcp_ports = scratch_array(ports.count, sizeof *tcp_ports);
    size_t count = 0;

    request->port = check->port;
    for (const struct port *port = ports.items; port < ports.items + ports.count; port++) {
        if (!can_probe(check, port))
            continue;
        tcp_ports[count++] = (uint16_t)port->number;
        if (!request->port && (!check->port_name || strcmp(port->name, check->port_name) == 0))
            request->port = (uint16_t)port->number;
    }
    if (!request->port && check->type->is_datagram)
        request->port = backend->port;
    request->open_ports = tcp_ports;
    if (check->all_ports_open) {
        request->open_port_count = count;
    } else if (check->type->connects_only && !check->port && !check->port_name && count > 0) {
        request->open_port_count = count - 1;
        request->port = tcp_ports[count - 1];
    }
}

static int64_t interval_ms_of(const struct backend *backend)
{
    const int64_t interval_ms = backend->service->check.interval_ms;
    const bool hurries =
        backend->service->all->first_write == WRITE_WHEN_SETTLED && backend->service->published;

    return hurries && interval_ms > SINGLE_RUN_INTERVAL_MS ? SINGLE_RUN_INTERVAL_MS : interval_ms;
}

static void put_probe(struct buf *out, const struct backend *backend)
{
    const struct check *check = &backend->service->check;
    struct probe_request request = { .head = head_of(&backend->request, backend->service),
                                     .addr = backend->addr,
                                     .name = backend->origin ? NULL : backend->name,
                                     .check = check->type->name,
                                     .settings = span_of(backend->service->probe_settings),
                                     .interval_ms = interval_ms_of(backend),
                                     .timeout_ms = check->timeout_ms,
                                     .lenient = check->lenient };

    choose_ports(backend, &request);
    probe_request_put(out, &request);
}

void request_put(struct buf *out, const struct request_slot *slot)
{
    if (slot->is_lookup) {
        const struct host *host = OWNER_OF(slot, const struct host, request);

        resolve_request_put(out,
                            &(struct resolve_request){ head_of(slot, host->service), host->name,
                                                       host->families, name_is_srv(host->name) });
    } else {
        put_probe(out, OWNER_OF(slot, const struct backend, request));
    }
}

int64_t request_period_ms(const struct request_slot *slot, bool is_first)
{
    const struct backend *backend =
        slot->is_lookup ? NULL : OWNER_OF(slot, const struct backend, request);

    return backend ? backend->service->check.timeout_ms + (is_first ? 0 : interval_ms_of(backend))
                   : LOOKUP_PERIOD_MS;
}
