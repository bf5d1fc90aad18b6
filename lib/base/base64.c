#include "base/base64.h"

#include <string.h>

#include "base/mem.h"

const char *base64_decode(const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *bytes = scratch_array(strlen(text) + 1, 1), *end = bytes;
    size_t count = 0, padding = 0;
    unsigned bits = 0;

    for (; *text; text++) {
        const char *digit = strchr(digits, *text);

        if (digit && padding == 0) {
            bits = (bits << 6 | (unsigned)(digit - digits)) & 0xFFFF;
            if (count++ % 4 > 0)
                *end++ = (char)(bits >> (2 * ((4 - count % 4) % 4)));
        } else if (*text == '=') {
            padding++;
        } else if (!strchr(" \t\r\n", *text)) {
            return NULL;
        }
    }
    return padding <= 2 && (count + padding) % 4 == 0 ? bytes : NULL;
}
