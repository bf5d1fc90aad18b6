#include "base/opts.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/mem.h"
#include "base/portable.h"
#include "base/variables.h"
#include "base/version.h"

static const char usual_exit_status[] = "  0    done, or stopped by a signal\n"
                                        "  100  wrong usage or configuration: a retry cannot help\n"
                                        "  111  a failure that a restart may cure";

static bool is_one_of(const char *value, const char *const words[4])
{
    for (size_t i = 0; i < 4; i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

static void set_flag(const struct opt *opt, const char *value, const char *source)
{
    *opt->flag = is_one_of(value, (const char *const[]){ "1", "true", "yes", "on" });
    if (!*opt->flag && !is_one_of(value, (const char *const[]){ "0", "false", "no", "off" }))
        diag_die(EXIT_CONFIG, "%s: \"%s\" is neither true nor false", source, value);
}

static void set_number(const struct opt *opt, const char *value, const char *source)
{
    char *end;

    errno = 0;
    *opt->number = strtoll(value, &end, 10);
    if (errno || end == value || *end || *opt->number < opt->min || *opt->number > opt->max)
        diag_die(EXIT_CONFIG, "%s: \"%s\" is not a whole number from %" PRId64 " to %" PRId64,
                 source, value, opt->min, opt->max);
}

static void set_duration(const struct opt *opt, const char *value, const char *source)
{
    if (!duration_parse(value, opt->duration_ms))
        diag_die(EXIT_CONFIG, "%s: \"%s\" is not a duration, such as 500ms or 2s", source, value);
    if (*opt->duration_ms < opt->min || *opt->duration_ms > opt->max)
        diag_die(EXIT_CONFIG, "%s: %s is not between %gs and %gs", source, value,
                 (double)opt->min / 1000, (double)opt->max / 1000);
}

static void set(const struct opt *opt, const char *value, const char *source)
{
    if (opt->flag)
        set_flag(opt, value, source);
    else if (opt->number)
        set_number(opt, value, source);
    else if (opt->duration_ms)
        set_duration(opt, value, source);
    else if (opt->list)
        texts_add(opt->list, value);
    else
        *opt->text = value;
}

const char *opt_value(const struct opt *opt)
{
    if (opt->flag)
        return *opt->flag ? "true" : NULL;
    if (opt->number)
        return *opt->number < opt->min ? NULL : scratch_printf("%" PRId64, *opt->number);
    if (opt->duration_ms && *opt->duration_ms >= opt->min)
        return scratch_printf("%" PRId64 ".%03" PRId64 "s", *opt->duration_ms / 1000,
                              *opt->duration_ms % 1000);
    return opt->text ? *opt->text : NULL;
}

static void set_initial(const struct opt *opt)
{
    const char *value = variable_value(opt->name);

    if (opt->fallback)
        set(opt, opt->fallback, opt->name);
    if (value)
        set(opt, value, variable_for(opt->name));
}

enum builtin_option { BUILTIN_HELP, BUILTIN_VERSION, BUILTIN_LIST, BUILTINS };

static const struct opt builtins[BUILTINS + 1] = {
    [BUILTIN_HELP] = { .name = "help", .help = "print this help", .letter = 'h' },
    [BUILTIN_VERSION] = { .name = "version", .help = "print the version" },
    [BUILTIN_LIST] = { .name = "list-options", .help = "print the options for a program to read" },
};

static const char *help_with_default(const struct opt *opt)
{
    return opt->fallback ? scratch_printf("%s (default %s)", opt->help, opt->fallback) : opt->help;
}

static void print_group(const char *title, const struct opt *opt)
{
    if (title)
        printf("\n%s:\n", title);
    for (; opt->name; opt++)
        printf("  %3s --%-26s  %s\n", opt->letter ? scratch_printf("-%c,", opt->letter) : "",
               scratch_printf("%s %s", opt->name, opt->value_name ? opt->value_name : ""),
               help_with_default(opt));
}

static void print_help(const struct program *program)
{
    printf("Usage: %s %s\n\n%s\n", program->name, program->usage, program->about);
    for (const struct opt_group *group = program->groups; group->opts; group++)
        print_group(group > program->groups && text_equal(group->title, group[-1].title)
                        ? NULL
                        : group->title,
                    group->opts);
    print_group("About", builtins);
    printf("\nAn option --some-option can also be set as ENDPIPE_SOME_OPTION.\n");
    if (!program->is_pipeline)
        printf("\nExample:\n  %s\n\nExit status:\n%s\n", program->example,
               program->exit_status ? program->exit_status : usual_exit_status);
}

/* Tabs separate the name, letter, value's name, scope, group and help. A dash stands for none. */
static void print_listing(const struct program *program)
{
    for (const struct opt_group *group = program->groups; group->opts; group++)
        for (const struct opt *opt = group->opts; opt->name; opt++)
            printf("%s\t%c\t%s\t%s\t%s\t%s\n", opt->name, opt->letter ? opt->letter : '-',
                   opt->value_name ? opt->value_name : "-", group->scope ? group->scope : "-",
                   opt->common ? COMMON_OPTIONS : group->title, help_with_default(opt));
}

static _Noreturn void run_builtin(const struct program *program, const struct opt *builtin)
{
    if (builtin == &builtins[BUILTIN_HELP])
        print_help(program);
    else if (builtin == &builtins[BUILTIN_LIST])
        print_listing(program);
    else
        printf("%s (endpipe) %s\n", program->name, ENDPIPE_VERSION);
    exit(EXIT_DONE);
}

enum { MAX_OPTIONS = 128, OPERAND = 1, FIRST_LONG = 256 };

/* The tables, in the form that getopt_long takes. --help, --version and --list-options come
 * first. */
struct getopt_tables {
    const struct opt *opts[MAX_OPTIONS];
    struct option longs[MAX_OPTIONS + 1];
    struct buf letters;
    int count;
};

static void add_options(struct getopt_tables *parser, const struct opt *opt)
{
    for (; opt->name && parser->count < MAX_OPTIONS; opt++, parser->count++) {
        parser->opts[parser->count] = opt;
        parser->longs[parser->count] =
            (struct option){ opt->name, opt->value_name ? required_argument : optional_argument,
                             NULL, FIRST_LONG + parser->count };
        if (opt->letter)
            buf_printf(&parser->letters, "%c%s", opt->letter, opt->value_name ? ":" : "::");
    }
}

/* One option or operand of the command line. */
struct argument {
    const struct opt *opt; /* NULL for an operand or an unknown option */
    const char *word;      /* as typed */
    char *value;
    bool is_operand, is_builtin;
};

/* Abbreviations are refused, or a new option could change what an old command line means. */
static bool next_argument(const struct getopt_tables *parser, int argc, char **argv,
                          struct argument *arg)
{
    const char *word = argv[optind > 0 ? optind : 1];
    const int found = getopt_long(argc, argv, parser->letters.p, parser->longs, NULL);
    const int code = found == ':' ? optopt : found;

    *arg = (struct argument){ .word = word,
                              .value = found == ':' ? NULL : optarg,
                              .is_operand = found == OPERAND };
    for (int i = 0; found != -1 && i < parser->count; i++) {
        const struct opt *opt = parser->opts[i];

        if (code == FIRST_LONG + i ? strcspn(word + 2, "=") == strlen(opt->name)
                                   : code == opt->letter) {
            arg->opt = opt;
            arg->is_builtin = i < BUILTINS;
        }
    }
    if (arg->opt && code < FIRST_LONG && arg->value == word + 2 && *arg->value == '=')
        arg->value++; /* -n=shop, as kubectl takes it */
    return found != -1;
}

static void apply(const struct program *program, const struct argument *arg)
{
    const struct opt *opt = arg->opt;
    const int name_len = arg->word[1] == '-' ? (int)strcspn(arg->word, "=") : 2;

    if (!opt)
        diag_die(EXIT_CONFIG, "unknown option %.*s; see %s --help", name_len, arg->word,
                 program->name);
    /* The stages read an empty variable as unset, so -n "$TYPO" would mean every namespace. */
    if (program->is_pipeline && (arg->value ? !*arg->value : opt->value_name != NULL))
        diag_die(EXIT_CONFIG, "%.*s needs a value", name_len, arg->word);
    if (!arg->value && opt->value_name)
        diag_die(EXIT_CONFIG, "--%s needs a value: %s", opt->name, opt->value_name);
    set(opt, arg->value ? arg->value : "true", scratch_printf("--%s", opt->name));
}

static void refuse_unknown_variables(const struct getopt_tables *parser)
{
    const char *names[MAX_OPTIONS];
    size_t count = 0;

    for (int i = BUILTINS; i < parser->count; i++)
        names[count++] = parser->opts[i]->name;
    variables_refuse_unknown(names, count);
}

struct operands opts_parse(const struct program *program, int argc, char **argv)
{
    struct operands operands = { .items = scratch_array((size_t)argc, sizeof(char *)) };
    struct getopt_tables parser = { 0 };
    struct argument arg;

    diag_init(program->name);
    buf_add(&parser.letters, "-:"); /* operands come in order, and getopt prints nothing */
    add_options(&parser, builtins);
    for (const struct opt_group *group = program->groups; group->opts; group++)
        add_options(&parser, group->opts);
    for (optind = 0; next_argument(&parser, argc, argv, &arg);)
        if (arg.is_builtin)
            run_builtin(program, arg.opt);

    refuse_unknown_variables(&parser);
    for (int i = BUILTINS; i < parser.count; i++)
        set_initial(parser.opts[i]);
    for (optind = 0; next_argument(&parser, argc, argv, &arg);) {
        if (arg.is_operand)
            operands.items[operands.count++] = arg.value;
        else
            apply(program, &arg);
    }
    while (optind < argc)
        operands.items[operands.count++] = argv[optind++];
    buf_free(&parser.letters);
    return operands;
}
