#include "height.h"

#include <errno.h>
#include <strings.h>

#include "mem.h"
#include "scan.h"

/* Like Go's decoder, which the nodes and Archway use: any letter case, and the last member wins. */
static struct span find(struct span value, const char *path)
{
    const size_t len = strcspn(path, ".");
    struct scan s = scan_on(value);
    struct span key, found = { 0 };

    if (!value.p || !scan_enter(&s, '{'))
        return found;
    while (scan_member(&s, &key)) {
        const struct span member = scan_value(&s);

        if (key.len == len && strncasecmp(key.p, path, len) == 0)
            found = member;
    }
    if (!scan_finish(&s))
        return (struct span){ 0 };
    return path[len] ? find(found, path + len + 1) : found;
}

static bool read_number(const char *text, const struct check *check, int64_t *number)
{
    const int base = check->chain->base;
    const char *digits = text;

    if (base == 16 && strncasecmp(text, "0x", 2) != 0)
        return false;
    digits += base == 16 ? 2 : check->archway && (*text == '+' || *text == '-');
    if (!*digits || digits[strspn(digits, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;
    errno = 0;
    *number = strtoll(text, NULL, base);
    return errno == 0;
}

void height_read(const struct check *check, struct span body, struct result *result)
{
    const struct scratch_mark mark = scratch_mark();
    const struct chain *chain = check->chain;
    const struct span height = find(body, chain->height);
    const char *text = height.p ? json_decode(height) : NULL;

    if (!text || !read_number(text, check, &result->height))
        result->reason = REASON_NO_HEIGHT;
    else if (chain->catching_up && !check->archway &&
             span_is(find(body, chain->catching_up), "true"))
        result->reason = REASON_CATCHING_UP;
    else
        result->reason = REASON_OK;
    result->has_height = result->reason == REASON_OK;
    scratch_release(mark);
}
