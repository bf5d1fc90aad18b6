#include "disconnect/report.h"

#include <inttypes.h>

#include "base/mem.h"
#include "check/target.h"
#include "stage/exposition.h"
#include "stage/stage.h"

enum { COUNTS_EVERY_MS = 5000 };

static void put_address(struct buf *out, const char *key, const struct ip_port *address)
{
    const struct target target = { .addr = address->ip, .port = ip_port_number(address) };

    json_put_string(out, key, target_format(&target));
}

void report_disconnect(const struct flow *flow, const struct grounds *grounds, bool dry_run)
{
    const struct scratch_mark mark = scratch_mark();
    struct buf *out = stage_out();

    record_open_now(out, RECORD_DISCONNECT);
    json_put_string(out, "namespace", grounds->namespace);
    json_put_string(out, "service", grounds->service);
    put_address(out, "client", &flow->client);
    put_address(out, "frontend", &flow->frontend);
    put_address(out, "endpoint", &flow->backend);
    json_put_string(out, "reason", grounds->reason);
    if (dry_run)
        json_put_bool(out, "dryRun", true);
    record_close(out);
    scratch_release(mark);
}

void report_counts(const struct closer *closer, int64_t now_ms, bool is_last)
{
    static char *last_line;
    static int64_t next_line_ms;
    const size_t clients = closer->failing[SIDE_CLIENT], servers = closer->failing[SIDE_SERVER];
    struct buf line = { 0 };

    if ((now_ms < next_line_ms && !is_last) || (!last_line && closer->closed + clients == 0))
        return;
    buf_printf(&line, "connections closed since the start: %" PRIu64, closer->closed);
    if (servers > 0)
        buf_printf(&line, "; of those, not yet reset at the server: %zu", servers);
    if (clients > 0)
        buf_printf(&line, "; left open since the client cannot be reset: %zu", clients);
    if (text_replace(&last_line, line.p)) {
        diag_warn("%s", line.p);
        next_line_ms = now_ms + COUNTS_EVERY_MS;
    }
    buf_free(&line);
}

void report_metrics(struct buf *out, const struct closer *closer, bool is_covered)
{
    metric_counter(out, "connections_closed_total", closer->closed,
                   "Connections whose client has been reset.");
    metric_gauge(out, "connections_left_open", (double)closer->failing[SIDE_CLIENT],
                 "Connections that should be closed, but whose client could not be reset.");
    metric_gauge(out, "connections_left_on_servers", (double)closer->failing[SIDE_SERVER],
                 "Closed connections whose server has not answered yet.");
    metric_gauge(out, "node_covered", is_covered, "1 if connections can be closed on this node.");
}
