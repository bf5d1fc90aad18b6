#include "base/utf8.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

size_t utf8_decode(const char *p, const char *end, uint32_t *code)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char lead = (unsigned char)*p;
    const size_t len = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;

    *code = lead;
    if (lead < 0x80)
        return 1;
    if (lead < 0xC0 || lead > 0xF4 || (size_t)(end - p) < len)
        return 0;
    *code = lead & (0x7FU >> len);
    for (size_t i = 1; i < len; i++) {
        if ((p[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (p[i] & 0x3F);
    }
    if (*code < least[len] || *code > 0x10FFFF || (*code >= 0xD800 && *code <= 0xDFFF))
        return 0;
    return len;
}

size_t utf8_length(const char *p, const char *end)
{
    uint32_t code;

    return utf8_decode(p, end, &code);
}

/* These characters change the order in which a terminal shows the text that follows them. */
static bool is_bidi_control(uint32_t code)
{
    return code == 0x061C || code == 0x200E || code == 0x200F ||
           (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

size_t utf8_printable(const char *p, const char *end)
{
    uint32_t code;
    const size_t len = utf8_decode(p, end, &code);

    if (code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029 ||
        is_bidi_control(code))
        return 0;
    return len;
}

size_t utf8_escape(char *to, size_t size, const char *text)
{
    const char *end = text + strlen(text);
    size_t used = 0;

    while (text < end) {
        const size_t len = utf8_printable(text, end), written = len ? len : strlen("\\xNN");

        if (used + written >= size)
            break;
        if (len)
            memcpy(to + used, text, len);
        else
            snprintf(to + used, written + 1, "\\x%02x", (unsigned char)*text);
        used += written;
        text += len ? len : 1;
    }
    to[used] = '\0';
    return used;
}

char *utf8_encode(char *to, uint32_t code)
{
    static const unsigned leads[] = { 0, 0xC0, 0xE0, 0xF0 };
    int more;

    if (code >= 0xD800 && code <= 0xDFFF)
        code = 0xFFFD;
    more = code >= 0x10000 ? 3 : code >= 0x800 ? 2 : code >= 0x80 || code == 0;
    *to++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return to;
}
