#include "opts.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "buf.h"
#include "clock.h"
#include "mem.h"
#include "version.h"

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
    else
        *opt->text = value;
}

static void set_initial(const struct opt *opt)
{
    char *variable = scratch_printf("ENDPIPE_%s", opt->name);
    const char *value;

    for (char *p = variable; *p; p++)
        *p = (char)(*p == '-' ? '_' : toupper((unsigned char)*p));
    if (opt->fallback)
        set(opt, opt->fallback, opt->name);
    value = getenv(variable);
    if (value && *value)
        set(opt, value, variable);
}

static void print_option(const struct opt *opt)
{
    const char *letter = opt->letter ? scratch_printf("-%c,", opt->letter) : "";
    const char *left =
        scratch_printf("  %3s --%s%s%s", letter, opt->name, opt->value_name ? " " : "",
                       opt->value_name ? opt->value_name : "");

    printf("%-34s  %s", left, opt->help);
    if (opt->fallback)
        printf(" (default %s)", opt->fallback);
    putchar('\n');
}

static _Noreturn void print_help(const struct program *program)
{
    printf("Usage: %s %s\n\n%s\n\nOptions:\n", program->name, program->usage, program->about);
    for (const struct opt *const *table = program->tables; *table; table++)
        for (const struct opt *opt = *table; opt->name; opt++)
            print_option(opt);
    print_option(&(struct opt){ .name = "help", .help = "print this help", .letter = 'h' });
    print_option(&(struct opt){ .name = "version", .help = "print the version" });
    printf("\nAn option --some-option can also be set as ENDPIPE_SOME_OPTION.\n");
    printf("\nExample:\n  %s\n\nExit status:\n%s\n", program->example,
           program->exit_status ? program->exit_status : usual_exit_status);
    exit(EXIT_DONE);
}

/* Finds the option that arg names, and the value attached to it, if any. */
static const struct opt *find(const struct program *program, const char *arg, const char **value)
{
    const bool is_long = arg[1] == '-';
    const char *rest = is_long ? arg + strcspn(arg, "=") : arg + 2;
    const struct span name = { arg + 2, (size_t)(rest - arg) - 2 };

    *value = *rest ? rest + (*rest == '=') : NULL;
    for (const struct opt *const *table = program->tables; *table; table++)
        for (const struct opt *opt = *table; opt->name; opt++)
            if (is_long ? span_is(name, opt->name) : opt->letter == arg[1])
                return opt;
    diag_die(EXIT_CONFIG, "unknown option %.*s; see %s --help", (int)(rest - arg), arg,
             program->name);
}

static void answer_questions(const struct program *program, int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            print_help(program);
        if (strcmp(argv[i], "--version") == 0) {
            printf("%s (endpipe) %s\n", program->name, ENDPIPE_VERSION);
            exit(EXIT_DONE);
        }
    }
}

struct operands opts_parse(const struct program *program, int argc, char **argv)
{
    struct operands operands = { .items = argv + 1 };
    bool only_operands = false;

    diag_init(program->name);
    answer_questions(program, argc, argv);
    for (const struct opt *const *table = program->tables; *table; table++)
        for (const struct opt *opt = *table; opt->name; opt++)
            set_initial(opt);
    for (int i = 1; i < argc; i++) {
        const struct opt *opt;
        const char *value;

        if (only_operands || argv[i][0] != '-' || !argv[i][1]) {
            operands.items[operands.count++] = argv[i];
            continue;
        }
        only_operands = strcmp(argv[i], "--") == 0;
        if (only_operands)
            continue;
        opt = find(program, argv[i], &value);
        if (!value && !opt->flag && i + 1 == argc)
            diag_die(EXIT_CONFIG, "--%s needs a value: %s", opt->name, opt->value_name);
        if (!value)
            value = opt->flag ? "true" : argv[++i];
        set(opt, value, scratch_printf("--%s", opt->name));
    }
    return operands;
}
