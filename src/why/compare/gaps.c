#include "why/compare/gaps.h"

#include "base/clock.h"
#include "base/hash.h"
#include "why/model/kinds.h"
#include "json/scan.h"

enum { STALL_MS = 30000 }; /* k8s-apply's own default for --stall-after */

static struct recording_gap *find_open(const struct gaps *gaps, const char *resource,
                                       const char *namespace)
{
    struct recording_gap *gap = gaps->list ? gaps->list->prev : NULL;

    for (size_t left = gaps->open; gap && left > 0; gap = gap->prev) {
        if (!gap->until_ms && strcmp(gap->resource, resource) == 0 &&
            strcmp(gap->namespace, namespace) == 0)
            return gap;
        left -= !gap->until_ms;
    }
    return NULL;
}

static void open_gap(struct gaps *gaps, const char *resource, const char *namespace,
                     int64_t since_ms, const char *reason)
{
    struct recording_gap *gap;

    if (find_open(gaps, resource, namespace))
        return;
    gap = xmalloc(sizeof *gap);
    *gap = (struct recording_gap){ .since_ms = since_ms,
                                   .resource = xstrdup(resource),
                                   .namespace = xstrdup(namespace),
                                   .reason = xstrdup(reason) };
    DL_APPEND(gaps->list, gap);
    gaps->open++;
}

static void close_gap(struct gaps *gaps, struct recording_gap *gap, int64_t now_ms)
{
    if (!gap || gap->until_ms)
        return;
    gap->until_ms = now_ms ? now_ms : -1;
    gaps->open--;
}

void gaps_begin(struct gaps *gaps, int64_t since_ms, const char *reason)
{
    open_gap(gaps, "", "", since_ms, reason);
}

void gaps_end(struct gaps *gaps, int64_t now_ms)
{
    close_gap(gaps, find_open(gaps, "", ""), now_ms);
}

static void take_gap(struct gaps *gaps, const struct record *record, int64_t now_ms)
{
    const cJSON *json = record_extras(record);
    const struct api_kind_info *kind =
        &api_kinds[api_kind_of(json_text(json, "apiVersion"), json_text(json, "kind"))];
    const char *resource = kind->resource ? kind->resource : "",
               *namespace = json_text(json, "namespace");
    int64_t since_ms = now_ms;

    if ((json_get(json, "kind") && !kind->is_essential) ||
        json_tristate(json, "pending") == TRI_TRUE || json_tristate(json, "forbidden") == TRI_TRUE)
        return;
    time_parse(json_text(json, "since"), &since_ms);
    if (record->type == RECORD_RESUMED)
        close_gap(gaps, find_open(gaps, resource, namespace), now_ms);
    else
        open_gap(gaps, resource, namespace, since_ms, json_text(json, "reason"));
}

/* A watch that is frozen, or blocked by a later stage, reports no GAP: only its heartbeats stop. */
void gaps_update(struct gaps *gaps, const struct record *record, int64_t now_ms,
                 bool is_interrupted)
{
    const bool beats = record->type == RECORD_HEARTBEAT &&
                       span_is(span_member(record->line, "stage"), "\"k8s-watch\"");

    if (gaps->heard_ms && now_ms - gaps->heard_ms > STALL_MS && !find_open(gaps, "", "")) {
        gaps_begin(gaps, gaps->heard_ms, "the pipeline was stalled: nothing came from k8s-watch");
        gaps->stall = find_open(gaps, "", "");
    }
    if (is_interrupted) {
        gaps->heard_ms = 0;
        gaps->stall = NULL; /* the RESUMED of the next run closes it */
    } else if (beats || (gaps->heard_ms && record_is_seen(record))) {
        gaps->heard_ms = now_ms;
        close_gap(gaps, gaps->stall, now_ms);
        gaps->stall = NULL;
    }
    if (record->type == RECORD_GAP || record->type == RECORD_RESUMED)
        take_gap(gaps, record, now_ms);
}

void gaps_free(struct gaps *gaps)
{
    struct recording_gap *gap, *next;

    DL_FOREACH_SAFE(gaps->list, gap, next) {
        free(gap->resource);
        free(gap->namespace);
        free(gap->reason);
        free(gap);
    }
    *gaps = (struct gaps){ 0 };
}
