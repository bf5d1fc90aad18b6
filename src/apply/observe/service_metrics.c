#include "apply/observe/service_metrics.h"

#include <inttypes.h>

#include "stage/exposition.h"

struct service_row {
    const struct service_verdicts *service;
    struct span namespace;
    const char *labels;
    size_t series; /* how many of its targets get a series */
};

/* The labels are not "namespace" and "service": Kubernetes' service discovery gives those to the
 * scraped pod. */
static struct service_row row_of(const struct service_verdicts *service)
{
    const struct span namespace = { service->key, strcspn(service->key, "/") };

    return (struct service_row){
        .service = service,
        .namespace = namespace,
        .labels =
            scratch_printf("%s,%s", metric_label("service_namespace", namespace),
                           metric_label("service_name", span_of(service->key + namespace.len + 1))),
    };
}

static int by_key(const void *left, const void *right)
{
    const struct service_row *a = left, *b = right;

    return strcmp(a->service->key, b->service->key);
}

static size_t judged_count(const struct service_verdicts *service)
{
    return service->counts[TALLY_HEALTHY] + service->counts[TALLY_UNHEALTHY];
}

static size_t sum_up_to(const size_t *needs, size_t count, size_t level)
{
    size_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += needs[i] < level ? needs[i] : level;
    return sum;
}

/* Max-min fairness: cuts the largest needs down to one level, so that they add up to the total. */
static void share_out(size_t *needs, size_t count, size_t total)
{
    size_t level = 0, spare;

    for (size_t too_high = total + 1; too_high - level > 1;) {
        const size_t middle = level + (too_high - level) / 2;

        if (sum_up_to(needs, count, middle) <= total)
            level = middle;
        else
            too_high = middle;
    }
    spare = total - sum_up_to(needs, count, level);
    for (size_t i = 0; i < count; i++) {
        if (needs[i] <= level)
            continue;
        needs[i] = level + (spare > 0);
        spare -= spare > 0;
    }
}

/* The rows are sorted, so those of a namespace stand together. */
static void allot_series(struct service_row *rows, size_t count, size_t max_targets)
{
    size_t *needs = scratch_array(count + 1, sizeof *needs);
    size_t *shares = scratch_array(count + 1, sizeof *shares);
    size_t *firsts = scratch_array(count + 1, sizeof *firsts), namespaces = 0;

    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !span_equal(rows[i].namespace, rows[i - 1].namespace))
            firsts[namespaces++] = i;
        needs[i] = judged_count(rows[i].service);
        shares[namespaces - 1] += needs[i];
    }
    firsts[namespaces] = count;
    share_out(shares, namespaces, max_targets);
    for (size_t n = 0; n < namespaces; n++)
        share_out(needs + firsts[n], firsts[n + 1] - firsts[n], shares[n]);
    for (size_t i = 0; i < count; i++)
        rows[i].series = needs[i];
}

static int64_t health_of(const struct endpoint_verdict *verdict)
{
    return verdict->is[TALLY_HEALTHY];
}

static int64_t lag_of(const struct endpoint_verdict *verdict)
{
    return verdict->lag_s;
}

/* Failing targets come first, since they matter most when not all fit. A target whose value is
 * negative gets no sample. */
static void put_targets(struct metric metric, const struct service_row *row,
                        int64_t (*value_of)(const struct endpoint_verdict *))
{
    static const enum verdict_tally order[] = { TALLY_UNHEALTHY, TALLY_HEALTHY };
    size_t left = row->series;

    for (size_t i = 0; i < COUNT_OF(order); i++) {
        for (const struct endpoint_verdict *v = row->service->verdicts; v && left > 0;
             v = v->hh.next) {
            const struct scratch_mark mark = scratch_mark();

            if (!v->is[order[i]])
                continue;
            if (value_of(v) >= 0)
                metric_sample(metric,
                              scratch_printf("%s,%s,%s,port=\"%s\"", row->labels,
                                             metric_label("target", span_of(v->target)),
                                             metric_label("address", span_of(v->address)),
                                             v->port ? scratch_printf("%" PRId64, v->port) : ""),
                              (double)value_of(v));
            scratch_release(mark);
            left--;
        }
    }
}

static void put_tally(struct metric metric, const struct service_row *rows, size_t count,
                      enum verdict_tally tally)
{
    for (const struct service_row *row = rows; row < rows + count; row++)
        metric_sample(metric, row->labels, (double)row->service->counts[tally]);
}

static void put_problems(struct buf *out, const struct service_row *rows, size_t count)
{
    const struct metric metric =
        metric_begin(out, "service_problem", "gauge", "1 for each problem that it has now.");

    for (const struct service_row *row = rows; row < rows + count; row++)
        for (size_t i = 0; i < row->service->problems.count; i++)
            metric_sample(
                metric,
                scratch_printf("%s,%s", row->labels,
                               metric_label("reason", span_of(row->service->problems.items[i]))),
                1);
}

/* Drops the rows of Services that have not opted in, and returns how many are left. */
static size_t keep_opted_in(struct service_row *rows, size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        if (!rows[i].service->is_off)
            rows[kept++] = rows[i];
    return kept;
}

static void put_statuses(struct buf *out, const struct service_row *rows, size_t count)
{
    const struct service_row *const end = rows + count;
    struct metric metric =
        metric_begin(out, "service_checked", "gauge", "1 while a Service is being checked.");

    for (const struct service_row *row = rows; row < end; row++)
        metric_sample(metric, row->labels, row->service->is_checked || !row->service->has_status);
    metric = metric_begin(out, "service_primaries", "gauge",
                          "Targets that claim to be the primary, under the role primary.");
    for (const struct service_row *row = rows; row < end; row++)
        if (row->service->primaries >= 0)
            metric_sample(metric, row->labels, (double)row->service->primaries);
}

static void put_primaries(struct buf *out, const struct service_row *rows, size_t count)
{
    const struct metric metric = metric_begin(
        out, "target_primary", "gauge", "1 for the target that is ready under the role primary.");

    for (const struct service_row *row = rows; row < rows + count; row++) {
        const struct endpoint_verdict *v =
            row->service->primaries >= 0 ? row->service->verdicts : NULL;

        while (v && !v->is[TALLY_READY])
            v = v->hh.next;
        if (v)
            metric_sample(metric,
                          scratch_printf("%s,%s,%s", row->labels,
                                         metric_label("target", span_of(v->target)),
                                         metric_label("address", span_of(v->address))),
                          1);
    }
}

static void put_counts(struct buf *out, const struct service_row *rows, size_t count)
{
    struct metric metric;

    put_tally(metric_begin(out, "service_endpoints", "gauge", "Endpoints of a checked Service."),
              rows, count, TALLY_LISTED);
    put_tally(
        metric_begin(out, "service_ready_endpoints", "gauge", "Those of them that are ready."),
        rows, count, TALLY_READY);
    put_tally(
        metric_begin(out, "service_healthy_endpoints", "gauge", "Those that pass their check."),
        rows, count, TALLY_HEALTHY);
    metric = metric_begin(out, "service_failed_endpoints", "gauge",
                          "Those that fail it, but not just by having another role.");
    for (const struct service_row *row = rows; row < rows + count; row++)
        metric_sample(metric, row->labels, (double)verdicts_failed_count(row->service));
}

void service_metrics_put(struct buf *out, const struct verdicts *verdicts, size_t max_targets)
{
    struct service_row *rows = scratch_array(HASH_COUNT(verdicts->services) + 1, sizeof *rows);
    size_t count = 0, omitted = 0;
    struct metric metric;

    for (const struct service_verdicts *s = verdicts->services; s; s = s->hh.next)
        rows[count++] = row_of(s);
    qsort(rows, count, sizeof *rows, by_key);
    put_problems(out, rows, count);
    count = keep_opted_in(rows, count);
    put_statuses(out, rows, count);
    put_primaries(out, rows, count);
    put_counts(out, rows, count);
    allot_series(rows, count, max_targets);
    metric = metric_begin(out, "target_healthy", "gauge", "1 while a target passes its check.");
    for (const struct service_row *row = rows; row < rows + count; row++) {
        put_targets(metric, row, health_of);
        omitted += judged_count(row->service) - row->series;
    }
    metric = metric_begin(out, "target_lag_seconds", "gauge",
                          "How far a database's replica is behind its primary.");
    for (const struct service_row *row = rows; row < rows + count; row++)
        put_targets(metric, row, lag_of);
    metric_gauge(out, "target_series_omitted", (double)omitted,
                 "Targets that have no series, because of --max-target-series.");
}
