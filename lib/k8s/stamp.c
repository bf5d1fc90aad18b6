#include "k8s/stamp.h"

#include <inttypes.h>

#include "base/mem.h"

/* No run of writes gets this far, so a higher number is forged, and must not overflow. */
#define HIGHEST_NUMBER (INT64_C(1) << 52)

static bool is_plausible(int64_t number)
{
    return number >= 0 && number < HIGHEST_NUMBER;
}

struct stamp stamp_parse(const char *text)
{
    char *rest;
    struct stamp stamp = { strtoll(text ? text : "", &rest, 10) };

    stamp.series = strtoull(rest, &rest, 16);
    stamp.least = strtoll(rest, NULL, 10);
    return is_plausible(stamp.number) && is_plausible(stamp.least) && stamp.series
               ? stamp
               : (struct stamp){ 0 };
}

const char *stamp_format(struct stamp stamp)
{
    return scratch_printf("%" PRId64 " %" PRIx64, stamp.number, stamp.series);
}

void basis_put(struct buf *out, struct stamp basis)
{
    if (basis.series)
        json_put_string(out, "basis",
                        scratch_printf("%s %" PRId64, stamp_format(basis), basis.least));
}

struct stamp basis_read(const cJSON *members)
{
    return stamp_parse(json_string(members, "basis"));
}
