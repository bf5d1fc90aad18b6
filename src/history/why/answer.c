#include "history/why/answer.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "history/when.h"

enum { COLUMNS = 6, LONGEST_RESOURCE_LIST = 45 };

static const char *const presence_names[] = { [PRESENCE_UNKNOWN] = "unknown",
                                              [PRESENCE_ABSENT] = "absent",
                                              [PRESENCE_NOT_READY] = "not-ready",
                                              [PRESENCE_READY] = "ready" };

/* Labels and servers' words are other people's text, and must not steer the terminal. */
static void add_printable(struct buf *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        const size_t len = utf8_printable(text, end);

        if (len)
            buf_append(out, text, len);
        else
            buf_printf(out, "\\x%02x", (unsigned char)*text);
        text += len ? len : 1;
    }
}

static void add_line(struct buf *out, const char *text)
{
    add_printable(out, text);
    buf_add_char(out, '\n');
}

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

static const char *presence_cell(const struct answer *answer, const struct row *row, enum side side)
{
    const char *name = presence_names[row->presence[side]];

    if (!*row->name)
        return "-";
    if (answer->known || answer->history->keeps_timeline || !row->presence[side])
        return name;
    return scratch_printf("unknown (was %s)", name);
}

static const char *address_cell(const struct row *row)
{
    if (!*row->address || !row->port)
        return *row->address ? row->address : "-";
    return scratch_printf(strchr(row->address, ':') ? "[%s]:%d" : "%s:%d", row->address, row->port);
}

static const char *time_cell(const struct answer *answer, const struct row *row)
{
    if (!row->since_ms)
        return "-";
    return scratch_printf("%s%s", row->exact ? "" : "by ",
                          when_format_beside(row->since_ms, answer->at_ms));
}

/* Fills the cells of line n, of which the first holds the titles. A timeline leads with the time.
 */
static void fill_cells(const struct answer *answer, size_t n, const char *cells[COLUMNS])
{
    const bool timeline = answer->history->keeps_timeline;
    const struct row *row = n ? answer->rows[n - 1] : NULL;
    const char **cell = cells + timeline;

    *cell++ = !row ? "NAME" : *row->name ? row->name : "-";
    *cell++ = row ? address_cell(row) : "ADDRESS";
    *cell++ = row ? presence_cell(answer, row, SIDE_WANTED) : "WANTED";
    *cell++ = row ? presence_cell(answer, row, SIDE_CONFIRMED) : "CONFIRMED";
    *(timeline ? cells : cell) = row ? time_cell(answer, row) : timeline ? "TIME" : "SINCE";
    cells[COLUMNS - 1] = row ? row->detail : "REASON";
}

/* Widens the columns to fit line n, and prints it if out is not NULL. */
static void lay_out(struct buf *out, const struct answer *answer, size_t n, size_t widths[COLUMNS])
{
    const struct scratch_mark mark = scratch_mark();
    const char *cells[COLUMNS];

    fill_cells(answer, n, cells);
    for (size_t i = 0; i < COLUMNS - 1; i++) {
        const size_t len = strlen(cells[i]);

        widths[i] = len > widths[i] ? len : widths[i];
        if (out) {
            add_printable(out, cells[i]);
            buf_printf(out, "%*s", (int)(widths[i] - len + 2), "");
        }
    }
    if (out)
        add_line(out, cells[COLUMNS - 1]);
    scratch_release(mark);
}

void answer_put_table(struct buf *out, const struct answer *answer)
{
    const struct history *history = answer->history;
    size_t widths[COLUMNS] = { 0 };
    const cJSON *note;

    buf_printf(out, "Service %s/%s", history->namespace, history->name);
    if (answer->at_ms)
        buf_printf(out, " %s %s", history->keeps_timeline ? "up to" : "at",
                   when_format(answer->at_ms));
    add_line(out, scratch_printf(" (%s)", answer->source));
    add_outages(out, answer);
    for (size_t n = 0; n <= answer->row_count; n++)
        lay_out(NULL, answer, n, widths);
    for (size_t n = 0; answer->row_count && n <= answer->row_count; n++)
        lay_out(out, answer, n, widths);
    cJSON_ArrayForEach(note, answer->notes)
        add_line(out, note->valuestring);
}

static void put_time(struct buf *out, const char *key, int64_t ms)
{
    json_put_string(out, key, ms ? time_format(ms) : NULL);
}

static void put_presences(struct buf *out, const enum presence presence[SIDES])
{
    json_put_string(out, "wanted", presence_names[presence[SIDE_WANTED]]);
    json_put_string(out, "confirmed", presence_names[presence[SIDE_CONFIRMED]]);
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
    json_put_string(out, "detail", row->detail);
    json_close(out, '}');
    scratch_release(mark);
}

void answer_put_json(struct buf *out, const struct answer *answer)
{
    json_open(out, NULL, '{');
    json_put_string(out, "namespace", answer->history->namespace);
    json_put_string(out, "service", answer->history->name);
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
    json_open(out, answer->history->keeps_timeline ? "timeline" : "endpoints", '[');
    for (size_t i = 0; i < answer->row_count; i++)
        put_row(out, answer, answer->rows[i]);
    json_close(out, ']');
    json_put_tree(out, "notes", answer->notes);
    record_close(out);
}
