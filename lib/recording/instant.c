#include "recording/instant.h"

#include "base/clock.h"
#include "recording/reader.h"
#include "recording/when.h"

enum { AFTERMATH_MS = 3600000 };

/* A recording from a machine whose clock is ahead may end after "now". */
static int64_t latest_in(const char *path, int64_t now_ms)
{
    const int64_t last_ms = recording_last_time(path);

    if (!last_ms || (last_ms <= now_ms && now_ms < last_ms + AFTERMATH_MS))
        return now_ms;
    return last_ms + AFTERMATH_MS;
}

bool instant_parse(const char *text, const char *path, int64_t *ms, struct error *err)
{
    const int64_t now_ms = clock_wall_ms();

    return when_parse(text, now_ms, when_lacks_date(text) ? latest_in(path, now_ms) : 0, ms, err);
}
