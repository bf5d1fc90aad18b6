#include "check/allow.h"

#include <strings.h>

#include "base/mem.h"
#include "check/target.h"

/* clang-format off */
#define V4(bits, ...) { { FAMILY_IPV4, { __VA_ARGS__ } }, bits }
#define V6(bits, ...) { { FAMILY_IPV6, { __VA_ARGS__ } }, bits }
/* clang-format on */

static const struct {
    struct ip_range range;
    const char *sort;
} forbidden[] = {
    { V4(32, 169, 254, 169, 254), "cloud metadata" },
    { V4(32, 100, 100, 100, 200), "cloud metadata" },                               /* Alibaba */
    { V4(32, 168, 63, 129, 16), "cloud metadata" },                                 /* Azure */
    { V4(32, 192, 0, 0, 192), "cloud metadata" },                                   /* Oracle */
    { V6(32, 0xFD, 0x00, 0x0E, 0xC2), "cloud metadata" },                           /* AWS */
    { V6(128, 0xFD, 0x20, 0x00, 0xCE, [14] = 0x02, 0x54), "cloud metadata" },       /* Google */
    { V6(128, 0xFD, 0, 0, 0xC1, [12] = 0xA9, 0xFE, 0xA9, 0xFE), "cloud metadata" }, /* Oracle */
    { V6(128, 0xFD, 0, 0, 0x42, [15] = 0x42), "cloud metadata" },                   /* Scaleway */
    { V6(128, 0xFD, 0, 0xA9, 0xFE, 0xA9, 0xFE, [15] = 1), "cloud metadata" },       /* Linode */
    { V4(8, 0), "unspecified" },
    { V4(8, 127), "loopback" },
    { V4(16, 169, 254), "link-local" },
    { V4(4, 224), "multicast" },
    { V4(32, 255, 255, 255, 255), "broadcast" },
    { V6(128, 0), "unspecified" },
    { V6(128, [15] = 1), "loopback" },
    { V6(10, 0xFE, 0x80), "link-local" },
    { V6(8, 0xFF), "multicast" },
};

/* Ranges of IPv6 addresses that a gateway or the kernel translates to IPv4. Each row has the offset
 * of the IPv4 address inside them. */
static const struct {
    struct ip_range range;
    size_t at;
} carriers[] = {
    { V6(96, 0), 12 },
    { V6(96, [8] = 0xFF, 0xFF), 12 },
    { V6(96, [10] = 0xFF, 0xFF), 12 },
    { V6(96, 0x00, 0x64, 0xFF, 0x9B), 12 },
    { V6(48, 0x00, 0x64, 0xFF, 0x9B, 0x00, 0x01), 12 },
    { V6(16, 0x20, 0x02), 2 },
};

const char *allow_forbids(const struct ip *addr)
{
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        if (ip_range_covers(&forbidden[i].range, addr))
            return forbidden[i].sort;
    for (size_t i = 0; i < COUNT_OF(carriers); i++) {
        struct ip inner = { .family = FAMILY_IPV4 };

        if (!ip_range_covers(&carriers[i].range, addr))
            continue;
        memcpy(inner.bytes, addr->bytes + carriers[i].at, 4);
        return allow_forbids(&inner);
    }
    return NULL;
}

enum reason allow_verdict(const struct allow *allow, const struct ip *addr)
{
    if (allow_forbids(addr))
        return REASON_FORBIDDEN;
    for (size_t i = 0; i < allow->count; i++)
        if (ip_range_covers(&allow->ranges[i], addr))
            return REASON_OK;
    return allow->any ? REASON_OK : REASON_NOT_ALLOWED;
}

const char *allow_explain(const struct ip *addr)
{
    const char *sort = allow_forbids(addr);

    if (sort)
        return scratch_printf("refused: %s addresses are never allowed", sort);
    return scratch_printf("refused: --allow does not cover it; the operator of endpipe can add "
                          "%s/%d, or a wider range, to --allow (ENDPIPE_ALLOW)",
                          ip_format(addr).text, addr->family == FAMILY_IPV4 ? 32 : 128);
}

static bool read_range(const char *word, struct ip_range *range)
{
    const size_t len = strcspn(word, "/");
    struct target base;
    unsigned most;

    if (target_parse(scratch_copy(word, len), &base) || base.name || base.port)
        return false;
    most = base.addr.family == FAMILY_IPV4 ? 32 : 128;
    *range = (struct ip_range){ base.addr, word[len] ? port_parse(word + len + 1) : most };
    return range->bits <= most && (range->bits > 0 || strcmp(word + len, "/0") == 0);
}

bool allow_parse(const char *text, struct allow *allow, struct error *err)
{
    char *words = text_trim(text), *rest, *word;

    *allow = (struct allow){ 0 };
    for (; (word = strtok_r(words, ",; \t\r\n", &rest)); words = NULL) {
        if (strcasecmp(word, "any") == 0) {
            allow->any = true;
            continue;
        }
        allow->ranges = xreallocarray(allow->ranges, allow->count + 1, sizeof *allow->ranges);
        if (!read_range(word, &allow->ranges[allow->count++])) {
            allow_free(allow);
            return error_set(err, "\"%s\" is not a range such as 192.0.2.0/24, an address, or any",
                             word);
        }
    }
    return true;
}

void allow_free(struct allow *allow)
{
    free(allow->ranges);
    *allow = (struct allow){ 0 };
}
