/* Changing bytes at random nearly always breaks JSON, and so tests little but the scanner. Most
 * mutations of a text that holds JSON therefore move whole lines and whole values. */
#include "fuzz.h"
#include "json/scan.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static const char *const oddities[] = {
    "null",     "true",      "false",       "0",
    "-1",       "65536",     "1e999",       "9223372036854775808",
    "\"\"",     "[]",        "{}",          "[{}]",
    "[null]",   "{\"\":[]}", "\"\\u0000\"", "\"\\ud800\"",
    "1.5",      "\"/\"",     "\"0\"",       "\"::\"",
    "\"None\"", "\"ADDED\"", "\"DELETED\"", "\"RELIST\"",
};

static size_t below(size_t limit, unsigned *seed)
{
    return (size_t)rand_r(seed) % limit;
}

static struct span any_line(struct span text, unsigned *seed)
{
    const size_t at = below(text.len, seed);
    const char *before = memrchr(text.p, '\n', at);
    const char *end = memchr(text.p + at, '\n', text.len - at);
    const char *start = before ? before + 1 : text.p;

    return (struct span){ start, (size_t)((end ? end + 1 : text.p + text.len) - start) };
}

/* The value that follows the marker, after a random place. May be absent. */
static struct span value_after(struct span text, struct span marker, unsigned *seed)
{
    const size_t at = below(text.len, seed);
    const char *found = memmem(text.p + at, text.len - at, marker.p, marker.len);
    struct scan s;

    if (!found)
        return (struct span){ 0 };
    found += marker.len;
    s = scan_on((struct span){ found, (size_t)(text.p + text.len - found) });
    return scan_value(&s);
}

/* Something to put in the value's place: an oddity, any other value, or one with a like key. */
static struct span stand_in(struct span text, struct span value, unsigned *seed)
{
    const size_t how = below(4, seed);
    const size_t key_len = how > 1 && value.p - text.p >= 6 ? 6 : 2;

    if (how == 0)
        return span_of(oddities[below(COUNT_OF(oddities), seed)]);
    return value_after(text, (struct span){ value.p - key_len, key_len }, seed);
}

/* Returns the new size, or 0 if it cannot be done. */
static size_t replace(char *data, size_t size, size_t max_size, struct span old, struct span new)
{
    char *place;

    if (!old.p || !new.p || size - old.len + new.len > max_size)
        return 0;
    place = data + (old.p - data);
    new.p = scratch_copy(new.p, new.len);
    memmove(place + new.len, place + old.len, size - (size_t)(place - data) - old.len);
    memcpy(place, new.p, new.len);
    return size - old.len + new.len;
}

static size_t rearrange(char *data, size_t size, size_t max_size, unsigned *seed)
{
    const struct span text = { data, size };
    const struct span line = any_line(text, seed), value = value_after(text, span_of("\":"), seed);

    switch (below(6, seed)) {
    case 0:
        return replace(data, size, max_size, line, span_of(""));
    case 1:
        return replace(data, size, max_size, (struct span){ line.p, 0 }, any_line(text, seed));
    default:
        return value.p ? replace(data, size, max_size, value, stand_in(text, value, seed)) : 0;
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    const struct scratch_mark mark = scratch_mark();
    size_t new_size = 0;

    if (size > 0 && data[0] == '{' && below(3, &seed) > 0)
        new_size = rearrange((char *)data, size, max_size, &seed);
    scratch_release(mark);
    return new_size > 0 ? new_size : LLVMFuzzerMutate(data, size, max_size);
}
