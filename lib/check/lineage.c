#include "check/lineage.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/mem.h"
#include "base/portable.h"

/* A run of transactions that one server wrote.
 *
 * MySQL writes UUID[:TAG]:FIRST-LAST:FIRST-LAST, where each server and tag counts by itself.
 *
 * MariaDB writes DOMAIN-SERVER-LAST. All servers share a domain's count, so two that have gone
 * separate ways use the same numbers for different transactions, and only SERVER tells them apart.
 * A set may list a domain once for each server that has written in it. */
struct gtid_run {
    struct span source; /* the UUID, or the domain */
    struct span tag;    /* the tag, or the server */
    uint64_t first, last;
    bool implies_earlier; /* a server that holds it holds all earlier ones of the source */
};

struct gtid_runs {
    struct gtid_run *items;
    size_t count;
};

static void read_mysql_runs(struct gtid_runs *runs, const char *text, size_t len)
{
    struct gtid_run run = { .source = { text, strcspn(text, ":") } };

    for (const char *p = text + run.source.len; p < text + len; p += 1 + strcspn(p + 1, ":,")) {
        char *end;

        run.first = run.last = strtoull(p + 1, &end, 10);
        if (end == p + 1) {
            run.tag = (struct span){ p + 1, strcspn(p + 1, ":,") };
            continue;
        }
        if (*end == '-')
            run.last = strtoull(end + 1, NULL, 10);
        runs->items[runs->count++] = run;
    }
}

static void read_mariadb_run(struct gtid_runs *runs, const char *text, size_t len)
{
    const char *first_dash = memchr(text, '-', len), *last_dash = bytes_find_last(text, '-', len);

    if (first_dash != last_dash)
        runs->items[runs->count++] =
            (struct gtid_run){ .source = { text, (size_t)(first_dash - text) },
                               .tag = { first_dash, (size_t)(last_dash - first_dash) },
                               .first = 1,
                               .last = strtoull(last_dash + 1, NULL, 10),
                               .implies_earlier = true };
}

/* In scratch. */
static struct gtid_runs gtid_runs_of(const char *text)
{
    struct gtid_runs runs = { scratch_array(strlen(text) / 2 + 1, sizeof *runs.items), 0 };

    while (*(text += strspn(text, ","))) {
        const size_t len = strcspn(text, ",");

        if (memchr(text, ':', len))
            read_mysql_runs(&runs, text, len);
        else
            read_mariadb_run(&runs, text, len);
        text += len;
    }
    return runs;
}

static size_t count_runs(const char *text)
{
    const struct scratch_mark mark = scratch_mark();
    const size_t count = gtid_runs_of(text).count;

    scratch_release(mark);
    return count;
}

/* A comparison tries each run of one set against each of the other, so the runs are limited too. */
bool gtids_are_valid(const char *text)
{
    const size_t len = strspn(text, "0123456789abcdefghijklmnopqrstuvwxyzABCDEF_:-,");

    return text[len] == '\0' && len <= MAX_GTID_BYTES && count_runs(text) <= MAX_GTID_RUNS;
}

/* A server merges runs that touch, so one run of the set must hold all of the other. */
static bool has_run(struct gtid_runs runs, const struct gtid_run *wanted)
{
    for (const struct gtid_run *run = runs.items; run < runs.items + runs.count; run++)
        if (span_equal(run->source, wanted->source) && span_equal(run->tag, wanted->tag) &&
            run->first <= wanted->first && run->last >= wanted->last)
            return true;
    return false;
}

/* A MariaDB replica that does not log what it copies knows only the last transaction of each
 * domain. So a run need not be found if the same set has a later one in that domain. */
static bool is_implied(struct gtid_runs runs, const struct gtid_run *earlier)
{
    for (const struct gtid_run *run = runs.items; run < runs.items + runs.count; run++)
        if (run->implies_earlier && run->last > earlier->last &&
            span_equal(run->source, earlier->source))
            return true;
    return false;
}

static bool gtids_contain(const char *set, const char *subset)
{
    const struct gtid_runs have = gtid_runs_of(set), need = gtid_runs_of(subset);

    for (size_t i = 0; i < need.count; i++)
        if (!has_run(have, &need.items[i]) && !is_implied(need, &need.items[i]))
            return false;
    return true;
}

/* An empty set shares a source with every set, since any set may have grown from it. */
static bool gtids_share_a_source(const char *set, const char *earlier)
{
    const struct gtid_runs have = gtid_runs_of(set), had = gtid_runs_of(earlier);

    for (size_t i = 0; i < have.count; i++)
        for (size_t k = 0; k < had.count; k++)
            if (span_equal(have.items[i].source, had.items[k].source))
                return true;
    return had.count == 0;
}

/* One decision compares many sets, so each comparison releases the scratch that it used. */
static bool compare_gtids(bool (*holds)(const char *set, const char *other),
                          const struct lineage *lineage, const struct lineage *other)
{
    const struct scratch_mark mark = scratch_mark();
    const bool result = holds(lineage->gtids, other->gtids);

    scratch_release(mark);
    return result;
}

bool lineage_is_of_other_cluster(const struct lineage *lineage, const struct lineage *other)
{
    if (lineage->gtids && other->gtids)
        return !compare_gtids(gtids_share_a_source, lineage, other);
    return lineage->cluster && other->cluster && lineage->cluster != other->cluster;
}

bool lineage_reaches(const struct lineage *lineage, const struct lineage *goal)
{
    if (lineage->gtids && goal->gtids)
        return compare_gtids(gtids_contain, lineage, goal);
    return lineage->cluster && lineage->cluster == goal->cluster && lineage_has_history(goal) &&
           lineage->timeline >= goal->timeline && lineage->position >= goal->position;
}

void lineage_set(struct lineage *kept, const struct lineage *lineage)
{
    const char *gtids = xstrdup(lineage->gtids);

    free((char *)kept->gtids);
    *kept = *lineage;
    kept->gtids = gtids;
}

void lineage_free(struct lineage *kept)
{
    lineage_set(kept, &(struct lineage){ 0 });
}

/* Numbers of 64 bits are written as text, since many readers of JSON would round them. */
void lineage_put(struct buf *out, const struct lineage *lineage)
{
    if (lineage->cluster)
        json_put_string(out, "cluster", scratch_printf("%" PRIu64, lineage->cluster));
    if (lineage->timeline)
        json_put_int(out, "timeline", lineage->timeline);
    if (lineage->position)
        json_put_string(out, "position", scratch_printf("%" PRIu64, lineage->position));
    json_put_string(out, "gtids", lineage->gtids);
}

struct lineage lineage_read(const cJSON *object)
{
    const char *gtids = json_string(object, "gtids");

    return (struct lineage){ .cluster = strtoull(json_text(object, "cluster"), NULL, 10),
                             .timeline = (uint32_t)json_int(object, "timeline", 0),
                             .position = strtoull(json_text(object, "position"), NULL, 10),
                             .gtids = gtids && gtids_are_valid(gtids) ? gtids : NULL };
}
