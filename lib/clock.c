#include "clock.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "mem.h"

static int64_t read_ms(clockid_t id)
{
    struct timespec now;

    clock_gettime(id, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_now_ms(void)
{
    return read_ms(CLOCK_BOOTTIME);
}

int64_t clock_wall_ms(void)
{
    return read_ms(CLOCK_REALTIME);
}

const char *time_format(int64_t unix_ms)
{
    const int ms = (int)((unix_ms % 1000 + 1000) % 1000);
    const time_t seconds = (time_t)((unix_ms - ms) / 1000);
    char *text = scratch_alloc(48), *p = text;
    struct tm tm = { 0 };

    gmtime_r(&seconds, &tm);
    p += strftime(p, 40, "%Y-%m-%dT%H:%M:%S.", &tm);
    for (int unit = 100; unit > 0; unit /= 10)
        *p++ = (char)('0' + ms / unit % 10);
    stpcpy(p, "Z");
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

bool time_parse(const char *text, int64_t *unix_ms)
{
    struct tm tm = { 0 }, zone = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &tm);
    int64_t ms;

    if (!rest)
        return false;
    ms = read_thousandths(&rest);
    rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return false;
    *unix_ms = ((int64_t)timegm(&tm) - zone.tm_gmtoff) * 1000 + ms;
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
