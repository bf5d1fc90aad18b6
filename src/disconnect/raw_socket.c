#include "disconnect/raw_socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include "base/diag.h"

/* A packet counts against its socket's buffer while it waits for a neighbour that does not answer.
 * So the buffers are big, and a dead server cannot fill the one for the clients. */
static const int buffer_bytes = 8 << 20;
static int sockets[FAMILY_COUNT][SIDE_COUNT];

static int open_socket(int domain)
{
    const int fd = socket(domain, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_RAW);

    if (fd == -1 && errno == EPERM)
        diag_die(EXIT_CONFIG, "cannot send resets: that needs the capability NET_RAW");
    if (fd == -1 && errno != EAFNOSUPPORT)
        diag_die(EXIT_TEMPORARY, "cannot open a raw socket: %s", strerror(errno));
    if (fd != -1 &&
        setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &buffer_bytes, sizeof buffer_bytes) == -1)
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
    return fd;
}

void raw_socket_open(void)
{
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        sockets[FAMILY_IPV4][side] = open_socket(AF_INET);
        sockets[FAMILY_IPV6][side] = open_socket(AF_INET6);
    }
}

bool raw_socket_send(const struct segment *segment, enum side to)
{
    const struct ip *ip = &segment->tuple.to.ip;
    struct sockaddr_in ipv4 = { .sin_family = AF_INET };
    struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6 };
    uint8_t packet[SEGMENT_HEADER_BYTES];
    const size_t len = segment_write(segment, packet);
    const int fd = sockets[ip->family][to];

    memcpy(&ipv4.sin_addr, ip->bytes, sizeof ipv4.sin_addr);
    memcpy(&ipv6.sin6_addr, ip->bytes, sizeof ipv6.sin6_addr);
    if (ip->family == FAMILY_IPV4)
        return sendto(fd, packet, len, 0, (struct sockaddr *)&ipv4, sizeof ipv4) != -1;
    return sendto(fd, packet, len, 0, (struct sockaddr *)&ipv6, sizeof ipv6) != -1;
}
