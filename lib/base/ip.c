#include "base/ip.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"

static const uint8_t mapped_prefix[12] = { [10] = 0xFF, [11] = 0xFF };

static bool parse_ipv4(const char *text, uint8_t bytes[4])
{
    for (int i = 0; i < 4; i++) {
        unsigned value = 0;

        if ((i > 0 && *text++ != '.') || !isdigit((unsigned char)*text))
            return false;
        while (isdigit((unsigned char)*text) && value <= 255)
            value = value * 10 + (unsigned)(*text++ - '0');
        if (value > 255)
            return false;
        bytes[i] = (uint8_t)value;
    }
    return *text == '\0';
}

bool ip_parse(const char *text, struct ip *addr)
{
    uint8_t bytes[16];

    *addr = (struct ip){ .family = FAMILY_IPV4 };
    if (!strchr(text, ':'))
        return parse_ipv4(text, addr->bytes);
    if (inet_pton(AF_INET6, text, bytes) != 1)
        return false;
    if (memcmp(bytes, mapped_prefix, sizeof mapped_prefix) == 0) {
        memcpy(addr->bytes, bytes + sizeof mapped_prefix, 4);
    } else {
        addr->family = FAMILY_IPV6;
        memcpy(addr->bytes, bytes, sizeof bytes);
    }
    return true;
}

/* libc would use sprintf, which is slow. */
static struct ip_text format_ipv4(const uint8_t *bytes)
{
    struct ip_text out;
    char *p = out.text;

    for (int i = 0; i < 4; i++) {
        if (bytes[i] >= 100)
            *p++ = (char)('0' + bytes[i] / 100);
        if (bytes[i] >= 10)
            *p++ = (char)('0' + bytes[i] / 10 % 10);
        *p++ = (char)('0' + bytes[i] % 10);
        *p++ = i < 3 ? '.' : '\0';
    }
    return out;
}

struct ip_text ip_format(const struct ip *addr)
{
    const uint8_t *b = addr->bytes;
    struct ip_text out;

    if (addr->family == FAMILY_IPV4)
        return format_ipv4(b);
    inet_ntop(AF_INET6, b, out.text, sizeof out.text);
    if (strchr(out.text, '.')) /* libc prints ::102:304 as ::1.2.3.4, and Go does not */
        snprintf(out.text, sizeof out.text, "::%x:%x", b[12] << 8 | b[13], b[14] << 8 | b[15]);
    return out;
}

const char *ip_unpublishable(const struct ip *addr)
{
    static const uint8_t zeros[16];
    const uint8_t *b = addr->bytes;
    const bool v4 = addr->family == FAMILY_IPV4;

    if (memcmp(b, zeros, 16) == 0)
        return "unspecified";
    if (v4 ? b[0] == 127 : memcmp(b, zeros, 15) == 0 && b[15] == 1)
        return "loopback";
    if (v4 ? b[0] == 169 && b[1] == 254 : b[0] == 0xFE && (b[1] & 0xC0) == 0x80)
        return "link-local";
    if (v4 ? b[0] == 224 && b[1] == 0 && b[2] == 0 : b[0] == 0xFF && (b[1] & 0x0F) == 2)
        return "link-local multicast";
    return NULL;
}

const char *family_name(enum family family)
{
    return family == FAMILY_IPV4 ? "IPv4" : "IPv6";
}

enum family family_named(const char *name)
{
    if (text_equal(name, "IPv4"))
        return FAMILY_IPV4;
    return text_equal(name, "IPv6") ? FAMILY_IPV6 : FAMILY_COUNT;
}

bool ip_range_parse(const char *text, struct ip_range *range)
{
    const size_t len = strcspn(text, "/");
    const char *digits = text[len] ? text + len + 1 : NULL;
    unsigned long all, bits;

    if (!ip_parse(scratch_copy(text, len), &range->base))
        return false;
    if (digits && (!*digits || digits[strspn(digits, "0123456789")]))
        return false;
    all = range->base.family == FAMILY_IPV4 ? 32 : 128;
    bits = digits ? strtoul(digits, NULL, 10) : all;
    range->bits = (unsigned)bits;
    return bits <= all;
}

bool ip_range_covers(const struct ip_range *range, const struct ip *addr)
{
    const size_t whole = range->bits / 8;
    const unsigned rest = range->bits % 8;

    return range->base.family == addr->family &&
           memcmp(range->base.bytes, addr->bytes, whole) == 0 &&
           (rest == 0 || (range->base.bytes[whole] ^ addr->bytes[whole]) >> (8 - rest) == 0);
}
