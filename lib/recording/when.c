#include "recording/when.h"

#include <ctype.h>
#include <time.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/mem.h"

static struct tm local_time(int64_t ms)
{
    const time_t seconds = (time_t)(ms / 1000);
    struct tm tm = { 0 };

    localtime_r(&seconds, &tm);
    return tm;
}

static const char *formatted(int64_t ms, bool with_date)
{
    const struct tm tm = local_time(ms);
    char text[48];

    strftime(text, sizeof text, with_date ? "%Y-%m-%d %H:%M:%S" : "%H:%M:%S", &tm);
    return scratch_printf("%s.%03d", text, (int)(ms > 0 ? ms % 1000 : 0));
}

const char *when_format(int64_t ms)
{
    const struct tm tm = local_time(ms);

    return scratch_printf("%s %s", formatted(ms, true), tm.tm_zone ? tm.tm_zone : "");
}

const char *when_format_beside(int64_t ms, int64_t beside_ms)
{
    const struct tm tm = local_time(ms), beside = local_time(beside_ms);

    return formatted(ms, tm.tm_year != beside.tm_year || tm.tm_yday != beside.tm_yday);
}

bool when_lacks_date(const char *text)
{
    text += strspn(text, " ");
    return text[strspn(text, "0123456789")] == ':';
}

/* Takes "10m ago", "1h 30m ago" and "10 minutes ago". */
static bool read_ago(const char *text, int64_t *ms)
{
    static const char *const units[] = { "seconds", "secs", "minutes", "mins", "hours", "days" };
    const size_t len = strlen(text);
    struct buf brief = { 0 };

    if (len < 4 || strcmp(text + len - 3, "ago") != 0)
        return false;
    for (const char *p = text; p < text + len - 3; p++) {
        const size_t word = strspn(p, "abcdefghijklmnopqrstuvwxyz");

        if (*p != ' ')
            buf_add_char(&brief, *p);
        for (size_t i = 0; word > 2 && i < COUNT_OF(units); i++) {
            if (strncmp(p, units[i], word) == 0) {
                p += word - 1;
                break;
            }
        }
    }
    return duration_parse(buf_to_scratch(&brief), ms);
}

/* Reads "03:12", "03:12:45" or "03:12:45.250". Returns what follows, or NULL. */
static const char *read_time_of_day(const char *text, struct tm *tm, int *thousandths)
{
    const char *rest = strptime(text, "%H:%M", tm);

    *thousandths = 0;
    if (!rest || *rest != ':')
        return rest;
    rest = strptime(rest, ":%S", tm);
    if (rest && *rest == '.') {
        rest++;
        for (int unit = 100; isdigit((unsigned char)*rest); unit /= 10)
            *thousandths += (*rest++ - '0') * unit;
    }
    return rest;
}

/* The zone is "", Z, UTC, an offset, or the local zone's name as when_format prints it. Returns
 * false for a time that does not exist, such as 30 February or an hour that daylight saving
 * skipped. */
static bool resolve(struct tm asked, const char *zone, int64_t *ms)
{
    struct tm offset = { 0 }, made = asked;
    const char *rest = strptime(strcmp(zone, "UTC") == 0 ? "Z" : zone, "%z", &offset);
    const bool local = !rest || *rest;

    made.tm_isdst = -1;
    *ms = (local ? mktime(&made) : timegm(&made) - offset.tm_gmtoff) * (int64_t)1000;
    return (!local || !*zone || text_equal(zone, made.tm_zone)) && made.tm_mday == asked.tm_mday &&
           made.tm_hour == asked.tm_hour;
}

static bool read_calendar(const char *text, int64_t latest_ms, int64_t *ms)
{
    const bool dated = !when_lacks_date(text);
    struct tm tm = { 0 };
    const char *rest = dated ? strptime(text, "%Y-%m-%d", &tm) : text;
    int thousandths;

    if (rest)
        rest = read_time_of_day(rest + (dated && *rest == 'T'), &tm, &thousandths);
    if (!rest || (dated && tm.tm_year < 70))
        return false;
    rest += strspn(rest, " ");
    for (int days_back = -1; days_back <= 2; days_back++) {
        const struct tm day = dated ? tm : local_time(latest_ms - days_back * 86400000LL);

        tm.tm_year = day.tm_year;
        tm.tm_mon = day.tm_mon;
        tm.tm_mday = day.tm_mday;
        if (resolve(tm, rest, ms) && (dated || *ms + thousandths <= latest_ms)) {
            *ms += thousandths;
            return true;
        }
    }
    return false;
}

bool when_parse(const char *text, int64_t now_ms, int64_t latest_ms, int64_t *ms, struct error *err)
{
    char *clean = scratch_printf("%s", text + strspn(text, " "));
    int64_t ago_ms = 0;

    for (size_t len = strlen(clean); len > 0 && isspace((unsigned char)clean[len - 1]);)
        clean[--len] = '\0';
    if (strcmp(clean, "now") == 0 || read_ago(clean, &ago_ms)) {
        *ms = ago_ms < now_ms ? now_ms - ago_ms : 1;
        return true;
    }
    for (char *p = clean; *p; p++)
        *p = (char)toupper((unsigned char)*p);
    return read_calendar(clean, latest_ms, ms) ||
           error_set(err,
                     "\"%s\" is not a time that exists: write 2026-12-24T03:12:00Z, "
                     "\"2026-12-24 03:12\", 03:12 or \"10m ago\"",
                     text);
}
