#include "apply/report/log.h"

#include <inttypes.h>

#include "apply/plan/quota.h"
#include "base/clock.h"

enum {
    /* A Service with fewer recent lines than this is exempt from its namespace's limit. */
    QUIET_LINES = 5,
    SUMMARY_MS = 10000,
};

/* The lines of one namespace that were left out since its last summary. */
struct omitted {
    UT_hash_handle hh;
    uint64_t count;
    int64_t since_ms;
    char *last_name;
    char namespace[];
};

static struct quota services = { .burst = 100, .refill_ms = 1000 };
static struct quota namespaces = { .burst = 500, .refill_ms = 100 };
static struct omitted *omissions; /* the oldest first */
static uint64_t dropped_total;

static void omit(const char *namespace, const char *name, int64_t now_ms)
{
    struct omitted *omitted;

    HASH_FIND_STR(omissions, namespace, omitted);
    if (!omitted) {
        omitted = xcalloc(1, sizeof *omitted + strlen(namespace) + 1);
        stpcpy(omitted->namespace, namespace);
        omitted->since_ms = now_ms;
        TABLE_ADD(omissions, omitted->namespace, omitted);
    }
    omitted->count++;
    text_replace(&omitted->last_name, name);
    dropped_total++;
}

void log_about(const char *namespace, const char *name, const char *line)
{
    const int64_t now_ms = clock_now_ms();
    const char *key = table_key(namespace, name);
    const bool is_quiet = quota_used(&services, key, now_ms) < QUIET_LINES;

    if (quota_take(&services, key, now_ms) &&
        (is_quiet || quota_take(&namespaces, namespace, now_ms)))
        diag_warn("%s", line);
    else
        omit(namespace, name, now_ms);
}

static void summarize(int64_t before_ms)
{
    while (omissions && omissions->since_ms <= before_ms) {
        struct omitted *omitted = omissions;

        diag_warn("namespace %s: too many log lines: left out %" PRIu64 ", the last about %s",
                  omitted->namespace, omitted->count, omitted->last_name);
        HASH_DEL(omissions, omitted);
        free(omitted->last_name);
        free(omitted);
    }
}

static void summarize_due(void)
{
    if (omissions)
        summarize(clock_now_ms() - SUMMARY_MS);
}

static void summarize_all(const struct ending *ending)
{
    (void)ending;
    summarize(INT64_MAX);
}

const struct observer log_observer = { .on_turn = summarize_due, .on_exit = summarize_all };

uint64_t log_dropped_total(void)
{
    return dropped_total;
}
