/* Options are declared once: parsing, defaults, ENDPIPE_* variables, range errors and --help all
 * come from these tables. A module with options exports a table that points at its own variables.
 */
#ifndef OPTS_H
#define OPTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Exactly one of flag, text, number and duration_ms is set. A table ends with { 0 }. */
struct opt {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    const char *fallback; /* read like a given value; NULL leaves the variable as it is */
    char letter;
    bool *flag;
    const char **text;
    int64_t *number, *duration_ms;
    int64_t min, max; /* for numbers and durations */
};

struct program {
    const char *name;
    const char *usage; /* what follows the name */
    const char *about;
    const char *example;
    const char *exit_status;         /* NULL for the usual three */
    const struct opt *const *tables; /* ends with NULL */
};

struct operands {
    char **items;
    size_t count;
};

/* Sets every variable from its default, the environment and the command line, in that order, and
 * returns the other arguments. Exits after --help and --version, and dies on misuse. */
struct operands opts_parse(const struct program *program, int argc, char **argv);

#endif
