#include "apply/lease/shortfall.h"

#include <inttypes.h>

enum {
    MAX_NAMED = 32,
    LISTING_PERIODS = 2, /* retry periods, after which a watch with no listing is a lack */
};

/* The kinds whose objects become targets. */
static const struct {
    enum kind kind;
    enum verdict_tally tally;
} sources[] = { { KIND_POD, TALLY_POD }, { KIND_NODE, TALLY_NODE } };

struct lack {
    const char *name;
    const char *service; /* the Service's key, or NULL for a watch */
    struct span namespace;
    int64_t since_ms;
    size_t rank; /* among the lacks of its namespace, the newest first */
};

/* In scratch. */
struct lacks {
    struct lack *items;
    size_t count, capacity;
};

static void add_lack(struct lacks *lacks, struct lack lack)
{
    if (lacks->count == lacks->capacity) {
        struct lack *items = scratch_array(lacks->capacity = 2 * lacks->count + 16, sizeof *items);

        if (lacks->count > 0)
            memcpy(items, lacks->items, lacks->count * sizeof *items);
        lacks->items = items;
    }
    lacks->items[lacks->count++] = lack;
}

static struct span namespace_in(const char *service_key)
{
    return (struct span){ service_key, strcspn(service_key, "/") };
}

static const char *watch_name(enum kind kind, const char *namespace)
{
    return scratch_printf("%s:%s", kinds[kind].name, namespace);
}

static void add_unlisted(struct lacks *lacks, enum kind kind, struct knowledge own)
{
    const struct scopes scopes = view_scopes(&own.sight->view, kind);

    for (const struct scope *scope = scopes.items; scope < scopes.items + scopes.count; scope++)
        if (!coverage_is_listed(scope->coverage) &&
            own.now_ms - scope->coverage.since_ms >= LISTING_PERIODS * own.retry_ms)
            add_lack(lacks, (struct lack){ watch_name(kind, scope->namespace), NULL,
                                           span_of(scope->namespace), scope->coverage.since_ms });
}

/* How long an outage must last to count as a lack. Usually that is the skew. For a stranded Service
 * it is shorter, because the write that empties the Service is held back only briefly, and its
 * target has usually failed several probes already. */
static int64_t confirmation_ms(const struct service_verdicts *service, struct knowledge own)
{
    const int64_t skew_ms = verdicts_skew_ms(service);
    const bool is_urgent =
        verdicts_is_stranded(service) && own.now_ms - service->lost_ms < 2 * own.retry_ms;

    return is_urgent && own.retry_ms / 2 < skew_ms ? own.retry_ms / 2 : skew_ms;
}

static void add_service(struct lacks *lacks, const struct service_verdicts *service,
                        struct knowledge own)
{
    const int64_t wait_ms = confirmation_ms(service, own);
    struct lack lack = { service->key, service->key, namespace_in(service->key) };

    /* Each replica has its own prober, so a dead prober is a lack at once. If a Service is
     * unchecked because every probe fails on our side, each of its targets is a lack. */
    if (outage_is_recent(service->prober_down, verdicts_skew_ms(service), own.now_ms))
        lack.since_ms = service->prober_down.began_ms;
    else if (service->counts[TALLY_UNANSWERED] == 0 &&
             outage_is_confirmed(service->unchecked, verdicts_skew_ms(service), own.now_ms))
        lack.since_ms = service->unchecked.began_ms;
    if (lack.since_ms) {
        add_lack(lacks, lack);
        return;
    }
    for (const struct endpoint_verdict *verdict = service->verdicts; verdict;
         verdict = verdict->hh.next) {
        if (!outage_is_confirmed(verdict->outage, wait_ms, own.now_ms))
            continue;
        lack.name = scratch_printf("%s %s", service->key, verdict->key);
        lack.since_ms = verdict->outage.began_ms;
        add_lack(lacks, lack);
    }
}

static struct lacks find_lacks(struct knowledge own)
{
    struct lacks lacks = { 0 };

    for (size_t i = 0; i < COUNT_OF(sources); i++)
        add_unlisted(&lacks, sources[i].kind, own);
    for (const struct service_verdicts *s = own.verdicts->services; s; s = s->hh.next)
        add_service(&lacks, s, own);
    return lacks;
}

static int newest_first(const struct lack *a, const struct lack *b)
{
    if (a->since_ms != b->since_ms)
        return a->since_ms > b->since_ms ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int by_namespace(const void *left, const void *right)
{
    const struct lack *a = left, *b = right;
    int order;

    if (a->namespace.len != b->namespace.len)
        return a->namespace.len < b->namespace.len ? -1 : 1;
    order = memcmp(a->namespace.p, b->namespace.p, a->namespace.len);
    return order ? order : newest_first(a, b);
}

static int by_rank(const void *left, const void *right)
{
    const struct lack *a = left, *b = right;

    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return newest_first(a, b);
}

void shortfall_put(cJSON *troubles, struct knowledge own)
{
    const struct lacks lacks = find_lacks(own);
    cJSON *names;

    if (lacks.count == 0)
        return;
    qsort(lacks.items, lacks.count, sizeof *lacks.items, by_namespace);
    for (struct lack *lack = lacks.items + 1; lack < lacks.items + lacks.count; lack++)
        lack->rank = span_equal(lack->namespace, lack[-1].namespace) ? lack[-1].rank + 1 : 0;
    qsort(lacks.items, lacks.count, sizeof *lacks.items, by_rank);
    json_set(troubles, "lacking", cJSON_CreateNumber((double)lacks.count));
    json_set(troubles, "lacks", names = cJSON_CreateArray());
    for (size_t i = 0; i < lacks.count && i < MAX_NAMED; i++)
        cJSON_AddItemToArray(names, cJSON_CreateString(lacks.items[i].name));
}

/* The parsed name of a lack: a kind and a namespace for a watch, or else a Service and perhaps the
 * key of a verdict. */
struct named {
    const char *service, *verdict;
    const char *kind, *namespace;
};

static struct named parse_name(const char *name)
{
    const size_t len = strcspn(name, " :");
    const char *head = scratch_copy(name, len), *rest = name[len] ? name + len + 1 : NULL;

    return name[len] == ':' ? (struct named){ .kind = head, .namespace = name + len + 1 }
                            : (struct named){ .service = head, .verdict = rest, .namespace = "" };
}

static const char *describe_one(struct named named, const struct verdicts *verdicts)
{
    const struct service_verdicts *service;

    if (named.kind)
        return scratch_printf("cannot list the %ss%s%s", named.kind, *named.namespace ? " of " : "",
                              named.namespace);
    if (!named.verdict)
        return scratch_printf("cannot check %s", named.service);
    service = verdicts_find(verdicts, named.service);
    if (service && verdicts_answer_count(service) == 0)
        return scratch_printf("reaches no target of %s", named.service);
    return scratch_printf("gets no usable answer from %.*s of %s", (int)strcspn(named.verdict, " "),
                          named.verdict, named.service);
}

const char *shortfall_describe(const cJSON *troubles, const struct verdicts *verdicts)
{
    const char *first = cJSON_GetStringValue(cJSON_GetArrayItem(json_array(troubles, "lacks"), 0));
    const int64_t others = json_int(troubles, "lacking", 0) - 1;

    if (!first)
        return "got fewer usable answers";
    return scratch_printf("%s%s", describe_one(parse_name(first), verdicts),
                          others > 0 ? scratch_printf(", and lacks %" PRId64 " more", others) : "");
}

/* The answers that a standby gets and the leader lacks. */
struct gain {
    struct knowledge own;
    struct tenant_filter filter;
    const cJSON *names;
    int64_t answers;
    const char *namespace; /* of the first such answer */
};

static bool is_named(const cJSON *names, const char *name)
{
    const cJSON *item;

    cJSON_ArrayForEach(item, names)
        if (text_equal(cJSON_GetStringValue(item), name))
            return true;
    return false;
}

/* Whether the outage ended so long ago that the leader would have recovered from it too. The leader
 * may get its first answer one skew and one timeout after us. It then names the target as a lack
 * for another skew, and until its next renewal. */
static bool is_steady(struct outage outage, const struct service_verdicts *service,
                      struct knowledge own)
{
    return !outage_is_recent(
        outage, 2 * verdicts_skew_ms(service) + service->timeout_ms + 2 * own.retry_ms, own.now_ms);
}

static void add_answer(struct gain *gain, const struct service_verdicts *service,
                       const struct endpoint_verdict *verdict)
{
    const char *namespace;

    if (!verdict->is[TALLY_ANSWERING] || verdict->is[TALLY_FLAPPING] ||
        !is_steady(verdict->outage, service, gain->own) ||
        !is_steady(service->unchecked, service, gain->own) ||
        !is_steady(service->prober_down, service, gain->own))
        return;
    namespace = scratch_copy(service->key, namespace_in(service->key).len);
    if (!gain->filter.admits(gain->filter.context, namespace, gain->own.now_ms))
        return;
    if (gain->answers++ == 0)
        gain->namespace = namespace;
}

static void add_answers(struct gain *gain, const struct service_verdicts *service,
                        enum verdict_tally among)
{
    for (const struct endpoint_verdict *verdict = service->verdicts; verdict;
         verdict = verdict->hh.next)
        if (verdict->is[among])
            add_answer(gain, service, verdict);
}

static void add_watch(struct gain *gain, struct named named, enum verdict_tally tally)
{
    for (const struct service_verdicts *s = gain->own.verdicts->services; s; s = s->hh.next)
        if (s->counts[tally] > 0 &&
            (!*named.namespace || span_is(namespace_in(s->key), named.namespace)) &&
            !is_named(gain->names, s->key))
            add_answers(gain, s, tally);
}

static void add_named(struct gain *gain, struct named named)
{
    const struct service_verdicts *service =
        named.service ? verdicts_find(gain->own.verdicts, named.service) : NULL;
    const struct endpoint_verdict *verdict;

    for (size_t i = 0; i < COUNT_OF(sources); i++)
        if (text_equal(named.kind, kinds[sources[i].kind].name))
            add_watch(gain, named, sources[i].tally);
    if (!service)
        return;
    if (!named.verdict) {
        add_answers(gain, service, TALLY_LISTED);
        return;
    }
    HASH_FIND_STR(service->verdicts, named.verdict, verdict);
    if (verdict)
        add_answer(gain, service, verdict);
}

/* The number of answers that only the standby lacks, less the number of the leader's lacks that had
 * no room to be named. The result may be negative. A lack of a whole Service or watch may stand for
 * any number of targets, so it gives INT64_MAX if the leader has named all of its own. */
static int64_t count_loss(const struct gain *gain, int64_t unnamed)
{
    const struct lacks lacks = find_lacks(gain->own);
    int64_t loss = -unnamed;

    for (size_t i = 0; i < lacks.count; i++) {
        const struct lack *lack = &lacks.items[i];

        if (is_named(gain->names, lack->name) ||
            (lack->service && is_named(gain->names, lack->service)))
            continue;
        if (unnamed == 0 && (!lack->service || lack->name == lack->service))
            return INT64_MAX;
        loss++;
    }
    return loss;
}

const char *shortfall_find_advantage(const cJSON *troubles, struct knowledge own,
                                     struct tenant_filter filter)
{
    struct gain gain = { own, filter, json_array(troubles, "lacks") };
    const int64_t lacking = json_int(troubles, "lacking", 0),
                  named = cJSON_GetArraySize(gain.names);
    const cJSON *name;

    cJSON_ArrayForEach(name, gain.names)
        if (cJSON_IsString(name))
            add_named(&gain, parse_name(name->valuestring));
    if (gain.answers == 0)
        return NULL;
    return gain.answers > count_loss(&gain, lacking > named ? lacking - named : 0) ? gain.namespace
                                                                                   : NULL;
}

bool shortfall_is_only_ours(const cJSON *troubles, int64_t renewed_ms, struct knowledge own,
                            const char *key)
{
    const struct service_verdicts *service = verdicts_find(own.verdicts, key);
    const cJSON *names = json_array(troubles, "lacks");
    struct lacks lacks = { 0 };

    /* A leader with more lacks than it can name may share any of ours. */
    if (!service || is_named(names, key) ||
        json_int(troubles, "lacking", 0) > cJSON_GetArraySize(names))
        return false;
    add_service(&lacks, service, own);
    /* The leader may notice a shared outage one skew after us, and names it one skew after that. */
    for (size_t i = 0; i < lacks.count; i++)
        if (lacks.items[i].since_ms + 2 * verdicts_skew_ms(service) < renewed_ms &&
            !is_named(names, lacks.items[i].name))
            return true;
    return false;
}
