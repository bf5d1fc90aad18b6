#include "check/result.h"

#include <inttypes.h>

#include "base/mem.h"

const char *role_name(enum role role)
{
    return role == ROLE_NONE ? NULL : role == ROLE_PRIMARY ? "primary" : "replica";
}

enum role role_named(const char *name)
{
    return text_equal(name, "primary")   ? ROLE_PRIMARY
           : text_equal(name, "replica") ? ROLE_REPLICA
                                         : ROLE_NONE;
}

void self_report_put(struct buf *out, const struct self_report *report)
{
    json_put_string(out, "role", role_name(report->role));
    if (report->instance)
        json_put_string(out, "instance", scratch_printf("%" PRIx64, report->instance));
    lineage_put(out, &report->lineage);
    json_put_tristate(out, "replicating", report->replicating);
    json_put_string(out, "source", report->source);
    if (report->offset)
        json_put_string(out, "offset", scratch_printf("%" PRIu64, report->offset));
    if (report->has_lag)
        json_put_int(out, "lagMs", report->lag_ms);
    json_put_string(out, "member", report->member);
}

struct self_report self_report_read(const cJSON *object)
{
    return (struct self_report){ .role = role_named(json_string(object, "role")),
                                 .instance = strtoull(json_text(object, "instance"), NULL, 16),
                                 .lineage = lineage_read(object),
                                 .replicating = json_tristate(object, "replicating"),
                                 .source = json_filled(object, "source"),
                                 .offset = strtoull(json_text(object, "offset"), NULL, 10),
                                 .lag_ms = (uint32_t)json_int(object, "lagMs", 0),
                                 .has_lag = json_get(object, "lagMs") != NULL,
                                 .member = json_filled(object, "member") };
}

struct result_summary result_summarize(const struct result *result)
{
    return (struct result_summary){ .reason = result->reason,
                                    .has_height = result->has_height,
                                    .lacks_grant = result->lacks_grant,
                                    .port = result->port,
                                    .latency_us = result->latency_us,
                                    .status = result->status,
                                    .role = result->server.role,
                                    .timeline = result->server.lineage.timeline,
                                    .height = result->height,
                                    .reference = result->reference,
                                    .note = result->note };
}

const char *result_describe(const struct result_summary *result, int64_t max_lag)
{
    struct buf text = { 0 };

    if (result->reason == REASON_LAG && result->has_height)
        return scratch_printf("height %" PRId64 ", reference %" PRId64 ", limit %" PRId64,
                              result->height, result->reference, max_lag);
    if (result->reason == REASON_OK && result->has_height)
        buf_printf(&text, "height %" PRId64, result->height);
    else if (result->status && (result->reason == REASON_OK || result->reason == REASON_STATUS))
        buf_printf(&text, "HTTP status %d", result->status);
    else if (result->status && result->reason == REASON_NOT_SERVING)
        buf_printf(&text, "gRPC status %d", result->status);
    else if (result->reason == REASON_OK && result->role != ROLE_NONE)
        buf_add(&text,
                reason_sentence(result->role == ROLE_PRIMARY ? REASON_PRIMARY : REASON_REPLICA));
    else
        buf_add(&text, reason_sentence(result->reason));
    if (result->port)
        buf_printf(&text, " on port %u", result->port);
    if (result->timeline)
        buf_printf(&text, ", on timeline %" PRIu32, result->timeline);
    if (result->note)
        buf_printf(&text, ": %s", result->note);
    return buf_to_scratch(&text);
}
