#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

enum { MESSAGE_BYTES = 900 }; /* escaped, it still fits one atomic write to a shared pipe */

static const char *program_name = "endpipe";
static void (*on_die)(int status, const char *reason);

void error_format(struct error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
}

void error_prefix(struct error *err, const char *format, ...)
{
    const struct error cause = *err;
    struct error context;
    va_list args;

    va_start(args, format);
    vsnprintf(context.text, sizeof context.text, format, args);
    va_end(args);
    error_format(err, "%s: %s", context.text, cause.text);
}

void diag_init(const char *program)
{
    program_name = program;
}

const char *diag_program(void)
{
    return program_name;
}

void diag_on_die(void (*last_words)(int status, const char *reason))
{
    on_die = last_words;
}

/* Allocates nothing: it also reports that memory has run out. */
static void print_line(const char *message)
{
    char line[4 * MESSAGE_BYTES + 64];
    size_t used = (size_t)snprintf(line, 62, "%.50s: ", program_name);

    used += utf8_escape(line + used, sizeof line - used, message);
    line[used++] = '\n';
    fwrite(line, 1, used, stderr);
}

void diag_warn(const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    print_line(message);
}

void diag_die(enum exit_status status, const char *format, ...)
{
    void (*const last_words)(int, const char *) = on_die;
    char message[MESSAGE_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    print_line(message);
    on_die = NULL;
    if (last_words)
        last_words((int)status, message);
    exit((int)status);
}
