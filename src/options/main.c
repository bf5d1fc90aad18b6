/* ep-options: reads a pipeline's command line with the parser that every program uses, and tells
 * the shell which variables to export. */
#include <stdio.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/variables.h"
#include "options/listing.h"

enum { ARG_NAME = 1, ARG_USAGE, ARG_ABOUT, ARG_SCOPES, COMMANDS_FD = 3 };

static const struct program program = {
    .name = "ep-options",
    .usage = "NAME OPERANDS ABOUT SCOPES [ARGUMENT]...",
    .about = "Parses a pipeline's ARGUMENTs by the --list-options of its stages, which come on\n"
             "stdin. Writes commands for bash to descriptor 3, which export the options as\n"
             "ENDPIPE_* variables and put the other arguments in the array \"operands\".",
    .example = "k8s-watch --list-options | ep-options mine '' 'Watches.' '' -n shop 3>&1",
    .groups = (const struct opt_group[]){ { 0 } },
};

/* In scratch. */
static const char *shell_quoted(const char *text)
{
    struct buf out = { 0 };

    buf_add_char(&out, '\'');
    for (; *text; text++) {
        if (*text == '\'')
            buf_add(&out, "'\\''");
        else
            buf_add_char(&out, *text);
    }
    buf_add_char(&out, '\'');
    return buf_to_scratch(&out);
}

static void write_commands(const struct opt_group *groups, struct operands operands)
{
    struct buf out = { 0 };

    for (const struct opt_group *group = groups; group->opts; group++)
        for (const struct opt *opt = group->opts; opt->name; opt++)
            if (*opt->text)
                buf_printf(&out, "export %s=%s\n", variable_for(opt->name),
                           shell_quoted(*opt->text));
    buf_add(&out, "operands=(");
    for (size_t i = 0; i < operands.count; i++)
        buf_printf(&out, " %s", shell_quoted(operands.items[i]));
    if (dprintf(COMMANDS_FD, "%s )\n", buf_to_scratch(&out)) < 0)
        diag_die(EXIT_CONFIG, "descriptor %d is not open for writing", COMMANDS_FD);
}

static char *read_input(void)
{
    struct buf text = { 0 };
    char piece[4096];

    for (size_t len; (len = fread(piece, 1, sizeof piece, stdin)) > 0;)
        buf_append(&text, piece, len);
    return scratch_printf("%s", buf_to_scratch(&text));
}

int main(int argc, char **argv)
{
    struct program pipeline = { .is_pipeline = true };
    struct operands operands;

    if (argc <= ARG_SCOPES || *argv[ARG_NAME] == '-') {
        opts_parse(&program, argc, argv);
        diag_die(EXIT_CONFIG, "usage: %s %s", program.name, program.usage);
    }
    pipeline.name = argv[ARG_NAME];
    pipeline.usage =
        scratch_printf("[OPTION]...%s%s", *argv[ARG_USAGE] ? " " : "", argv[ARG_USAGE]);
    pipeline.about = argv[ARG_ABOUT];
    diag_init(pipeline.name);
    pipeline.groups = listing_read(read_input(), argv[ARG_SCOPES]);
    operands = opts_parse(&pipeline, argc - ARG_SCOPES, argv + ARG_SCOPES);
    if (operands.count > 0 && !*argv[ARG_USAGE])
        diag_die(EXIT_CONFIG, "unexpected argument %s; see %s --help", operands.items[0],
                 pipeline.name);
    write_commands(pipeline.groups, operands);
    return EXIT_DONE;
}
