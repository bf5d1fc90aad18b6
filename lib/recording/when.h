/* Times as people type and read them, in the zone that TZ names. */
#ifndef RECORDING_WHEN_H
#define RECORDING_WHEN_H

#include <stdint.h>

#include "base/diag.h"

/* Whether the text is a time of day with no date, such as 03:12. */
bool when_lacks_date(const char *text);

/* Reads RFC 3339, "2026-12-24 03:12", "10m ago", "now" and "03:12". A time of day is its last
 * occurrence no later than latest_ms. */
bool when_parse(const char *text, int64_t now_ms, int64_t latest_ms, int64_t *ms,
                struct error *err);

/* "2026-12-24 03:12:00.000 UTC", in scratch. */
const char *when_format(int64_t ms);

/* "03:12:00.000", with the date in front unless it is that of beside_ms. */
const char *when_format_beside(int64_t ms, int64_t beside_ms);

#endif
