#include "check/lineage.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/mem.h"

/* A run of transactions from one source. MySQL writes UUID[:TAG]:FIRST-LAST:FIRST-LAST, and MariaDB
 * DOMAIN-SERVER-LAST, where each domain counts from 1 whichever server wrote. */
struct gtid_run {
    struct span source, tag;
    uint64_t first, last;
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

/* In scratch. */
static struct gtid_runs gtid_runs_of(const char *text)
{
    struct gtid_runs runs = { scratch_array(strlen(text) / 2 + 1, sizeof *runs.items), 0 };

    while (*(text += strspn(text, ", \n"))) {
        const size_t len = strcspn(text, ",");
        const char *last_dash = memrchr(text, '-', len);

        if (memchr(text, ':', len))
            read_mysql_runs(&runs, text, len);
        else if (last_dash)
            runs.items[runs.count++] =
                (struct gtid_run){ .source = { text, strcspn(text, "-") },
                                   .first = 1,
                                   .last = strtoull(last_dash + 1, NULL, 10) };
        text += len;
    }
    return runs;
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

static bool gtids_contain(const char *set, const char *subset)
{
    const struct gtid_runs have = gtid_runs_of(set), need = gtid_runs_of(subset);

    for (size_t i = 0; i < need.count; i++)
        if (!has_run(have, &need.items[i]))
            return false;
    return true;
}

/* Any set may descend from the empty one. */
static bool gtids_share_a_source(const char *set, const char *earlier)
{
    const struct gtid_runs have = gtid_runs_of(set), had = gtid_runs_of(earlier);

    for (size_t i = 0; i < have.count; i++)
        for (size_t k = 0; k < had.count; k++)
            if (span_equal(have.items[i].source, had.items[k].source))
                return true;
    return had.count == 0;
}

bool lineage_is_of_other_cluster(const struct lineage *lineage, const struct lineage *other)
{
    if (lineage->gtids && other->gtids)
        return !gtids_share_a_source(lineage->gtids, other->gtids);
    return lineage->cluster && other->cluster && lineage->cluster != other->cluster;
}

bool lineage_reaches(const struct lineage *lineage, const struct lineage *goal)
{
    if (lineage->gtids && goal->gtids)
        return gtids_contain(lineage->gtids, goal->gtids);
    return lineage->cluster && lineage->cluster == goal->cluster &&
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
                             .gtids = gtids && strlen(gtids) <= MAX_GTID_BYTES ? gtids : NULL };
}
