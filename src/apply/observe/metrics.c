#include "apply/observe/metrics.h"

#include "apply/observe/service_metrics.h"
#include "apply/report/log.h"
#include "base/clock.h"
#include "base/version.h"
#include "stage/exposition.h"

static const int64_t bounds_ms[] = { 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 15000, 60000 };

static uint64_t writes[ACTION_COUNT][OUTCOME_COUNT];
static uint64_t latencies[COUNT_OF(bounds_ms) + 1];
static int64_t latency_sum_ms, max_target_series;

const struct opt metrics_options[] = { { "max-target-series", "N",
                                         "give at most this many targets a metric of their own",
                                         "10000", .number = &max_target_series, .max = 1000000 },
                                       { 0 } };

static void count_latency(int64_t elapsed_ms)
{
    size_t i = 0;

    while (i < COUNT_OF(bounds_ms) && elapsed_ms > bounds_ms[i])
        i++;
    latencies[i]++;
    latency_sum_ms += elapsed_ms;
}

static void count_write(const struct write_report *report)
{
    writes[report->action][report->outcome]++;
    if (report->caused_ms && report->item->task->lane == LANE_MAIN)
        count_latency(clock_now_ms() - report->caused_ms);
}

const struct observer metrics_observer = { .on_result = count_write };

static void put_stream(struct buf *out, const struct stats *stats, int64_t now_ms)
{
    const struct liveness *liveness = stats->liveness;
    const struct replica_sight *sight = &stats->queue->store->sight;
    struct metric metric;

    metric_gauge(out, "api_silence_seconds",
                 liveness->beats ? (double)(now_ms - liveness->contact_ms) / 1000 : 0,
                 "Time since the API server was last known to have been heard.");
    metric_gauge(out, "pipeline_silence_seconds",
                 (double)liveness_silence_ms(liveness, now_ms) / 1000,
                 "Time since a record last came through every stage.");
    metric =
        metric_begin(out, "watch_events_total", "counter", "Objects listed, and watch events.");
    for (enum record_type type = RECORD_ADDED; type <= RECORD_DELETED; type++)
        metric_sample(metric, metric_label("type", span_of(record_type_name(type))),
                      (double)liveness->records[type] + (double)liveness->omitted[type]);
    metric_counter(out, "relists_total", liveness->relists, "Listings begun after the first sync.");
    metric_counter(out, "watch_gaps_total", sight->view.losses,
                   "Times that contact about a resource was lost.");
    metric_gauge(out, "blind", sight->blind_since_ms != 0,
                 "1 while a watch is lost, so that the view of the cluster may be stale.");
    metric = metric_begin(out, "probes_total", "counter", "Probes, by outcome.");
    for (size_t i = 0; i < liveness->outcomes; i++)
        metric_sample(metric, metric_label("outcome", span_of(liveness->probes[i].outcome)),
                      (double)liveness->probes[i].total);
}

static void put_queue(struct buf *out, const size_t counts[TASK_STATES])
{
    const struct metric metric =
        metric_begin(out, "queue_depth", "gauge", "Objects that are not yet as wanted.");

    metric_sample(metric, "state=\"ready\"", (double)counts[TASK_READY]);
    metric_sample(metric, "state=\"waiting\"",
                  (double)(counts[TASK_WAITING] + counts[TASK_BLOCKED] + counts[TASK_HELD] +
                           counts[TASK_SUPERSEDED]));
    metric_sample(metric, "state=\"sent\"", (double)counts[TASK_SENT]);
    metric_sample(metric, "state=\"retrying\"", (double)counts[TASK_BACKING_OFF]);
    metric_sample(metric, "state=\"standby\"", (double)counts[TASK_STANDBY]);
}

/* Every series is there from the start, or a rate would miss its first failure. */
static void put_writes(struct buf *out)
{
    const struct metric metric =
        metric_begin(out, "writes_total", "counter", "Writes, and reads that failed, by outcome.");

    for (enum action action = ACTION_READ; action < ACTION_COUNT; action++)
        for (enum write_outcome outcome = OUTCOME_OK; outcome < OUTCOME_COUNT; outcome++)
            metric_sample(metric,
                          scratch_printf("action=\"%s\",outcome=\"%s\"", action_name(action),
                                         outcome_name(outcome)),
                          (double)writes[action][outcome]);
}

static void put_latency(struct buf *out)
{
    const struct metric bucket = { out, "change_to_write_seconds_bucket" };
    uint64_t total = 0;

    metric_begin(out, "change_to_write_seconds", "histogram",
                 "From the watch event or probe that caused a change to its confirmed write.");
    for (size_t i = 0; i < COUNT_OF(latencies); i++) {
        total += latencies[i];
        metric_sample(bucket,
                      i < COUNT_OF(bounds_ms)
                          ? scratch_printf("le=\"%g\"", (double)bounds_ms[i] / 1000)
                          : "le=\"+Inf\"",
                      (double)total);
    }
    metric_sample((struct metric){ out, "change_to_write_seconds_sum" }, NULL,
                  (double)latency_sum_ms / 1000);
    metric_sample((struct metric){ out, "change_to_write_seconds_count" }, NULL, (double)total);
}

static void put_answers(struct buf *out, const struct verdicts *verdicts)
{
    size_t answers = 0, unreached = 0;

    for (const struct service_verdicts *s = verdicts->services; s; s = s->hh.next) {
        answers += verdicts_answer_count(s);
        unreached += verdicts_answer_count(s) == 0 && s->counts[TALLY_UNANSWERED] > 0;
    }
    metric_gauge(out, "answering_targets", (double)answers,
                 "Targets whose newest probe by this replica got a usable answer.");
    metric_gauge(out, "unreached_services", (double)unreached,
                 "Checked Services of which no target answers this replica.");
}

void metrics_put(struct buf *out, const struct metrics_sources *from, int64_t now_ms)
{
    metric_sample(metric_begin(out, "build_info", "gauge", "Always 1; the label is the version."),
                  metric_label("version", span_of(ENDPIPE_VERSION)), 1);
    metric_gauge(out, "leader", from->leads && !from->dry_run, "1 while this replica may write.");
    metric_gauge(out, "dry_run", from->dry_run, "1 if this replica never writes.");
    metric_gauge(out, "synced", from->stats->queue->store->stream.synced,
                 "1 once the first listing is complete.");
    put_stream(out, from->stats, now_ms);
    put_queue(out, from->stats->queue->counts);
    put_writes(out);
    put_latency(out);
    metric_gauge(out, "ready_endpoints", (double)from->stats->mass_removal.ready,
                 "Endpoints that are wanted ready, in all Services.");
    metric_counter(
        out, "mass_removals_total", from->stats->mass_removal.warnings,
        "Times that a large share of all endpoints went, or failed their checks, at once.");
    metric_gauge(
        out, "shadow_differences", (double)from->differences,
        "Services and other objects on which a shadow lastingly disagrees with the cluster.");
    metric_counter(out, "events_dropped_total", from->dropped_events,
                   "Kubernetes Events that were over a limit, or could not be written.");
    metric_counter(out, "log_lines_dropped_total", log_dropped_total(),
                   "Log lines that were over a limit.");
    put_answers(out, from->stats->verdicts);
    service_metrics_put(out, from->stats->verdicts, (size_t)max_target_series);
}
