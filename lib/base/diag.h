/* Errors as values, one-line diagnostics, and the exit codes that every program shares. */
#ifndef BASE_DIAG_H
#define BASE_DIAG_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum exit_status {
    EXIT_DONE = 0,
    EXIT_DIFFERS = 1,
    EXIT_CONFIG = 100,   /* a retry cannot help */
    EXIT_TEMPORARY = 111 /* a retry might */
};

struct error {
    char text[512];
};

void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_false(void)
{
    return false;
}

/* Fills err and evaluates to false, so that a failing function can end in one statement. These are
 * macros so that the compiler and the analyzer can see the result. */
#define error_set(...) (error_format(__VA_ARGS__), error_false())

/* Puts "context: " in front of err's text, and evaluates to false. */
#define error_wrap(...) (error_prefix(__VA_ARGS__), error_false())

void diag_init(const char *program);
const char *diag_program(void);

/* Makes diag_die call last_words after printing. The callback may exit by itself. */
void diag_on_die(void (*last_words)(int status, const char *reason));

/* Prints "program: message" as one line: control characters are shown as escapes. */
void diag_warn(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void diag_die(enum exit_status status, const char *format, ...) PRINTF_LIKE(2);

#endif
