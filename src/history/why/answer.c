#include "history/why/answer.h"

#include "base/clock.h"
#include "history/when.h"
#include "history/why/causes.h"

enum { CAUSES_SHOWN = 6, LONGEST_RESOURCE_LIST = 45 };

static const char *outage_sentence(const struct outage *outage, int64_t at_ms)
{
    struct buf text = { 0 };

    buf_add(&text, "Unknown");
    if (outage->since_ms)
        buf_printf(&text, " from %s", when_format_beside(outage->since_ms, at_ms));
    if (outage->until_ms)
        buf_printf(&text, " until %s", when_format_beside(outage->until_ms, at_ms));
    buf_add(&text, outage->since_ms && !outage->until_ms ? " on: " : ": ");
    if (*outage->resource)
        buf_printf(&text, "the watch of %s was down: ", outage->resource);
    buf_add(&text, outage->reason);
    return buf_to_scratch(&text);
}

static bool overlap(const struct outage *a, const struct outage *b)
{
    return *a->resource && *b->resource && (!a->until_ms || b->since_ms <= a->until_ms) &&
           (!b->until_ms || a->since_ms <= b->until_ms);
}

/* A lost server takes every watch down at once, which is worth one line and not five. */
static void add_outages(struct buf *out, const struct answer *answer)
{
    for (size_t i = 0; i < answer->outage_count;) {
        struct outage all = *answer->outages[i++];

        for (; i < answer->outage_count && overlap(&all, answer->outages[i]); i++) {
            const struct outage *next = answer->outages[i];

            if (next->since_ms < all.since_ms)
                all.since_ms = next->since_ms;
            if (all.until_ms && (!next->until_ms || next->until_ms > all.until_ms))
                all.until_ms = next->until_ms;
            if (strlen(all.resource) < LONGEST_RESOURCE_LIST)
                all.resource = scratch_printf("%s, %s", all.resource, next->resource);
        }
        add_line(out, outage_sentence(&all, answer->at_ms));
    }
}

void answer_put_occasion(struct buf *out, const struct answer *answer)
{
    if (answer->at_ms)
        buf_printf(out, " %s %s", answer->question->timeline ? "up to" : "at",
                   when_format(answer->at_ms));
    add_line(out, scratch_printf(" (%s)", answer->source));
    add_outages(out, answer);
}

static bool is_a_cause(const struct diagnosis *diagnosis, const char *note)
{
    for (const struct cause *cause = diagnosis ? diagnosis->causes : NULL; cause;
         cause = cause->next)
        if (strcmp(cause->message, note) == 0)
            return true;
    return false;
}

void answer_put_table(struct buf *out, const struct answer *answer)
{
    const struct diagnosis *diagnosis = answer->question->timeline ? NULL : answer->diagnosis;
    const cJSON *note;

    add_printable(
        out, scratch_printf("Service %s/%s", answer->history->namespace, answer->history->name));
    if (diagnosis)
        add_printable(out, scratch_printf(answer->known ? ": %s" : ": unknown (last known: %s)",
                                          diagnosis->verdict));
    answer_put_occasion(out, answer);
    if (diagnosis)
        causes_put_text(out, diagnosis, answer->question->all ? SIZE_MAX : CAUSES_SHOWN);
    table_put(out, answer);
    cJSON_ArrayForEach(note, answer->notes)
        if (!is_a_cause(diagnosis, note->valuestring))
            add_line(out, note->valuestring);
}

static void put_time(struct buf *out, const char *key, int64_t ms)
{
    json_put_string(out, key, ms ? time_format(ms) : NULL);
}

static void put_presences(struct buf *out, const enum presence presence[SIDES])
{
    json_put_string(out, "wanted", presence_name(presence[SIDE_WANTED]));
    json_put_string(out, "confirmed", presence_name(presence[SIDE_CONFIRMED]));
}

static void put_row(struct buf *out, const struct answer *answer, const struct row *row)
{
    const struct scratch_mark mark = scratch_mark();
    const bool timeline = answer->history->keeps_timeline;

    json_open(out, NULL, '{');
    if (*row->name) {
        json_put_string(out, "name", row->name);
        json_put_string(out, "kind", row->is_pod ? "pod" : "target");
        json_put_string(out, "address", *row->address ? row->address : NULL);
        if (row->port)
            json_put_int(out, "port", row->port);
        if (!answer->known && !timeline) {
            put_presences(out, (enum presence[SIDES]){ PRESENCE_UNKNOWN, PRESENCE_UNKNOWN });
            json_open(out, "lastKnown", '{');
        }
        put_presences(out, row->presence);
        if (!answer->known && !timeline)
            json_close(out, '}');
    }
    put_time(out, timeline ? "time" : "since", row->since_ms);
    if (row->since_ms)
        json_put_bool(out, "exact", row->exact);
    json_put_string(out, "reason", row->reason);
    json_put_string(out, "detail", answer_detail(answer, row));
    if (answer_unreached(answer, row))
        json_put_bool(out, "getsTraffic", false);
    json_close(out, '}');
    scratch_release(mark);
}

void answer_put_json_occasion(struct buf *out, const struct answer *answer)
{
    put_time(out, "at", answer->at_ms);
    json_put_bool(out, "known", answer->known);
    json_open(out, "gaps", '[');
    for (size_t i = 0; i < answer->outage_count; i++) {
        const struct outage *outage = answer->outages[i];

        json_open(out, NULL, '{');
        put_time(out, "since", outage->since_ms);
        put_time(out, "until", outage->until_ms);
        json_put_string(out, "resource", *outage->resource ? outage->resource : NULL);
        json_put_string(out, "reason", outage->reason);
        json_close(out, '}');
    }
    json_close(out, ']');
}

void answer_put_json(struct buf *out, const struct answer *answer)
{
    json_open(out, NULL, '{');
    json_put_string(out, "namespace", answer->history->namespace);
    json_put_string(out, "service", answer->history->name);
    answer_put_json_occasion(out, answer);
    if (answer->diagnosis)
        causes_put_json(out, answer->diagnosis);
    json_open(out, answer->history->keeps_timeline ? "timeline" : "endpoints", '[');
    for (size_t i = 0; i < answer->row_count; i++)
        put_row(out, answer, answer->rows[i]);
    json_close(out, ']');
    json_put_tree(out, "notes", answer->notes);
    record_close(out);
}
