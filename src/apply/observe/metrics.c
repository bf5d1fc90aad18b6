#include "apply/observe/metrics.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "base/version.h"

static const int64_t bounds_ms[] = { 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 15000, 60000 };

static uint64_t writes[ACTION_COUNT][OUTCOME_COUNT];
static uint64_t latencies[COUNT_OF(bounds_ms) + 1];
static int64_t latency_sum_ms;

static void count_latency(int64_t elapsed_ms)
{
    size_t i = 0;

    while (i < COUNT_OF(bounds_ms) && elapsed_ms > bounds_ms[i])
        i++;
    latencies[i]++;
    latency_sum_ms += elapsed_ms;
}

static void count_write(const struct report *report)
{
    writes[report->action][report->outcome]++;
    if (report->caused_ms)
        count_latency(clock_now_ms() - report->caused_ms);
}

const struct observer metrics_observer = { .on_result = count_write };

/* name="value", in scratch. A malformed byte would make Prometheus refuse the whole page. */
static const char *label(const char *name, struct span value)
{
    const char *end = value.p + value.len;
    struct buf text = { 0 };

    buf_printf(&text, "%s=\"", name);
    for (const char *p = value.p; p < end;) {
        const size_t len = utf8_printable(p, end);

        if (*p == '"' || *p == '\\')
            buf_add_char(&text, '\\');
        if (len > 0)
            buf_append(&text, p, len);
        else
            buf_printf(&text, "%%%02X", (unsigned char)*p);
        p += len > 0 ? len : 1;
    }
    buf_add_char(&text, '"');
    return buf_to_scratch(&text);
}

/* The metric whose samples are being written. */
struct metric {
    struct buf *out;
    const char *name;
};

static struct metric begin(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP endpipe_%s %s\n# TYPE endpipe_%s %s\n", name, help, name, type);
    return (struct metric){ out, name };
}

static void sample(struct metric metric, const char *labels, double value)
{
    buf_printf(metric.out, "endpipe_%s", metric.name);
    if (labels)
        buf_printf(metric.out, "{%s}", labels);
    buf_printf(metric.out, " %.15g\n", value);
}

static void gauge(struct buf *out, const char *name, double value, const char *help)
{
    sample(begin(out, name, "gauge", help), NULL, value);
}

static void counter(struct buf *out, const char *name, uint64_t value, const char *help)
{
    sample(begin(out, name, "counter", help), NULL, (double)value);
}

static void put_stream(struct buf *out, const struct liveness *liveness, int64_t now_ms)
{
    struct metric metric;

    gauge(out, "api_silence_seconds",
          liveness->beats ? (double)(now_ms - liveness->contact_ms) / 1000 : 0,
          "Time since the API server was last known to have been heard.");
    gauge(out, "pipeline_silence_seconds", (double)liveness_silence_ms(liveness, now_ms) / 1000,
          "Time since a record last came through every stage.");
    metric = begin(out, "watch_events_total", "counter", "Objects listed, and watch events.");
    for (enum record_type type = RECORD_ADDED; type <= RECORD_DELETED; type++)
        sample(metric, label("type", span_of(record_type_name(type))),
               (double)liveness->records[type]);
    counter(out, "relists_total", liveness->relists, "Listings begun after the first sync.");
    counter(out, "watch_gaps_total", liveness->records[RECORD_GAP],
            "Times that contact about a resource was lost.");
    metric = begin(out, "probes_total", "counter", "Probes, by outcome.");
    for (size_t i = 0; i < liveness->outcomes; i++)
        sample(metric, label("outcome", span_of(liveness->probes[i].outcome)),
               (double)liveness->probes[i].total);
}

static void put_queue(struct buf *out, const size_t counts[TASK_STATES])
{
    const struct metric metric =
        begin(out, "queue_depth", "gauge", "Objects that are not yet as wanted.");

    sample(metric, "state=\"ready\"", (double)counts[TASK_READY]);
    sample(metric, "state=\"waiting\"", (double)(counts[TASK_WAITING] + counts[TASK_BLOCKED]));
    sample(metric, "state=\"sent\"", (double)counts[TASK_SENT]);
    sample(metric, "state=\"retrying\"", (double)counts[TASK_BACKING_OFF]);
    sample(metric, "state=\"standby\"", (double)counts[TASK_STANDBY]);
}

/* Every series is there from the start, or a rate would miss its first failure. */
static void put_writes(struct buf *out)
{
    const struct metric metric =
        begin(out, "writes_total", "counter", "Writes, and reads that failed, by outcome.");

    for (enum action action = ACTION_READ; action < ACTION_COUNT; action++)
        for (enum outcome outcome = OUTCOME_OK; outcome < OUTCOME_COUNT; outcome++)
            sample(metric,
                   scratch_printf("action=\"%s\",outcome=\"%s\"", action_name(action),
                                  outcome_name(outcome)),
                   (double)writes[action][outcome]);
}

static void put_latency(struct buf *out)
{
    const struct metric bucket = { out, "change_to_write_seconds_bucket" };
    uint64_t total = 0;

    begin(out, "change_to_write_seconds", "histogram",
          "From the watch event or probe that caused a change to its confirmed write.");
    for (size_t i = 0; i < COUNT_OF(latencies); i++) {
        total += latencies[i];
        sample(bucket,
               i < COUNT_OF(bounds_ms) ? scratch_printf("le=\"%g\"", (double)bounds_ms[i] / 1000)
                                       : "le=\"+Inf\"",
               (double)total);
    }
    sample((struct metric){ out, "change_to_write_seconds_sum" }, NULL,
           (double)latency_sum_ms / 1000);
    sample((struct metric){ out, "change_to_write_seconds_count" }, NULL, (double)total);
}

/* The labels are not "namespace" and "service": Kubernetes' service discovery gives those to the
 * scraped pod. */
static void put_services(struct metric metric, const struct verdicts *verdicts, enum tally tally)
{
    for (const struct checked_service *s = verdicts->services; s; s = s->hh.next) {
        const struct scratch_mark mark = scratch_mark();
        const size_t len = strcspn(s->key, "/");

        sample(metric,
               scratch_printf("%s,%s", label("service_namespace", (struct span){ s->key, len }),
                              label("service_name", span_of(s->key + len + 1))),
               (double)s->counts[tally]);
        scratch_release(mark);
    }
}

void metrics_put(struct buf *out, const struct metrics_sources *from, int64_t now_ms)
{
    sample(begin(out, "build_info", "gauge", "Always 1; the label is the version."),
           label("version", span_of(ENDPIPE_VERSION)), 1);
    gauge(out, "leader", from->leads && !from->dry_run, "1 while this replica may write.");
    gauge(out, "dry_run", from->dry_run, "1 if this replica never writes.");
    gauge(out, "synced", from->stats->queue->store->stream.synced,
          "1 once the first listing is complete.");
    put_stream(out, &from->stats->liveness, now_ms);
    put_queue(out, from->stats->queue->counts);
    put_writes(out);
    put_latency(out);
    gauge(out, "ready_endpoints", (double)from->stats->mass_removal.ready,
          "Endpoints that are wanted ready, in all Services.");
    counter(out, "mass_removals_total", from->stats->mass_removal.warnings,
            "Times that a large share of all endpoints went, or failed their checks, at once.");
    gauge(out, "shadow_differences", (double)from->differences,
          "Services and other objects on which a shadow lastingly disagrees with the cluster.");
    put_services(begin(out, "service_endpoints", "gauge", "Endpoints of a checked Service."),
                 &from->stats->verdicts, TALLY_LISTED);
    put_services(begin(out, "service_ready_endpoints", "gauge", "Those of them that are ready."),
                 &from->stats->verdicts, TALLY_READY);
    put_services(begin(out, "service_healthy_endpoints", "gauge", "Those that pass their check."),
                 &from->stats->verdicts, TALLY_HEALTHY);
}
