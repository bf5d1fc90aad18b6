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
    /* Every record has a time, and most share their second with the one before. */
    static char second_text[40];
    static time_t second;
    const int ms = (int)((unix_ms % 1000 + 1000) % 1000);
    const time_t seconds = (time_t)((unix_ms - ms) / 1000);
    char *text = scratch_alloc(sizeof second_text + 8), *p;

    if (seconds != second || !*second_text) {
        struct tm tm = { 0 };

        gmtime_r(&seconds, &tm);
        strftime(second_text, sizeof second_text, "%Y-%m-%dT%H:%M:%S.", &tm);
        second = seconds;
    }
    p = stpcpy(text, second_text);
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

static int64_t days_since_1970(int year, int month, int day)
{
    /* Years start in March here, so that the leap day comes last. */
    const int y = year - (month <= 2), m = (month + 9) % 12;

    return y * 365LL + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5 + day - 719469;
}

/* Every pod has two times, and strptime and timegm made up a tenth of the cost of reading one. */
bool time_parse(const char *text, int64_t *unix_ms)
{
    enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND };
    int part[] = { [SECOND] = 0 }, at = YEAR;
    struct tm zone = { 0 };
    int64_t ms, hours;

    for (const char *shape = "0000-00-00T00:00:00"; *shape; shape++, text++) {
        if (*shape == '0' && *text >= '0' && *text <= '9')
            part[at] = part[at] * 10 + *text - '0';
        else if (*shape == *text)
            at++;
        else
            return false;
    }
    if (part[MONTH] < 1 || part[MONTH] > 12 || part[DAY] < 1 || part[DAY] > 31 || part[HOUR] > 23 ||
        part[MINUTE] > 59 || part[SECOND] > 60)
        return false;
    ms = read_thousandths(&text);
    text = *text == 'Z' ? text + 1 : strptime(text, "%z", &zone);
    if (!text || *text)
        return false;
    hours = days_since_1970(part[YEAR], part[MONTH], part[DAY]) * 24 + part[HOUR];
    *unix_ms = ((hours * 60 + part[MINUTE]) * 60 + part[SECOND] - zone.tm_gmtoff) * 1000 + ms;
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
