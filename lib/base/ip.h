/* IP addresses, read and printed as Kubernetes does. */
#ifndef BASE_IP_H
#define BASE_IP_H

#include <stdbool.h>
#include <stdint.h>

enum family { FAMILY_IPV4, FAMILY_IPV6, FAMILY_COUNT };

#define FAMILY_BIT(family) (1U << (family))
#define ALL_FAMILIES (FAMILY_BIT(FAMILY_COUNT) - 1)

/* IPv4 uses the first four bytes, and the rest are zero, so memcmp compares addresses. */
struct ip {
    uint8_t family; /* an enum family */
    uint8_t bytes[16];
};

struct ip_text {
    char text[46];
};

/* Lenient, like the controllers: leading zeros are decimal, and ::ffff:1.2.3.4 is IPv4. */
bool ip_parse(const char *text, struct ip *addr);

/* The canonical form, which is the only one that the server takes in a slice. */
struct ip_text ip_format(const struct ip *addr);

/* Why the server would refuse a whole object for listing this address, or NULL. */
const char *ip_unpublishable(const struct ip *addr);

const char *family_name(enum family family);

/* FAMILY_COUNT for anything but "IPv4" and "IPv6". */
enum family family_named(const char *name);

/* A CIDR range. Bits is at most the length of its family's addresses. */
struct ip_range {
    struct ip base;
    unsigned bits;
};

/* Takes an address, with or without /BITS. */
bool ip_range_parse(const char *text, struct ip_range *range);

bool ip_range_covers(const struct ip_range *range, const struct ip *addr);

#endif
