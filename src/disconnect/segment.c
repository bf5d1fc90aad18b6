#include "disconnect/segment.h"

#include <netinet/in.h>
#include <string.h>

enum { TCP_BYTES = 20, HOP_LIMIT = 64, WINDOW = 0xffff };

/* Where the two families keep the fields that they share. The destination follows the source. */
static const struct layout {
    uint8_t first_byte;
    size_t header_bytes, address_bytes, length_at, protocol_at, hop_limit_at, source_at;
    size_t uncounted_bytes; /* the length of an IPv6 packet leaves its header out */
} layouts[FAMILY_COUNT] = {
    [FAMILY_IPV4] = { 0x45, 20, 4, 2, 9, 8, 12, 0 },
    [FAMILY_IPV6] = { 0x60, 40, 16, 4, 6, 7, 8, 40 },
};

static void put_number(uint8_t *p, size_t bytes, size_t number)
{
    for (; bytes > 0; number >>= 8)
        p[--bytes] = (uint8_t)number;
}

static uint32_t number_at(const uint8_t *p, size_t bytes)
{
    uint32_t number = 0;

    for (size_t i = 0; i < bytes; i++)
        number = number << 8 | p[i];
    return number;
}

/* In both families the two addresses come right before the TCP header. The data is zeros, so only
 * its length counts. */
static uint16_t checksum(const uint8_t *addresses, const uint8_t *end, size_t data_bytes)
{
    uint32_t sum = IPPROTO_TCP + TCP_BYTES + (uint32_t)data_bytes;

    for (const uint8_t *p = addresses; p < end; p += 2)
        sum += number_at(p, 2);
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~sum;
}

/* The kernel fills in the checksum of an IPv4 header. */
size_t segment_write(const struct segment *segment, uint8_t packet[SEGMENT_HEADER_BYTES])
{
    const struct tuple *tuple = &segment->tuple;
    const struct layout *ip = &layouts[tuple->to.ip.family];
    const size_t len = ip->header_bytes + TCP_BYTES + segment->data_bytes;
    uint8_t *tcp = packet + ip->header_bytes;

    memset(packet, 0, len);
    packet[0] = ip->first_byte;
    put_number(packet + ip->length_at, 2, len - ip->uncounted_bytes);
    packet[ip->protocol_at] = IPPROTO_TCP;
    packet[ip->hop_limit_at] = HOP_LIMIT;
    memcpy(packet + ip->source_at, tuple->from.ip.bytes, ip->address_bytes);
    memcpy(packet + ip->source_at + ip->address_bytes, tuple->to.ip.bytes, ip->address_bytes);
    memcpy(tcp, tuple->from.port, 2);
    memcpy(tcp + 2, tuple->to.port, 2);
    put_number(tcp + 4, 4, segment->sequence);
    put_number(tcp + 8, 4, segment->acknowledgement);
    tcp[12] = TCP_BYTES / 4 << 4;
    tcp[13] = segment->flags;
    put_number(tcp + 14, 2, WINDOW);
    put_number(tcp + 16, 2, checksum(packet + ip->source_at, tcp + TCP_BYTES, segment->data_bytes));
    return len;
}

static struct ip_port address_at(enum family family, const uint8_t *address, const uint8_t *port)
{
    struct ip ip = { .family = family };

    memcpy(ip.bytes, address, layouts[family].address_bytes);
    return ip_port_of(ip, (uint16_t)number_at(port, 2));
}

bool segment_read(const uint8_t *packet, size_t len, struct segment *segment)
{
    const enum family family = len > 0 && packet[0] >> 4 == 4 ? FAMILY_IPV4 : FAMILY_IPV6;
    const struct layout *ip = &layouts[family];
    const size_t tcp_at = family == FAMILY_IPV4 ? (size_t)(packet[0] & 15) * 4 : ip->header_bytes;
    size_t packet_bytes, header_bytes;
    const uint8_t *tcp;

    if (tcp_at < ip->header_bytes || len < tcp_at + TCP_BYTES ||
        packet[ip->protocol_at] != IPPROTO_TCP)
        return false;
    tcp = packet + tcp_at;
    packet_bytes = number_at(packet + ip->length_at, 2) + ip->uncounted_bytes;
    header_bytes = tcp_at + (size_t)(tcp[12] >> 4) * 4;
    *segment = (struct segment){
        .tuple = { address_at(family, packet + ip->source_at, tcp),
                   address_at(family, packet + ip->source_at + ip->address_bytes, tcp + 2) },
        .sequence = number_at(tcp + 4, 4),
        .acknowledgement = number_at(tcp + 8, 4),
        .flags = tcp[13],
        .data_bytes = packet_bytes > header_bytes ? packet_bytes - header_bytes : 0,
    };
    return true;
}
