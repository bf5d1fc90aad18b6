/* Errors as values, one-line diagnostics, and the exit codes that every program shares. */
#ifndef DIAG_H
#define DIAG_H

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

/* Fills err and returns false, so that a failing function can end in one statement. */
bool error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts "context: " in front of what err says. Returns false. */
bool error_wrap(struct error *err, const char *format, ...) PRINTF_LIKE(2);

void diag_init(const char *program);
const char *diag_program(void);

/* Has diag_die call last_words, which may exit by itself, after printing. */
void diag_on_die(void (*last_words)(int status, const char *reason));

/* Prints "program: message" as one line: control characters are shown as escapes. */
void diag_warn(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void diag_die(enum exit_status status, const char *format, ...) PRINTF_LIKE(2);

#endif
