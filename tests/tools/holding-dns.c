/* holding-dns: a name server on 192.0.2.1:5353, for a test's own network namespace. Every name has
 * the address 192.0.2.11 for a second. It prints "held" for each query about a name that starts
 * with h, and keeps the answer back. A datagram too short for a query has it send them all at once,
 * and print "released". */
#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum { MOST_HELD = 40000, QUERY_BYTES = 100 };

static const unsigned char record[] = { 0xC0, NS_HFIXEDSZ, 0, ns_t_a, 0,   ns_c_in, 0, 0,
                                        0,    1,           0, 4,      192, 0,       2, 11 };

static struct query {
    struct sockaddr_in from;
    unsigned char bytes[QUERY_BYTES + sizeof record];
    size_t len;
} held[MOST_HELD + 1];

static void answer(int fd, struct query *query)
{
    const size_t end = NS_HFIXEDSZ + strlen((char *)query->bytes + NS_HFIXEDSZ) + 1 + NS_QFIXEDSZ;

    if (end > query->len)
        return;
    query->bytes[2] |= 0x80; /* a response */
    query->bytes[7] = 1;     /* with one answer */
    query->bytes[11] = 0;    /* and nothing more */
    memcpy(query->bytes + end, record, sizeof record);
    sendto(fd, query->bytes, end + sizeof record, 0, (struct sockaddr *)&query->from,
           sizeof query->from);
}

int main(void)
{
    const struct sockaddr_in own = { AF_INET, htons(5353), { inet_addr("192.0.2.1") } };
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    size_t count = 0;

    if (fd == -1 || bind(fd, (const struct sockaddr *)&own, sizeof own) == -1) {
        perror("holding-dns");
        return 1;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (;;) {
        struct query *query = memset(&held[count], 0, sizeof *query);
        const ssize_t got =
            recvfrom(fd, query->bytes, QUERY_BYTES, 0, (struct sockaddr *)&query->from,
                     &(socklen_t){ sizeof query->from });

        query->len = got > 0 ? (size_t)got : 0;
        if (query->len <= NS_HFIXEDSZ) {
            while (count > 0)
                answer(fd, &held[--count]);
            puts("released");
        } else if (query->bytes[NS_HFIXEDSZ + 1] != 'h') {
            answer(fd, query);
        } else if (count < MOST_HELD) {
            count++;
            puts("held");
        }
    }
}
