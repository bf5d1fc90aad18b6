#include "resolver.h"

#include <event2/dns.h>

#include "alarm.h"
#include "clock.h"
#include "dnstcp.h"
#include "loop.h"
#include "mem.h"
#include "targetlist.h"

enum {
    MIN_TTL_S = 1,
    MAX_TTL_S = 30,  /* evdns ignores the TTL of a CNAME, which is what a failover changes */
    EVDNS_MOST = 32, /* addresses; it drops the rest of a datagram without a word */
    RETRY_S = 2,
    DENIALS = 3, /* "no such name" this many times in a row is believed */
};

struct query {
    struct refresh *refresh;
    enum family family;
    bool over_tcp;
};

/* Outlives a stopped lookup until its last query has come back. */
struct refresh {
    struct lookup *lookup; /* NULL once stopped */
    struct alarm alarm;
    struct query queries[FAMILY_COUNT];
    unsigned pending, failed; /* FAMILY_BITs */
    struct answer found;
    const char *error;
    int ttl_s, denials;
};

static const char *servers;
static struct evdns_base *dns;

const struct opt resolver_options[] = { { "dns-server", "ADDRESS[:PORT],...",
                                          "ask these, not those in /etc/resolv.conf",
                                          .text = &servers },
                                        { 0 } };

void answer_add(struct answer *answer, const struct addr *addr)
{
    size_t at = 0;

    while (at < answer->count && memcmp(&answer->addresses[at], addr, sizeof *addr) < 0)
        at++;
    if (at < answer->count && memcmp(&answer->addresses[at], addr, sizeof *addr) == 0)
        return;
    /* Which are kept must not depend on their order, which servers rotate. */
    if (answer->count == MAX_ADDRESSES_A_NAME) {
        answer->overflows = true;
        if (at == answer->count)
            return;
        answer->count--;
    }
    answer->addresses = xreallocarray(answer->addresses, answer->count + 1, sizeof *addr);
    memmove(answer->addresses + at + 1, answer->addresses + at,
            (answer->count++ - at) * sizeof *addr);
    answer->addresses[at] = *addr;
}

bool answer_equal(const struct answer *a, const struct answer *b)
{
    return a->count == b->count && a->overflows == b->overflows &&
           (!a->count || memcmp(a->addresses, b->addresses, a->count * sizeof(struct addr)) == 0);
}

void answer_free(struct answer *answer)
{
    free(answer->addresses);
    *answer = (struct answer){ 0 };
}

void resolver_init(void)
{
    const struct target_list list = targets_parse(servers ? servers : "");
    bool ok = list.bad_count == 0;

    for (size_t i = 0; i < list.count; i++)
        ok = ok && !list.items[i].name;
    if (!ok)
        diag_die(EXIT_CONFIG, "--dns-server: \"%s\" is not a list of addresses", servers);
}

static void keep_quiet(int is_warning, const char *message)
{
    (void)is_warning, (void)message;
}

/* Search domains are not read: they are those of our own namespace, not of the Service's. */
static void open_dns(void)
{
    static const char *const settings[][2] = {
        { "timeout", "2" },
        { "attempts", "2" },
        { "max-inflight", "1000" },
        { "randomize-case", "0" },
    };
    const struct target_list list = targets_parse(servers ? servers : "");

    evdns_set_log_fn(keep_quiet);
    if (!dns && !(dns = evdns_base_new(loop_base(), 0)))
        mem_exhausted();
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        evdns_base_set_option(dns, settings[i][0], settings[i][1]);
    for (size_t i = 0; i < list.count; i++)
        evdns_base_nameserver_ip_add(dns, target_format(&list.items[i]));
    if (list.count == 0)
        evdns_base_resolv_conf_parse(dns, DNS_OPTION_NAMESERVERS, "/etc/resolv.conf");
}

static void conclude(struct refresh *refresh)
{
    struct lookup *lookup = refresh->lookup;
    struct answer answer = refresh->found;
    const bool denied = answer.count == 0 && !refresh->failed;
    const int wait_s = denied || refresh->failed ? RETRY_S : refresh->ttl_s;

    refresh->denials = denied ? refresh->denials + (refresh->denials < DENIALS) : 0;
    for (size_t i = 0; i < lookup->last.count; i++) {
        const struct addr *old = &lookup->last.addresses[i];

        if (denied ? refresh->denials < DENIALS : refresh->failed & FAMILY_BIT(old->family))
            answer_add(&answer, old);
    }
    refresh->found = (struct answer){ 0 };
    alarm_set(&refresh->alarm, clock_now_ms() + (int64_t)wait_s * 1000);
    lookup->answered(lookup, answer,
                     denied ? "no such name, or no address of the Service's IP family "
                              "(search domains and /etc/hosts do not apply)"
                            : refresh->error);
}

static void free_refresh(struct refresh *refresh)
{
    answer_free(&refresh->found);
    free(refresh);
}

/* An IPv4 address inside an AAAA record is dropped: it would be dialled as the IPv4 address. */
static void take_addresses(struct refresh *refresh, enum family family, const uint8_t *bytes,
                           int count)
{
    static const uint8_t mapped[12] = { [10] = 0xFF, 0xFF };
    const size_t size = dns_address_size(family);

    for (int i = 0; i < count; i++, bytes += size) {
        struct addr addr = { .family = (uint8_t)family };

        memcpy(addr.bytes, bytes, size);
        if (family == FAMILY_IPV4 || memcmp(addr.bytes, mapped, sizeof mapped) != 0)
            answer_add(&refresh->found, &addr);
    }
}

static void replied(int code, char type, int count, int ttl_s, void *addresses, void *context)
{
    struct query *query = context;
    struct refresh *refresh = query->refresh;

    if ((code == DNS_ERR_TRUNCATED || count >= EVDNS_MOST) && !query->over_tcp && refresh->lookup) {
        query->over_tcp = true;
        dns_tcp_resolve(dns, refresh->lookup->name, query->family, replied, query);
        return;
    }
    if (code == DNS_ERR_NONE &&
        type == (query->family == FAMILY_IPV4 ? DNS_IPv4_A : DNS_IPv6_AAAA)) {
        take_addresses(refresh, query->family, addresses, count);
        if (ttl_s < refresh->ttl_s)
            refresh->ttl_s = ttl_s < MIN_TTL_S ? MIN_TTL_S : ttl_s;
    } else if (code != DNS_ERR_NOTEXIST && code != DNS_ERR_NODATA) {
        refresh->failed |= FAMILY_BIT(query->family);
        refresh->error = query->over_tcp ? "the answer is too large for UDP, and TCP gave none"
                                         : evdns_err_to_string(code);
    }
    refresh->pending &= ~FAMILY_BIT(query->family);
    if (!refresh->pending)
        (refresh->lookup ? conclude : free_refresh)(refresh);
}

static void ask(struct alarm *alarm)
{
    struct refresh *refresh = OWNER_OF(alarm, struct refresh, alarm);
    const struct lookup *lookup = refresh->lookup;

    if (!dns || evdns_base_count_nameservers(dns) == 0)
        open_dns();
    refresh->pending = lookup->families;
    refresh->failed = 0;
    refresh->error = NULL;
    refresh->ttl_s = MAX_TTL_S;
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        struct query *query = &refresh->queries[family];

        *query = (struct query){ .refresh = refresh, .family = family };
        if (lookup->families & FAMILY_BIT(family) &&
            (evdns_base_count_nameservers(dns) == 0 ||
             !(family == FAMILY_IPV4 ? evdns_base_resolve_ipv4 : evdns_base_resolve_ipv6)(
                 dns, lookup->name, DNS_QUERY_NO_SEARCH, replied, query)))
            replied(DNS_ERR_UNKNOWN, 0, 0, 0, NULL, query);
    }
}

void lookup_start(struct lookup *lookup)
{
    lookup_stop(lookup);
    lookup->refresh = xcalloc(1, sizeof *lookup->refresh);
    lookup->refresh->lookup = lookup;
    lookup->refresh->alarm.ring = ask;
    alarm_set(&lookup->refresh->alarm, clock_now_ms());
}

void lookup_stop(struct lookup *lookup)
{
    struct refresh *refresh = lookup->refresh;

    if (!refresh)
        return;
    alarm_clear(&refresh->alarm);
    refresh->lookup = NULL;
    lookup->refresh = NULL;
    if (!refresh->pending)
        free_refresh(refresh);
}
