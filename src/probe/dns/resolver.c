#include "probe/dns/resolver.h"

#include <arpa/nameser.h>

#include "base/clock.h"
#include "base/hash.h"
#include "probe/dns/c_ares.h"
#include "probe/dns/dns.h"
#include "probe/dns/srv.h"
#include "probe/timing/pacer.h"
#include "probe/timing/timer.h"
#include "stage/stage.h"

enum {
    MIN_TTL_S = 1,
    MAX_TTL_S = 30, /* so that a long time to live cannot hide a failover */
    RETRY_S = 2,
    QUERIES_A_MS = 2,
    BYTES_LIKE_A_QUERY = 2048, /* a long reply costs as much as several queries */
    NOTICED_WAIT_MS = 1000,
    SMALLEST_ADDRESS_RECORD = 15, /* in bytes */
};

struct family_query {
    struct dns_query query;
    struct dns_lookup *lookup;
};

/* A name that is looked up repeatedly. Each round sends a query for each family, or one for SRV
 * records. After resolver_remove, the struct lasts until its queries have ended. */
struct dns_lookup {
    UT_hash_handle hh;
    int64_t id;
    unsigned families, pending; /* FAMILY_BITs */
    struct coarse_timer timer;
    struct fair_share *group;
    struct fair_item turn; /* its weight is the cost of the last round */
    int64_t queued_ms;
    struct family_query queries[FAMILY_COUNT];
    struct lookup_report report;
    int ttl_s;
    bool wants_srv, answered, removed, interrupted;
    char name[];
};

static struct dns_lookup *lookups;
static size_t unanswered;

/* Only this rate limits the queries in flight, so unanswered queries delay no others. */
static void begin_round(struct fair_item *turn);
static struct pacer rounds = { QUERIES_A_MS, begin_round };

static void free_lookup(struct dns_lookup *lookup)
{
    answer_free(&lookup->report.answer);
    free(lookup);
}

static void finish_round(struct dns_lookup *lookup)
{
    const struct lookup_report *report = &lookup->report;
    const int wait_s = report->failed || report->answer.count + report->record_count == 0
                           ? RETRY_S
                           : lookup->ttl_s;

    if (lookup->interrupted) { /* the name servers have changed, so ask the new ones now */
        coarse_timer_set(&lookup->timer, clock_now_ms());
        return;
    }
    lookup_report_put(stage_out(), lookup->id, report);
    unanswered -= !lookup->answered;
    lookup->answered = true;
    coarse_timer_set(&lookup->timer, clock_now_ms() + wait_s * 1000LL);
}

static void limit_ttl(struct dns_lookup *lookup, int64_t ttl_s)
{
    if (ttl_s < lookup->ttl_s)
        lookup->ttl_s = ttl_s < MIN_TTL_S ? MIN_TTL_S : (int)ttl_s;
}

/* An IPv4 address inside an AAAA record is dropped: it would be dialled as the IPv4 address. */
static void add_address(struct dns_lookup *lookup, const struct ip *addr, int ttl_s)
{
    static const struct ip_range mapped = { { FAMILY_IPV6, { [10] = 0xFF, 0xFF } }, 96 };

    if (!ip_range_covers(&mapped, addr))
        answer_add(&lookup->report.answer, addr);
    limit_ttl(lookup, ttl_s);
}

static int read_addresses(struct dns_lookup *lookup, enum family family, struct span reply)
{
    int count = (int)(reply.len / SMALLEST_ADDRESS_RECORD) + 1;
    struct ares_addrttl *v4 = scratch_array((size_t)count, sizeof *v4);
    struct ares_addr6ttl *v6 = scratch_array((size_t)count, sizeof *v6);
    const unsigned char *bytes = (const unsigned char *)reply.p;
    const int status = family == FAMILY_IPV4
                           ? ares_parse_a_reply(bytes, (int)reply.len, NULL, v4, &count)
                           : ares_parse_aaaa_reply(bytes, (int)reply.len, NULL, v6, &count);

    for (int i = 0; status == ARES_SUCCESS && i < count; i++) {
        struct ip addr = { .family = (uint8_t)family };

        if (family == FAMILY_IPV4)
            memcpy(addr.bytes, &v4[i].ipaddr, sizeof v4[i].ipaddr);
        else
            memcpy(addr.bytes, &v6[i].ip6addr, sizeof v6[i].ip6addr);
        add_address(lookup, &addr, family == FAMILY_IPV4 ? v4[i].ttl : v6[i].ttl);
    }
    return status;
}

/* The records need only be in scratch: an SRV round has one query, and is reported at once. */
static int read_srv_records(struct dns_lookup *lookup, struct span reply)
{
    struct srv_answer answer;
    const int status = srv_parse(reply, &answer);

    lookup->report.records = answer.records;
    lookup->report.record_count = answer.count;
    lookup->report.answer.overflows = answer.overflows;
    limit_ttl(lookup, answer.ttl_s);
    return status;
}

static const char *describe_failure(const struct dns_query *query, int status)
{
    if (query->transport == DNS_NEEDS_TCP)
        return "the answer is too large for UDP, and TCP gave none";
    if (status == ARES_ETIMEOUT)
        return "no name server answered in time";
    if (status == ARES_ECONNREFUSED || status == ARES_ESERVFAIL || status == ARES_EREFUSED ||
        status == ARES_ENOTIMP)
        return "every name server is down, failed or refused";
    return ares_strerror(status);
}

static void query_done(struct dns_query *query, int status, struct span reply)
{
    const struct scratch_mark mark = scratch_mark();
    struct dns_lookup *lookup = OWNER_OF(query, struct family_query, query)->lookup;
    const enum family family = query->type == ns_t_a ? FAMILY_IPV4 : FAMILY_IPV6;
    const unsigned families = lookup->wants_srv ? lookup->families : FAMILY_BIT(family);

    if (status == ARES_SUCCESS)
        status = lookup->wants_srv ? read_srv_records(lookup, reply)
                                   : read_addresses(lookup, family, reply);
    if (status != ARES_SUCCESS && status != ARES_ENOTFOUND && status != ARES_ENODATA) {
        lookup->report.failed |= families;
        lookup->report.error = describe_failure(query, status);
    }
    lookup->turn.weight += 1 + (query->transport != DNS_OVER_UDP) + reply.len / BYTES_LIKE_A_QUERY;
    lookup->interrupted |= status == ARES_EDESTRUCTION;
    lookup->pending &= ~families;
    if (!lookup->pending)
        (lookup->removed ? free_lookup : finish_round)(lookup);
    scratch_release(mark);
}

static void become_due(struct coarse_timer *timer)
{
    struct dns_lookup *lookup = OWNER_OF(timer, struct dns_lookup, timer);

    lookup->queued_ms = clock_now_ms();
    fair_add(lookup->group, &lookup->turn);
}

static void send_query(struct dns_lookup *lookup, struct family_query *one, int type)
{
    if (!one->lookup)
        *one = (struct family_query){ { lookup->name, type, query_done }, lookup };
    dns_send(&one->query);
}

static void begin_round(struct fair_item *turn)
{
    struct dns_lookup *lookup = OWNER_OF(turn, struct dns_lookup, turn);

    answer_free(&lookup->report.answer);
    lookup->report =
        (struct lookup_report){ .throttled = clock_now_ms() - lookup->queued_ms > NOTICED_WAIT_MS };
    lookup->turn.weight = 0;
    lookup->pending = lookup->families;
    lookup->ttl_s = MAX_TTL_S;
    lookup->interrupted = false;
    if (lookup->wants_srv) {
        send_query(lookup, &lookup->queries[0], ns_t_srv);
        return;
    }
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++)
        if (lookup->families & FAMILY_BIT(family))
            send_query(lookup, &lookup->queries[family],
                       family == FAMILY_IPV4 ? ns_t_a : ns_t_aaaa);
}

void resolver_add(const struct resolve_request *request)
{
    struct dns_lookup *lookup = xcalloc(1, sizeof *lookup + strlen(request->name) + 1);

    lookup->id = request->head.id;
    lookup->families = request->srv ? ALL_FAMILIES : request->families;
    lookup->wants_srv = request->srv;
    lookup->timer.fire = become_due;
    lookup->group = fair_join(&rounds.queue, request->head.tenant, request->head.group);
    lookup->turn.weight = !request->srv && request->families == ALL_FAMILIES ? FAMILY_COUNT : 1;
    stpcpy(lookup->name, request->name);
    HASH_ADD(hh, lookups, id, sizeof lookup->id, lookup);
    unanswered++;
    become_due(&lookup->timer);
}

void resolver_remove(int64_t id)
{
    struct dns_lookup *lookup;

    HASH_FIND(hh, lookups, &id, sizeof id, lookup);
    if (!lookup)
        return;
    HASH_DEL(lookups, lookup);
    coarse_timer_clear(&lookup->timer);
    fair_remove(&lookup->turn);
    fair_leave(lookup->group);
    unanswered -= !lookup->answered;
    lookup->removed = true;
    if (!lookup->pending)
        free_lookup(lookup);
}

void resolver_run(void)
{
    pacer_run(&rounds);
}

size_t resolver_unanswered(void)
{
    return unanswered;
}
