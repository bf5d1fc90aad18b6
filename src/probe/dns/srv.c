#include "probe/dns/srv.h"

#include <arpa/nameser.h>

#include "base/limits.h"
#include "base/mem.h"
#include "check/target.h"
#include "probe/dns/c_ares.h"

/* c-ares 1.18 gives no time to live for SRV records. */
static int64_t shortest_ttl_s(struct span reply)
{
    const unsigned char *const bytes = (const unsigned char *)reply.p;
    const int answers = bytes[6] << 8 | bytes[7];
    int64_t shortest_s = INT32_MAX;
    size_t at = NS_HFIXEDSZ;

    for (int i = -1; i < answers && at < reply.len; i++) { /* the question comes first */
        char *name;
        long name_len;
        uint32_t ttl_s = 0;

        if (ares_expand_name(bytes + at, bytes, (int)reply.len, &name, &name_len) != ARES_SUCCESS)
            break;
        ares_free_string(name);
        at += (size_t)name_len + NS_QFIXEDSZ;
        if (i == -1 || at + NS_INT32SZ + NS_INT16SZ > reply.len)
            continue;
        for (int n = 0; n < NS_INT32SZ; n++)
            ttl_s = ttl_s << 8 | bytes[at++];
        at += NS_INT16SZ + (size_t)(bytes[at] << 8 | bytes[at + 1]);
        if (ttl_s < shortest_s)
            shortest_s = ttl_s;
    }
    return shortest_s;
}

static int by_host(const void *left, const void *right)
{
    const struct srv_record *a = left, *b = right;
    const int order = strcmp(a->name, b->name);

    return order ? order : a->port != b->port ? a->port - b->port : a->priority - b->priority;
}

static int by_priority(const void *left, const void *right)
{
    const struct srv_record *a = left, *b = right;

    return a->priority != b->priority ? a->priority - b->priority : by_host(a, b);
}

/* A host and port that are listed twice keep their best priority. Returns how many are left. */
static size_t sort_unique(struct srv_record *records, size_t count)
{
    size_t kept = 0;

    qsort(records, count, sizeof *records, by_host);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || records[i].port != records[kept - 1].port ||
            strcmp(records[i].name, records[kept - 1].name) != 0)
            records[kept++] = records[i];
    qsort(records, kept, sizeof *records, by_priority);
    return kept;
}

int srv_parse(struct span reply, struct srv_answer *answer)
{
    struct ares_srv_reply *list = NULL;
    const int status = ares_parse_srv_reply((const unsigned char *)reply.p, (int)reply.len, &list);
    struct srv_record *records;
    size_t count = 0;

    *answer = (struct srv_answer){ 0 };
    if (status != ARES_SUCCESS || !list)
        return status;
    for (const struct ares_srv_reply *item = list; item; item = item->next)
        count++;
    records = scratch_array(count, sizeof *records);
    count = 0;
    for (const struct ares_srv_reply *item = list; item; item = item->next) {
        struct target host;

        if (item->port && !target_parse(item->host, &host) && host.name && !host.port)
            records[count++] = (struct srv_record){ host.name, item->port, item->priority };
    }
    ares_free_data(list);
    count = sort_unique(records, count);
    *answer =
        (struct srv_answer){ records, count > MAX_ADDRESSES_A_NAME ? MAX_ADDRESSES_A_NAME : count,
                             count > MAX_ADDRESSES_A_NAME, shortest_ttl_s(reply) };
    return ARES_SUCCESS;
}
