#include "health/decide/acceptance.h"

#include <inttypes.h>

#include "base/hash.h"
#include "check/target.h"

static const char *address_part(const struct observed_backend *one)
{
    return scratch_printf("%s/", target_format(&(struct target){ NULL, one->location.addr,
                                                                 one->location.probe_port }));
}

static const char *claim_part(const struct observed_backend *one)
{
    const struct self_report *report = observation_report(one->seen);
    const uint64_t hash = hash_number(hash_number(report->instance, report->lineage.cluster),
                                      report->lineage.timeline);

    return scratch_printf("%s%0*" PRIx32, address_part(one), CLAIM_DIGITS, (uint32_t)hash);
}

const char *acceptance_for(const struct observed_backend *claimant, const struct memory *memory)
{
    const char *claim = claim_part(claimant);

    return memory->acceptance_count ? scratch_printf("%s/%" PRId64, claim, memory->acceptance_count)
                                    : claim;
}

bool acceptance_is_unused(const char *value, const struct memory *memory)
{
    const uint64_t hash = hash_text(0, value);

    if (!value)
        return false;
    if (strchr(value, '/') != strrchr(value, '/'))
        return strtoll(strrchr(value, '/') + 1, NULL, 10) == memory->acceptance_count;
    for (size_t i = 0; i < MAX_ACCEPTANCES_REMEMBERED; i++)
        if (memory->acceptances[i] == hash)
            return false;
    return true;
}

bool acceptance_names_address(const char *value, const struct observed_backend *one)
{
    return span_starts_with(span_of(value), address_part(one));
}

bool acceptance_names_claim(const char *value, const struct observed_backend *one)
{
    return span_starts_with(span_of(value), claim_part(one));
}

/* A value with a number is used up by the count alone, and so takes no room in the list. */
void acceptance_use_up(const char *value, struct memory *memory)
{
    memory->acceptance_count++;
    if (!acceptance_is_unused(value, memory))
        return;
    memmove(memory->acceptances + 1, memory->acceptances,
            sizeof memory->acceptances - sizeof(uint64_t));
    memory->acceptances[0] = hash_text(0, value);
}
