#include "why/print/table.h"

#include "recording/when.h"
#include "why/print/terminal.h"

enum { COLUMNS = 5, UNFOLDED = 4, SHOWN_OF_MANY = 2, MOST_LINES = 8 };

enum row_rank { RANK_FAILING, RANK_SERVING, RANK_AT_REST, RANK_NEAR, RANK_GONE, RANK_FAR };

/* A row, or else a count of rows that are left out. */
struct table_line {
    const struct endpoint_row *row;
    const char *text;
};

struct table {
    const struct why_report *report;
    struct table_line *lines;
    size_t count;
    size_t widths[COLUMNS];
};

/* A row, and where it stands in the table. */
struct placed_row {
    const struct endpoint_row *row;
    enum row_rank rank;
    size_t group, index;
};

struct row_group {
    UT_hash_handle hh;
    uint64_t likeness;
    size_t first;
};

static const char *state_cell(const struct why_report *report, const struct endpoint_row *row)
{
    const enum presence state = row_state(row);
    const char *name = state == PRESENCE_ABSENT ? "left-out" : presence_name(state);

    if (!*row->name)
        return "-";
    if (report_unreached(report, row))
        name = "no-traffic";
    return report->is_known || report->question->timeline || !state
               ? name
               : scratch_printf("was %s", name);
}

static const char *address_cell(const struct endpoint_row *row)
{
    if (!*row->address || !row->port)
        return *row->address ? row->address : "-";
    return scratch_printf(strchr(row->address, ':') ? "[%s]:%d" : "%s:%d", row->address, row->port);
}

/* A dump may have been taken any time after the last thing that it reports. */
static const char *time_cell(const struct why_report *report, const struct endpoint_row *row)
{
    const int64_t age_ms = report->model->now_ms - row->since_ms;
    const bool is_exact = row->is_exact && report->model->input != INPUT_FILES;

    if (!row->since_ms || (!report->question->timeline && !is_exact && age_ms < 1000))
        return "-";
    if (report->question->timeline)
        return when_format_beside(row->since_ms, report->model->now_ms);
    return scratch_printf("%s%s", is_exact ? "" : ">", age_text(age_ms));
}

static const char *reason_cell(const struct why_report *report, const struct endpoint_row *row)
{
    const enum presence published = row->presence[SIDE_CONFIRMED];
    const bool lags = *row->name && published &&
                      (published == PRESENCE_READY) != (row_state(row) == PRESENCE_READY);

    return scratch_printf("%s%s%s", report_detail(report, row),
                          !lags                         ? ""
                          : published == PRESENCE_READY ? "; it is still published as ready"
                                                        : "; it is not published as ready",
                          report->question->timeline && !row->is_exact ? " (first seen then)" : "");
}

/* With no row, the titles. A timeline leads with the time. */
static void fill_cells(const struct why_report *report, const struct endpoint_row *row,
                       const char *cells[COLUMNS])
{
    const bool timeline = report->question->timeline;
    const char **cell = cells + timeline;

    *cell++ = !row ? "NAME" : *row->name ? row->name : "-";
    *cell++ = row ? address_cell(row) : "ADDRESS";
    *cell++ = row ? state_cell(report, row) : "STATE";
    *(timeline ? cells : cell) = row ? time_cell(report, row) : timeline ? "TIME" : "FOR";
    cells[COLUMNS - 1] = row ? reason_cell(report, row) : "REASON";
}

/* Widens the columns to fit the row, and prints it if out is not NULL. */
static void lay_out(struct buf *out, struct table *table, const struct endpoint_row *row)
{
    const struct scratch_mark mark = scratch_mark();
    const char *cells[COLUMNS];

    fill_cells(table->report, row, cells);
    for (size_t i = 0; i < COLUMNS - 1; i++) {
        const size_t len = strlen(cells[i]);

        table->widths[i] = len > table->widths[i] ? len : table->widths[i];
        if (out) {
            add_printable(out, cells[i]);
            buf_printf(out, "%*s", (int)(table->widths[i] - len + 2), "");
        }
    }
    if (out)
        add_line(out, cells[COLUMNS - 1]);
    scratch_release(mark);
}

static enum row_rank rank_of(const struct why_report *report, const struct endpoint_row *row)
{
    const enum presence published = row->presence[SIDE_CONFIRMED];

    if (row->standing != STANDING_MEMBER)
        return row->standing == STANDING_NEAR   ? RANK_NEAR
               : row->standing == STANDING_GONE ? RANK_GONE
                                                : RANK_FAR;
    if (strcmp(row->reason, "finished") == 0 ||
        (row_state(row) != PRESENCE_READY && row->verdict != REASON_COUNT &&
         !reason_advice(row->verdict)))
        return RANK_AT_REST;
    return row_state(row) == PRESENCE_READY && (published == PRESENCE_READY || !published) &&
                   !row->trouble && !report_unreached(report, row)
               ? RANK_SERVING
               : RANK_FAILING;
}

/* Pods that the selector nearly matches are of interest only where it matches none. */
static struct row_array rows_to_show(const struct why_report *report)
{
    const struct subject *subject = report->walk->path->subject;
    const bool shows_near =
        report->question->all || !subject || !(subject->pods.count || subject->workloads.count);
    struct row_array rows = { scratch_array(report->rows.count, sizeof *rows.items) };

    for (size_t i = 0; i < report->rows.count; i++)
        if (shows_near || report->rows.items[i]->standing != STANDING_NEAR)
            rows.items[rows.count++] = report->rows.items[i];
    return rows;
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed_row *a = left, *b = right;

    if (a->rank != b->rank)
        return (int)a->rank - (int)b->rank;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* A probe's detail has its latency in it, so a target is like another by its reason alone. */
static uint64_t likeness_of(const struct endpoint_row *row, enum row_rank rank)
{
    const uint64_t seed = row->trouble      ? row->trouble
                          : row->is_checked ? 0
                                            : hash_text(0, row->detail);

    return hash_bytes(hash_text(seed + (uint64_t)rank, row->reason), row->presence,
                      sizeof row->presence);
}

static struct placed_row *place_rows(const struct why_report *report, struct row_array rows)
{
    const size_t count = rows.count;
    struct placed_row *placed = scratch_array(count, sizeof *placed);
    struct row_group *groups = NULL, *group;

    for (size_t i = 0; i < count; i++) {
        const enum row_rank rank = rank_of(report, rows.items[i]);
        const uint64_t likeness = likeness_of(rows.items[i], rank);

        HASH_FIND(hh, groups, &likeness, sizeof likeness, group);
        if (!group) {
            group = scratch_alloc(sizeof *group);
            *group = (struct row_group){ .likeness = likeness, .first = i };
            HASH_ADD(hh, groups, likeness, sizeof likeness, group);
        }
        placed[i] = (struct placed_row){ rows.items[i], rank, group->first, i };
    }
    HASH_CLEAR(hh, groups);
    qsort(placed, count, sizeof *placed, compare_placed);
    return placed;
}

static void fold_rows(struct table *table, struct row_array rows)
{
    const size_t count = rows.count;
    const struct why_report *report = table->report;
    const struct placed_row *placed = place_rows(report, rows);
    const bool all = report->question->all;
    size_t from = 0;

    for (size_t to; from < count && (all || table->count < MOST_LINES); from = to) {
        size_t shown;

        for (to = from; to < count && placed[to].group == placed[from].group;)
            to++;
        shown = all || to - from <= UNFOLDED ? to - from : SHOWN_OF_MANY;
        for (size_t i = 0; i < shown; i++)
            table->lines[table->count++].row = placed[from + i].row;
        if (shown < to - from)
            table->lines[table->count++].text =
                scratch_printf("... and %zu more like these; see --all", to - from - shown);
    }
    if (from < count)
        table->lines[table->count++].text =
            scratch_printf("... and %zu others; see --all", count - from);
}

void table_put(struct buf *out, const struct why_report *report)
{
    const struct row_array rows = rows_to_show(report);
    const size_t count = rows.count;
    struct table table = { report, scratch_array(count, sizeof *table.lines) };

    if (!count)
        return;
    if (!report->question->timeline)
        fold_rows(&table, rows);
    for (size_t i = 0; report->question->timeline && i < count; i++)
        table.lines[table.count++].row = rows.items[i];
    for (size_t i = 0; i < table.count; i++)
        if (table.lines[i].row)
            lay_out(NULL, &table, table.lines[i].row);
    lay_out(out, &table, NULL);
    for (size_t i = 0; i < table.count; i++) {
        if (table.lines[i].row)
            lay_out(out, &table, table.lines[i].row);
        else
            add_line(out, table.lines[i].text);
    }
}
