/* IP addresses, read and printed as Kubernetes does. */
#ifndef ADDR_H
#define ADDR_H

#include <stdbool.h>
#include <stdint.h>

enum family { FAMILY_IPV4, FAMILY_IPV6, FAMILY_COUNT };

#define FAMILY_BIT(family) (1U << (family))

/* IPv4 uses the first four bytes, and the rest are zero, so memcmp compares addresses. */
struct addr {
    uint8_t family; /* an enum family */
    uint8_t bytes[16];
};

struct addr_text {
    char text[46];
};

/* Lenient, like the controllers: leading zeros are decimal, and ::ffff:1.2.3.4 is IPv4. */
bool addr_parse(const char *text, struct addr *addr);

/* The canonical form, which is the only one that the server takes in a slice. */
struct addr_text addr_format(const struct addr *addr);

/* Why the server would refuse a whole object for listing this address, or NULL. */
const char *addr_unpublishable(const struct addr *addr);

const char *family_name(enum family family);

/* FAMILY_COUNT for anything but "IPv4" and "IPv6". */
enum family family_named(const char *name);

#endif
