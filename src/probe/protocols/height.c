#include "probe/protocols/height.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "json/scan.h"

/* Names match as in Go's decoder, which the nodes and Archway use: letter case is ignored, and of
 * two members with one name the last counts. */
struct span reply_member(struct span value, const char *path)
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
    return path[len] ? reply_member(found, path + len + 1) : found;
}

void height_read(const char *text, int base, bool may_be_signed, struct result *result)
{
    const char *digits = text ? text + (may_be_signed && (*text == '+' || *text == '-')) : "";

    errno = 0;
    result->has_height =
        *digits && !digits[strspn(digits, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")];
    if (result->has_height)
        result->height = strtoll(text, NULL, base);
    result->has_height = result->has_height && errno == 0;
    result->reason = result->has_height ? REASON_OK : REASON_NO_HEIGHT;
}
