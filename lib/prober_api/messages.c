#include "prober_api/messages.h"

#include "base/mem.h"
#include "check/target.h"
#include "k8s/endpoint.h"

enum { MAX_NOTE_BYTES = 200 };

struct prober_settings prober_settings;

const struct opt prober_options[] = {
    { "dns-server", "ADDRESS[:PORT],...", "ask these, not those in /etc/resolv.conf",
      .text = &prober_settings.dns_servers },
    { "max-probes", "N", "probes in flight at once", "4096", .number = &prober_settings.max_probes,
      .min = 1, .max = 1000000 },
    { "probe-ca-file", "FILE", "probes trust these authorities, not the system's",
      .text = &prober_settings.ca_file },
    { "profiles", "DIR", "passwords and the like for probes, in a file NAME.yaml for each",
      .text = &prober_settings.profiles },
    { "require-confinement", NULL, "fail if the kernel cannot confine the prober fully",
      .flag = &prober_settings.require_confinement },
    { 0 }
};

static void open_message(struct buf *out, const char *type, int64_t id)
{
    json_open(out, NULL, '{');
    json_put_string(out, "type", type);
    json_put_int(out, "id", id);
}

static void open_request(struct buf *out, const char *type, const struct request_head *head)
{
    open_message(out, type, head->id);
    json_put_string(out, "tenant", head->tenant);
    json_put_string(out, "group", head->group);
}

static void put_if_set(struct buf *out, const char *key, int64_t number)
{
    if (number != 0)
        json_put_int(out, key, number);
}

static void put_if_true(struct buf *out, const char *key, bool flag)
{
    if (flag)
        json_put_bool(out, key, true);
}

void probe_request_put(struct buf *out, const struct probe_request *request)
{
    open_request(out, "PROBE", &request->head);
    json_put_string(out, "address", ip_format(&request->addr).text);
    json_put_int(out, "port", request->port);
    json_put_string(out, "name", request->name);
    if (request->open_port_count > 0) {
        json_open(out, "openPorts", '[');
        for (size_t i = 0; i < request->open_port_count; i++)
            buf_printf(out, "%s%u", i > 0 ? "," : "", request->open_ports[i]);
        json_close(out, ']');
    }
    json_put_string(out, "check", request->check);
    json_put_raw(out, "settings", request->settings);
    json_put_int(out, "intervalMs", request->interval_ms);
    json_put_int(out, "timeoutMs", request->timeout_ms);
    put_if_true(out, "lenient", request->lenient);
    buf_add(out, "}\n");
}

void resolve_request_put(struct buf *out, const struct resolve_request *request)
{
    open_request(out, "RESOLVE", &request->head);
    json_put_string(out, "name", request->name);
    families_put(out, "families", request->families);
    put_if_true(out, "srv", request->srv);
    buf_add(out, "}\n");
}

void stop_request_put(struct buf *out, int64_t id)
{
    open_message(out, "STOP", id);
    buf_add(out, "}\n");
}

void hurry_request_put(struct buf *out, int64_t id, int64_t interval_ms)
{
    open_message(out, "HURRY", id);
    json_put_int(out, "intervalMs", interval_ms);
    buf_add(out, "}\n");
}

void probe_report_put(struct buf *out, int64_t id, const struct probe_report *report)
{
    const struct result *result = &report->result;

    open_message(out, "RESULT", id);
    json_put_bool(out, "passed", result->passed);
    if (result->reason != REASON_OK)
        json_put_string(out, "reason", reason_name(result->reason));
    put_if_set(out, "port", result->port);
    put_if_set(out, "latencyUs", result->latency_us);
    put_if_set(out, "status", result->status);
    if (result->has_height)
        json_put_raw(out, "height", span_of(scratch_printf("\"%lld\"", (long long)result->height)));
    self_report_put(out, &result->server);
    json_put_string(out, "master", result->master);
    json_put_string(out, "note", result->note);
    if (result->needs_consent)
        json_put_bool(out, "needsConsent", true);
    put_if_true(out, "lacksGrant", result->lacks_grant);
    put_if_true(out, "throttled", report->throttled);
    put_if_set(out, "dueMs", report->due_ms);
    put_if_set(out, "nextMs", report->next_ms);
    buf_add(out, "}\n");
}

void srv_records_put(struct buf *out, const struct srv_record *records, size_t count)
{
    if (count == 0)
        return;
    json_open(out, "records", '[');
    for (size_t i = 0; i < count; i++) {
        json_open(out, NULL, '{');
        json_put_string(out, "name", records[i].name);
        json_put_int(out, "port", records[i].port);
        json_put_int(out, "priority", records[i].priority);
        json_close(out, '}');
    }
    json_close(out, ']');
}

void lookup_report_put(struct buf *out, int64_t id, const struct lookup_report *report)
{
    open_message(out, "ANSWER", id);
    answer_put(out, "addresses", &report->answer);
    srv_records_put(out, report->records, report->record_count);
    put_if_true(out, "more", report->answer.overflows);
    put_if_true(out, "throttled", report->throttled);
    json_put_string(out, "error", report->error);
    if (report->failed)
        families_put(out, "failed", report->failed);
    buf_add(out, "}\n");
}

static bool read_head(const cJSON *message, struct request_head *head, struct error *err)
{
    *head = (struct request_head){ json_int(message, "id", 0), json_text(message, "tenant"),
                                   json_text(message, "group") };
    return head->id > 0 || error_set(err, "it has no \"id\" above 0");
}

static uint16_t port_of(const cJSON *number)
{
    return cJSON_IsNumber(number) && number->valueint > 0 && number->valueint <= UINT16_MAX
               ? (uint16_t)number->valueint
               : 0;
}

/* A name goes into DNS queries and HTTP headers, so it must be nothing but a name. */
static bool read_name(const cJSON *message, const char **name, struct error *err)
{
    struct target target = { 0 };
    const char *given = json_string(message, "name"),
               *why = given ? target_parse(given, &target) : NULL;

    *name = target.name;
    return !why || error_set(err, "\"name\": %s", why);
}

bool probe_request_read(const cJSON *message, struct probe_request *request, struct error *err)
{
    const cJSON *open = json_array(message, "openPorts"), *port;
    uint16_t *ports = scratch_array((size_t)cJSON_GetArraySize(open), sizeof *ports);
    struct buf settings = { 0 };

    json_add_tree(&settings, json_object(message, "settings"));
    *request = (struct probe_request){ .port = port_of(json_get(message, "port")),
                                       .open_ports = ports,
                                       .check = json_text(message, "check"),
                                       .settings = span_of(buf_to_scratch(&settings)),
                                       .interval_ms = json_int(message, "intervalMs", 2000),
                                       .timeout_ms = json_int(message, "timeoutMs", 1000),
                                       .lenient = json_tristate(message, "lenient") == TRI_TRUE };
    cJSON_ArrayForEach(port, open)
        if (port_of(port))
            ports[request->open_port_count++] = port_of(port);
    return read_head(message, &request->head, err) && read_name(message, &request->name, err) &&
           (ip_parse(json_text(message, "address"), &request->addr) ||
            error_set(err, "\"address\" is no IP address"));
}

bool resolve_request_read(const cJSON *message, struct resolve_request *request, struct error *err)
{
    const unsigned families = families_read(json_array(message, "families"));

    request->families = families ? families : ALL_FAMILIES;
    request->srv = json_tristate(message, "srv") == TRI_TRUE;
    return read_head(message, &request->head, err) && read_name(message, &request->name, err) &&
           (request->name || error_set(err, "\"name\" is no host name"));
}

static const char *short_text(const cJSON *message, const char *key)
{
    const char *text = json_filled(message, key);

    return text ? scratch_copy(text, strnlen(text, MAX_NOTE_BYTES)) : NULL;
}

bool probe_report_read(const cJSON *message, struct probe_report *report)
{
    const enum tristate passed = json_tristate(message, "passed");
    const char *word = json_string(message, "reason"), *height = json_string(message, "height");
    enum reason reason = word ? reason_named(word) : REASON_COUNT;

    if (!reason_ends_a_probe(reason) || (reason == REASON_OK && passed != TRI_TRUE))
        reason = passed == TRI_TRUE ? REASON_OK : REASON_FAILED;
    *report = (struct probe_report){
        .result = { .reason = reason,
                    .passed = passed == TRI_TRUE,
                    .has_height = passed == TRI_TRUE && json_get(message, "height"),
                    .needs_consent = json_tristate(message, "needsConsent") == TRI_TRUE,
                    .lacks_grant = json_tristate(message, "lacksGrant") == TRI_TRUE,
                    .port = port_of(json_get(message, "port")),
                    .latency_us = (uint32_t)json_int(message, "latencyUs", 0),
                    .status = (int32_t)json_int(message, "status", 0),
                    .height = height ? strtoll(height, NULL, 10) : json_int(message, "height", 0),
                    .server = self_report_read(message),
                    .master = json_filled(message, "master"),
                    .note = short_text(message, "note") },
        .throttled = json_tristate(message, "throttled") == TRI_TRUE,
        .due_ms = json_int(message, "dueMs", 0),
        .next_ms = json_int(message, "nextMs", 0),
    };
    return passed != TRI_UNSET;
}

const struct srv_record *srv_records_read(const cJSON *array, size_t *count)
{
    struct srv_record *records = scratch_array((size_t)cJSON_GetArraySize(array), sizeof *records);
    const cJSON *item;
    struct error err;

    *count = 0;
    cJSON_ArrayForEach(item, array) {
        struct srv_record record = { .port = port_of(json_get(item, "port")),
                                     .priority = (uint16_t)json_int(item, "priority", 0) };

        if (read_name(item, &record.name, &err) && record.name && record.port)
            records[(*count)++] = record;
    }
    return records;
}

bool lookup_report_read(const cJSON *message, struct lookup_report *report)
{
    const char *error = short_text(message, "error");
    const unsigned failed = families_read(json_array(message, "failed"));

    *report = (struct lookup_report){ answer_read(json_array(message, "addresses")),
                                      !error   ? 0
                                      : failed ? failed
                                               : ALL_FAMILIES,
                                      error };
    report->answer.overflows |= json_tristate(message, "more") == TRI_TRUE;
    report->records = srv_records_read(json_array(message, "records"), &report->record_count);
    report->throttled = json_tristate(message, "throttled") == TRI_TRUE;
    return error || json_array(message, "addresses") || json_array(message, "records");
}
