#include "base/clock.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/mem.h"

#define TIME_LAYOUT "0000-00-00T00:00:00.000Z"

static int64_t read_ms(clockid_t id)
{
    struct timespec now;

    clock_gettime(id, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_now_ms(void)
{
#ifdef CLOCK_BOOTTIME
    return read_ms(CLOCK_BOOTTIME);
#else
    return read_ms(CLOCK_MONOTONIC); /* which on macOS counts through a suspend too */
#endif
}

int64_t clock_wall_ms(void)
{
    return read_ms(CLOCK_REALTIME);
}

static void put_digits(char *last, int count, int number)
{
    for (; count > 0; count--, number /= 10)
        *last-- = (char)('0' + number % 10);
}

const char *time_format(int64_t unix_ms)
{
    const int ms = (int)((unix_ms % 1000 + 1000) % 1000);
    const time_t seconds = (time_t)((unix_ms - ms) / 1000);
    char *text = scratch_copy(TIME_LAYOUT, strlen(TIME_LAYOUT));
    struct tm tm = { 0 };

    gmtime_r(&seconds, &tm);
    put_digits(text + 3, 4, abs(tm.tm_year + 1900));
    put_digits(text + 6, 2, tm.tm_mon + 1);
    put_digits(text + 9, 2, tm.tm_mday);
    put_digits(text + 12, 2, tm.tm_hour);
    put_digits(text + 15, 2, tm.tm_min);
    put_digits(text + 18, 2, tm.tm_sec);
    put_digits(text + 22, 3, ms);
    return text;
}

/* Reads ".25" as 250, and moves past any further digits. */
static int64_t read_thousandths(const char **text)
{
    int64_t thousandths = 0, unit = 100;

    if (**text != '.')
        return 0;
    for (++*text; isdigit((unsigned char)**text); ++*text, unit /= 10)
        thousandths += (**text - '0') * unit;
    return thousandths;
}

/* Reads the end of a time: Z, or an offset such as +02:00, +0200 or +02. */
static bool read_offset(const char *text, int64_t *seconds)
{
    struct tm offset = { 0 };
    const char *rest = *text == '+' || *text == '-' ? strptime(text + 1, "%H", &offset) : NULL;

    if (rest && *rest)
        rest = strptime(rest + (*rest == ':'), "%M", &offset);
    *seconds = (offset.tm_hour * 3600LL + offset.tm_min * 60LL) * (*text == '-' ? -1 : 1);
    return strcmp(text, "Z") == 0 || (rest && !*rest);
}

bool time_parse(const char *text, int64_t *unix_ms)
{
    struct tm tm = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &tm);
    const int day = tm.tm_mday, second = tm.tm_sec;
    int64_t ms, offset_s, seconds;

    if (!rest || (size_t)(rest - text) != strlen("2006-01-02T15:04:05"))
        return false;
    ms = read_thousandths(&rest);
    tm.tm_sec = 0; /* so that a leap second stays in its day */
    seconds = timegm(&tm) + second;
    if (!read_offset(rest, &offset_s) || tm.tm_mday != day) /* timegm moves 31 February to March */
        return false;
    *unix_ms = (seconds - offset_s) * 1000 + ms;
    return true;
}

static int64_t read_unit_ms(const char **text)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = { { "ms", 1 }, { "s", 1000 }, { "m", 60000 }, { "h", 3600000 }, { "d", 86400000 } };

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strncmp(*text, units[i].name, strlen(units[i].name)) == 0) {
            *text += strlen(units[i].name);
            return units[i].ms;
        }
    }
    return 0;
}

bool duration_parse(const char *text, int64_t *ms)
{
    int64_t total = 0;

    if (strcmp(text, "0") == 0) {
        *ms = 0;
        return true;
    }
    do {
        const char *start = text;
        int64_t whole = 0, thousandths, unit;

        for (; isdigit((unsigned char)*text) && text - start < 9; text++)
            whole = whole * 10 + (*text - '0');
        if (text == start)
            return false;
        thousandths = read_thousandths(&text);
        unit = read_unit_ms(&text);
        if (unit == 0 || total > INT64_MAX / 4)
            return false;
        total += whole * unit + thousandths * unit / 1000;
    } while (*text);
    *ms = total;
    return true;
}
