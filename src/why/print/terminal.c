#include "why/print/terminal.h"

#include "base/utf8.h"

void add_printable(struct buf *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        const size_t len = utf8_printable(text, end);

        if (len)
            buf_append(out, text, len);
        else
            buf_printf(out, "\\x%02x", (unsigned char)*text);
        text += len ? len : 1;
    }
}

void add_printable_json(struct buf *out, const char *json)
{
    for (const char *end = json + strlen(json); json < end;) {
        uint32_t code;
        const size_t len = utf8_decode(json, end, &code);

        if (*json == '\n' || utf8_printable(json, end))
            buf_append(out, json, len);
        else
            buf_printf(out, "\\u%04x", len ? (unsigned)code : 0xFFFD);
        json += len ? len : 1;
    }
}

void add_line(struct buf *out, const char *text)
{
    add_printable(out, text);
    buf_add_char(out, '\n');
}

void add_coloured(struct buf *out, enum colour colour, const char *text)
{
    static const int codes[] = { [COLOUR_RED] = 31, [COLOUR_YELLOW] = 33, [COLOUR_GREEN] = 32 };

    if (colour)
        buf_printf(out, "\033[1;%dm", codes[colour]);
    add_printable(out, text);
    if (colour)
        buf_add(out, "\033[0m");
}
