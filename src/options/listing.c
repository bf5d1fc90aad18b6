#include "options/listing.h"

#include "base/buf.h"
#include "base/mem.h"

enum column { NAME, LETTER, VALUE_NAME, SCOPE, GROUP, HELP, COLUMNS };

struct option_row {
    const char *cells[COLUMNS]; /* NULL for a dash */
    const char *value;          /* where the parser puts the option's value */
    bool is_placed;             /* in a group */
};

struct option_rows {
    struct option_row *items;
    size_t count;
};

static struct option_row split_row(char *line)
{
    struct option_row row = { 0 };

    for (size_t i = 0; i < COLUMNS; i++) {
        const char *cell = strsep(&line, "\t");

        if (!cell || (text_equal(cell, "-") && (i == NAME || i >= GROUP)))
            diag_die(EXIT_CONFIG, "a stage's --list-options has a line that is no option");
        row.cells[i] = text_equal(cell, "-") ? NULL : cell;
    }
    return row;
}

static bool applies(const char *scope, const char *scopes)
{
    if (!scope)
        return true;
    if (!*scopes)
        return !text_equal(scope, "standalone");
    return strstr(scratch_printf(" %s ", scopes), scratch_printf(" %s ", scope)) != NULL;
}

static bool has_name(const struct option_rows *rows, const char *name)
{
    for (size_t i = 0; i < rows->count; i++)
        if (text_equal(rows->items[i].cells[NAME], name))
            return true;
    return false;
}

static struct option_rows read_rows(char *listing, const char *scopes)
{
    size_t lines = 1;
    struct option_rows rows = { 0 };

    for (const char *p = listing; *p; p++)
        lines += *p == '\n';
    rows.items = scratch_array(lines, sizeof *rows.items);
    for (char *line; (line = strsep(&listing, "\n")) && *line;) {
        const struct option_row row = split_row(line);

        if (applies(row.cells[SCOPE], scopes) && !has_name(&rows, row.cells[NAME]))
            rows.items[rows.count++] = row;
    }
    return rows;
}

static struct opt_group gather_group(const struct option_rows *rows, const char *title)
{
    struct opt *opts = scratch_array(rows->count + 1, sizeof *opts), *next = opts;

    for (struct option_row *row = rows->items; row < rows->items + rows->count; row++) {
        if (!text_equal(row->cells[GROUP], title))
            continue;
        row->is_placed = true;
        *next++ = (struct opt){ row->cells[NAME], row->cells[VALUE_NAME], row->cells[HELP],
                                .letter = *(row->cells[LETTER] ? row->cells[LETTER] : ""),
                                .text = &row->value };
    }
    *next = (struct opt){ 0 };
    return (struct opt_group){ title, opts };
}

const struct opt_group *listing_read(char *listing, const char *scopes)
{
    const struct option_rows rows = read_rows(listing, scopes);
    struct opt_group *groups = scratch_array(rows.count + 2, sizeof *groups), *next = groups;

    *next = gather_group(&rows, COMMON_OPTIONS);
    next += next->opts->name != NULL;
    for (size_t i = 0; i < rows.count; i++)
        if (!rows.items[i].is_placed)
            *next++ = gather_group(&rows, rows.items[i].cells[GROUP]);
    *next = (struct opt_group){ 0 };
    return groups;
}
