/* The headers of TCP segments, and the IP packets that carry them. No I/O. */
#ifndef DISCONNECT_SEGMENT_H
#define DISCONNECT_SEGMENT_H

#include <stddef.h>

#include "disconnect/flow.h"

enum { SEGMENT_FIN = 0x01, SEGMENT_SYN = 0x02, SEGMENT_RST = 0x04, SEGMENT_ACK = 0x10 };

/* Enough for an IPv4 header with all its options, and a TCP header without any. */
enum { SEGMENT_HEADER_BYTES = 80 };

struct segment {
    struct tuple tuple;
    uint32_t sequence, acknowledgement;
    uint8_t flags;
    size_t data_bytes; /* a segment that is written has at most one, which is zero */
};

/* Writes the whole IP packet, and returns its length. */
size_t segment_write(const struct segment *segment, uint8_t packet[SEGMENT_HEADER_BYTES]);

/* Reads the start of an IP packet. False unless a TCP header comes right after the IP header. */
bool segment_read(const uint8_t *packet, size_t len, struct segment *segment);

#endif
