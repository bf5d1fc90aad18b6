/* The table of pods and targets: those that fail come first, and like ones are folded. */
#include "history/when.h"
#include "history/why/answer.h"
#include "history/why/causes.h"

enum { COLUMNS = 6, UNFOLDED = 4, SHOWN_OF_MANY = 2, MOST_LINES = 16, LONGEST_TROUBLE = 120 };

/* A row, or else a count of rows that are left out. */
struct table_line {
    const struct row *row;
    const char *text;
};

struct table {
    const struct answer *answer;
    struct table_line *lines;
    size_t count;
    size_t widths[COLUMNS];
};

/* A row, and where it stands in the table. */
struct placed_row {
    const struct row *row;
    int rank;
    size_t group, index;
};

struct group {
    UT_hash_handle hh;
    uint64_t likeness;
    size_t first;
};

static const char *presence_cell(const struct answer *answer, const struct row *row, enum side side)
{
    const char *name = presence_name(row->presence[side]);

    if (!*row->name)
        return "-";
    if (row->presence[side] == PRESENCE_READY && answer_unreached(answer, row))
        name = "no-traffic";
    if (answer->known || answer->question->timeline || !row->presence[side])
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

/* A pod's trouble stands in full above the table. */
static const char *reason_cell(const struct answer *answer, const struct row *row)
{
    const char *detail = answer_detail(answer, row);
    const char *space =
        strlen(detail) > LONGEST_TROUBLE ? strchr(detail + LONGEST_TROUBLE, ' ') : NULL;

    if (!space || !row->trouble || answer->question->all || answer->question->timeline)
        return detail;
    return scratch_printf("%.*s ...", (int)(space - detail), detail);
}

/* With no row, the titles. A timeline leads with the time. */
static void fill_cells(const struct answer *answer, const struct row *row,
                       const char *cells[COLUMNS])
{
    const bool timeline = answer->question->timeline;
    const char **cell = cells + timeline;

    *cell++ = !row ? "NAME" : *row->name ? row->name : "-";
    *cell++ = row ? address_cell(row) : "ADDRESS";
    *cell++ = row ? presence_cell(answer, row, SIDE_WANTED) : "WANTED";
    *cell++ = row ? presence_cell(answer, row, SIDE_CONFIRMED) : "CONFIRMED";
    *(timeline ? cells : cell) = row ? time_cell(answer, row) : timeline ? "TIME" : "SINCE";
    cells[COLUMNS - 1] = row ? reason_cell(answer, row) : "REASON";
}

/* Widens the columns to fit the row, and prints it if out is not NULL. */
static void lay_out(struct buf *out, struct table *table, const struct row *row)
{
    const struct scratch_mark mark = scratch_mark();
    const char *cells[COLUMNS];

    fill_cells(table->answer, row, cells);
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

static int rank_of(const struct answer *answer, const struct row *row)
{
    const enum presence wanted = row->presence[SIDE_WANTED], got = row->presence[SIDE_CONFIRMED];
    const bool is_ready = wanted == PRESENCE_UNKNOWN
                              ? got == PRESENCE_READY
                              : wanted == PRESENCE_READY && (got == wanted || !got);

    if (row->remote || row->gone)
        return 3;
    if (strcmp(row->reason, "selector") == 0 || strcmp(row->reason, "finished") == 0)
        return 1;
    return is_ready && !row->trouble && !answer_unreached(answer, row) ? 2 : 0;
}

static int compare_placed(const void *left, const void *right)
{
    const struct placed_row *a = left, *b = right;

    if (a->rank != b->rank)
        return a->rank - b->rank;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* A probe's detail has its latency in it, so a target is like another by its reason alone. */
static uint64_t likeness_of(const struct row *row, int rank)
{
    const uint64_t seed = row->trouble   ? row->trouble
                          : row->checked ? 0
                                         : hash_text(0, row->detail);

    return hash_bytes(hash_text(seed + (uint64_t)rank, row->reason), row->presence,
                      sizeof row->presence);
}

static struct placed_row *place_rows(const struct answer *answer)
{
    struct placed_row *placed = scratch_array(answer->row_count, sizeof *placed);
    struct group *groups = NULL, *group;

    for (size_t i = 0; i < answer->row_count; i++) {
        const int rank = rank_of(answer, answer->rows[i]);
        const uint64_t likeness = likeness_of(answer->rows[i], rank);

        HASH_FIND(hh, groups, &likeness, sizeof likeness, group);
        if (!group) {
            group = scratch_alloc(sizeof *group);
            *group = (struct group){ .likeness = likeness, .first = i };
            HASH_ADD(hh, groups, likeness, sizeof likeness, group);
        }
        placed[i] = (struct placed_row){ answer->rows[i], rank, group->first, i };
    }
    HASH_CLEAR(hh, groups);
    qsort(placed, answer->row_count, sizeof *placed, compare_placed);
    return placed;
}

static void fold_rows(struct table *table)
{
    const struct answer *answer = table->answer;
    const struct placed_row *placed = place_rows(answer);
    const bool all = answer->question->all;
    size_t from = 0;

    for (size_t to; from < answer->row_count && (all || table->count < MOST_LINES); from = to) {
        size_t shown;

        for (to = from; to < answer->row_count && placed[to].group == placed[from].group;)
            to++;
        shown = all || to - from <= UNFOLDED ? to - from : SHOWN_OF_MANY;
        for (size_t i = 0; i < shown; i++)
            table->lines[table->count++].row = placed[from + i].row;
        if (shown < to - from)
            table->lines[table->count++].text =
                scratch_printf("... and %zu more like these; see --all", to - from - shown);
    }
    if (from < answer->row_count)
        table->lines[table->count++].text =
            scratch_printf("... and %zu others; see --all", answer->row_count - from);
}

void table_put(struct buf *out, const struct answer *answer)
{
    struct table table = { answer, scratch_array(answer->row_count, sizeof *table.lines) };

    if (!answer->row_count)
        return;
    if (!answer->question->timeline)
        fold_rows(&table);
    for (size_t i = 0; answer->question->timeline && i < answer->row_count; i++)
        table.lines[table.count++].row = answer->rows[i];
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
