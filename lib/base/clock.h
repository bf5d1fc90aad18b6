/* The monotonic clock for every deadline; the wall clock only for what people read. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Keeps counting while the machine is suspended, and is not affected by changes of the date. */
int64_t clock_now_ms(void);
int64_t clock_wall_ms(void);

/* RFC 3339 in UTC with milliseconds, in scratch. */
const char *time_format(int64_t unix_ms);

/* Reads RFC 3339, with or without a fraction. */
bool time_parse(const char *text, int64_t *unix_ms);

/* Reads "500ms", "2s", "1.5s", "1m30s" or "2h". A bare number is refused, "0" aside. */
bool duration_parse(const char *text, int64_t *ms);

#endif
