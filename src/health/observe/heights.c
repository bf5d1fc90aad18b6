#include "health/observe/heights.h"

#include "base/mem.h"

/* A lenient check judges failures with their round too: if all fail together, all stay. */
void height_set(struct height *height, const struct probe_report *report, const struct check *check)
{
    char *note = (char *)height->latest.result.note;

    text_replace(&note, report->result.note);
    height->latest = *report;
    height->latest.result.note = note;
    height->latest.result.master = NULL;
    height->latest.result.server = (struct self_report){ 0 };
    height->latest.due_ms = report->due_ms > 0 ? report->due_ms : 0;
    height->has_result = true;
    height->pending = report->result.has_height || check->lenient;
}

void height_expect(struct height *height)
{
    if (height->latest.next_ms)
        height->latest.next_ms = 1;
}

void height_free(struct height *height)
{
    if (height)
        free((char *)height->latest.result.note);
    free(height);
}

/* A node that failed last time is not waited for, so that a dead one delays nobody. */
static bool is_awaited(const struct height *height, int64_t round_ms)
{
    return !height->has_result ||
           (!height->pending && height->latest.result.passed && height->latest.next_ms > 0 &&
            height->latest.next_ms <= round_ms);
}

bool heights_are_complete(struct heights all)
{
    int64_t round_ms = -1;

    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->pending && all.items[i]->latest.due_ms > round_ms)
            round_ms = all.items[i]->latest.due_ms;
    for (size_t i = 0; i < all.count; i++)
        if (is_awaited(all.items[i], round_ms))
            return false;
    return round_ms >= 0;
}

void heights_judge(struct heights all, const struct check *check)
{
    int64_t *numbers = scratch_array(all.count, sizeof *numbers), reference;
    size_t known = 0;

    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->latest.result.has_height)
            numbers[known++] = all.items[i]->latest.result.height;
    reference = known ? heights_reference(check, numbers, known) : 0;
    for (size_t i = 0; i < all.count; i++)
        all.items[i]->latest.result.reference = reference;
}

struct result height_take(struct height *height, const struct check *check)
{
    struct result result = height->latest.result;

    height->pending = false;
    if (result.has_height && height_lags(check, result.height, result.reference)) {
        result.reason = REASON_LAG;
        result.passed = false;
    }
    return result;
}

static int by_height(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;

    return (*a > *b) - (*a < *b);
}

int64_t heights_reference(const struct check *check, int64_t *numbers, size_t count)
{
    int64_t reference;

    qsort(numbers, count, sizeof *numbers, by_height);
    for (; count > 1 && *numbers <= 0; count--) /* a node in its first sync says 0 */
        numbers++;
    reference = numbers[check->lag_from == LAG_FROM_HIGHEST ? count - 1 : count / 2];
    return reference > 0 ? reference : 0;
}

bool height_lags(const struct check *check, int64_t height, int64_t reference)
{
    int64_t lag;

    return __builtin_sub_overflow(reference, height, &lag) || lag > check->max_lag;
}
