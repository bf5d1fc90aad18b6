/* Options are declared once: parsing, defaults, ENDPIPE_* variables, range errors and --help all
 * come from these tables. A module with options exports a table that points at its own variables.
 * A new name also goes into variables.def. */
#ifndef BASE_OPTS_H
#define BASE_OPTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/texts.h"

/* Exactly one of flag, text, list, number and duration_ms is set. A table ends with { 0 }. */
struct opt {
    const char *name;
    const char *value_name; /* NULL for a switch */
    const char *help;
    const char *fallback; /* the default, as text; NULL leaves the variable as it is */
    char letter;
    bool common; /* most users need it, so a pipeline's --help shows it first */
    bool *flag;
    const char **text;
    struct texts *list; /* gets the value each time that the option is given */
    int64_t *number, *duration_ms;
    int64_t min, max; /* for numbers and durations */
};

#define COMMON_OPTIONS "Common options" /* their group in a pipeline's --help */

struct opt_group {
    const char *title;
    const struct opt *opts;
    /* The job or command that these options are for, or NULL if they always apply. Pipelines choose
     * by it, and take none whose scope is "standalone". */
    const char *scope;
};

struct program {
    const char *name;
    const char *usage; /* what follows the name */
    const char *about;
    const char *example;
    const char *exit_status;        /* NULL for the usual three */
    const struct opt_group *groups; /* ends with { 0 } */
    bool is_pipeline; /* its example is part of "about", and none of its values may be empty */
};

struct operands {
    char **items;
    size_t count;
};

/* Sets every variable from its default, the environment and the command line, in that order, and
 * returns the other arguments. Exits after --help, --version and --list-options, and dies on
 * misuse. */
struct operands opts_parse(const struct program *program, int argc, char **argv);

/* The option's present value as the command line spells it, in scratch, or NULL if it has none. */
const char *opt_value(const struct opt *opt);

#endif
