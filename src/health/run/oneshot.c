#include "health/run/oneshot.h"

#include "base/clock.h"
#include "health/decide/acceptance.h"
#include "health/emit/unverified.h"
#include "health/run/prober.h"
#include "health/service/authority.h"
#include "stage/loop.h"
#include "stage/stage.h"

static const char *given[16];

#define SETTING(n, name, value, help)                                                              \
    {                                                                                              \
        name, value, help, .text = &given[n]                                                       \
    }

const struct opt oneshot_options[COUNT_OF(given) + 1] = {
    SETTING(0, "check", "TYPE", "the type of check, as in the annotation; tcp by default"),
    SETTING(1, "check-port", "PORT", "probe this port, whatever theirs"),
    SETTING(2, "check-path", "PATH", "the path to ask for"),
    SETTING(3, "check-host", "HOST", "the Host header, and the name for TLS"),
    SETTING(4, "check-status", "RANGE,...", "the statuses that pass"),
    SETTING(5, "check-body", "TEXT", "what the body must contain"),
    SETTING(6, "check-service", "NAME", "the gRPC service to ask about"),
    SETTING(7, "check-tls", "MODE", "verify, insecure or off"),
    SETTING(8, "timeout", "DURATION", "for each probe"),
    SETTING(9, "max-lag", "LAG", "how far behind: blocks for a node, a duration for a replica"),
    SETTING(10, "lag-from", "HEIGHT", "median or highest"),
    SETTING(11, "check-name", "NAME", "the name that a dns check asks for"),
    SETTING(12, "role", "ROLE", "primary or replica: what the server must be"),
    SETTING(13, "profile", "NAME", "one of the profiles in --profiles"),
    SETTING(14, "sentinel-master", "NAME", "a majority of the Sentinels must give it this name"),
    SETTING(15, "sentinels", "TARGET,...", "the Sentinels; by default the targets, on port 26379"),
};

static struct monitor *monitor;
static struct buf records; /* the monitor's output, which is discarded */

static void discard(void)
{
    buf_cut(&records, 0);
}

static void put_targets(struct buf *want, const char *key, struct operands operands,
                        bool need_ports)
{
    struct buf text = { 0 };
    struct target_list list;

    for (size_t i = 0; i < operands.count; i++)
        buf_printf(&text, "%s\n", operands.items[i]);
    list = targets_parse(buf_to_scratch(&text));
    if (list.bad_count > 0)
        diag_die(EXIT_CONFIG, "\"%s\" is no target: %s", list.bad[0].text, list.bad[0].why);
    if (list.count == 0 || list.overflows)
        diag_die(EXIT_CONFIG, "give from 1 to %d targets", MAX_TARGETS);
    json_open(want, key, '[');
    for (size_t i = 0; i < list.count; i++) {
        const char *target = target_format(&list.items[i]);

        if (list.items[i].service)
            diag_die(EXIT_CONFIG, "%s needs a cluster: only a Service can list it", target);
        if (need_ports && !list.items[i].port && !name_is_srv(list.items[i].name))
            diag_die(EXIT_CONFIG, "%s has no port: write HOST:PORT, or give --check-port", target);
        json_add_string(want, target);
    }
    json_close(want, ']');
}

/* Makes up the CHECK record that a Service with these annotations would get. */
static void ask_for(struct operands targets)
{
    cJSON *settings = cJSON_CreateObject();
    struct buf want = { 0 };
    struct record record;
    struct check check;
    struct error err;
    char *sentinels;

    for (size_t i = 0; i < COUNT_OF(given); i++)
        json_set(settings, oneshot_options[i].name, given[i] ? cJSON_CreateString(given[i]) : NULL);
    if (!check_read(settings, &check, &err))
        diag_die(EXIT_CONFIG, "--%s", err.text);
    if (check_unused_setting(&check, settings))
        diag_warn("--%s", check_unused_setting(&check, settings));
    sentinels = cJSON_GetStringValue(json_get(settings, "sentinels"));
    if (sentinels && !check.sentinel_master)
        diag_die(EXIT_CONFIG, "--sentinels needs --sentinel-master");
    if (check.port_name)
        diag_die(EXIT_CONFIG, "--check-port: only a Service gives names to ports");
    json_set(settings, "interval", cJSON_CreateString("24h")); /* so each is probed once */
    json_set(settings, "fall", cJSON_CreateString("1"));
    json_set(settings, "all-down", cJSON_CreateString("empty"));
    record_open(&want, RECORD_CHECK);
    buf_add(&want, ",\"action\":\"want\",\"namespace\":\"" NO_NAMESPACE "\",\"service\":\"-\"");
    json_put_tree(&want, "settings", settings);
    put_targets(&want, "targets", targets, !check.port);
    if (sentinels)
        put_targets(&want, "sentinels", (struct operands){ .items = &sentinels, .count = 1 },
                    false);
    json_close(&want, '}');
    check_free(&check);
    if (!record_parse(span_of(buf_to_scratch(&want)), &record, &err) ||
        !monitor_read(monitor, &record, &err))
        diag_die(EXIT_CONFIG, "%s", err.text);
}

static void put_row(int width, const char *const cells[5])
{
    buf_printf(stage_out(), "%-*s  %-9s  %-18s  %8s  %s\n", width, cells[0], cells[1], cells[2],
               cells[3], cells[4]);
}

/* A claimant's row has the value by which a Service's owner can accept that claim. */
static bool put_backend(int width, const struct monitored_service *service,
                        const struct backend *backend)
{
    const struct memory memory = remembered_present(&service->remembered);
    const struct ballot ballot = authority_count(service);
    const struct verdict_context context = { &service->spec->targets.check, &memory, &ballot };
    const struct observed_backend observed = group_observed_backend(&service->targets, backend);
    const struct backend_verdict verdict = verdict_of(backend);
    const char *detail = verdict_detail(backend, &context), *name = backend->listings->name;

    if (context.check->role == ROLE_PRIMARY && observation_passes(&backend->seen))
        detail =
            scratch_printf("%s; accept-primary=%s", detail, acceptance_for(&observed, &memory));
    put_row(width,
            (const char *const[]){
                backend_title(backend),
                verdict.state == VERDICT_REFUSED                   ? "refused"
                : verdict.healthy                                  ? "healthy"
                : observation_trouble(&backend->seen) != REASON_OK ? "unknown"
                                                                   : "unhealthy",
                reason_name(verdict.reason),
                backend->request.id ? scratch_printf("%.1fms", backend->seen.cause.latency_us / 1e3)
                                    : "-",
                name ? scratch_printf("%s: %s", name, detail) : detail });
    return verdict.healthy;
}

static int wider(int width, const char *text)
{
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static bool put_table(const struct monitored_service *service)
{
    const struct backend *backend;
    const struct host *host;
    int width = wider(0, "ADDRESS");
    const char *unverified = unverified_warning(&service->targets, service->sentinels);
    bool all_healthy = true;

    if (unverified)
        diag_warn("%s", unverified);
    for (backend = service->targets.backends.table; backend; backend = backend->hh.next)
        width = wider(width, backend_title(backend));
    for (host = service->targets.names.hosts; host; host = host->hh.next)
        width = host->answer.count || host->records ? width : wider(width, host->name);
    put_row(width, (const char *const[]){ "ADDRESS", "VERDICT", "REASON", "LATENCY", "DETAIL" });
    for (backend = service->targets.backends.table; backend; backend = backend->hh.next)
        all_healthy &= put_backend(width, service, backend);
    for (host = service->targets.names.hosts; host; host = host->hh.next) {
        if (host->answer.count > 0 || host->records)
            continue;
        put_row(width, (const char *const[]){ host->name, "unhealthy", "unresolved", "-",
                                              host->error ? host->error : "no usable address" });
        all_healthy = false;
    }
    return all_healthy;
}

static void turn(void)
{
    monitor->context.now_ms = clock_now_ms();
    monitor_flush(monitor);
    if (monitor->held_count == 0)
        stage_end(
            &(struct ending){ .status = put_table(monitor->services) ? EXIT_DONE : EXIT_DIFFERS });
    prober_send();
}

void oneshot_run(struct monitor *core, struct operands targets)
{
    monitor = core;
    monitor->context.emitter = (struct emitter){ .out = &records, .spill = discard };
    ask_for(targets);
    loop_run(&(struct loop_handlers){ .turn = turn });
}
