/* A pool's list of targets, and the host names in it. */
#include "pool.h"

enum { MAX_NOTE_BYTES = 128 << 10 }; /* half of what the server takes in annotations */

static void answered(struct lookup *lookup, struct answer answer, const char *error)
{
    host_take_answer(OWNER_OF(lookup, struct host, lookup), answer, error);
}

void host_take_answer(struct host *host, struct answer answer, const char *error)
{
    const bool moved = !answer_equal(&host->lookup.last, &answer);

    if (moved)
        host->pool->relist = host->pool->restated = true;
    if (moved || !host->answered || !text_equal(error, host->error))
        pool_enqueue(host->pool);
    answer_free(&host->lookup.last);
    host->lookup.last = answer;
    text_replace(&host->error, error);
    host->known = host->answered = true;
}

static struct host *host_for(struct pool *pool, const char *name)
{
    struct host *host;

    HASH_FIND_STR(pool->hosts, name, host);
    if (!host) {
        host = xcalloc(1, sizeof *host + strlen(name) + 1);
        stpcpy(host->name, name);
        host->pool = pool;
        host->lookup = (struct lookup){ .name = host->name, .answered = answered };
        TABLE_ADD(pool->hosts, host->name, host);
    }
    if (host->lookup.families != pool->families)
        lookup_stop(&host->lookup);
    host->lookup.families = pool->families;
    host->marked = false;
    return host;
}

static void add_listings(struct pool *pool, const cJSON *texts, bool backup)
{
    const cJSON *text;

    cJSON_ArrayForEach(text, texts) {
        struct listing listing = { .backup = backup };

        if (pool->listing_count == MAX_TARGETS || !cJSON_IsString(text) ||
            target_parse(text->valuestring, &listing.target))
            continue;
        if (listing.target.name) {
            listing.host = host_for(pool, listing.target.name);
            listing.target.name = listing.host->name;
        }
        pool->listings = xreallocarray(pool->listings, pool->listing_count + 1, sizeof listing);
        pool->listings[pool->listing_count++] = listing;
        pool->has_backups |= backup;
    }
}

void hosts_take_listings(struct pool *pool, const cJSON *want)
{
    struct host *host, *next;

    for (host = pool->hosts; host; host = host->hh.next)
        host->marked = true;
    free(pool->listings);
    pool->listings = NULL;
    pool->listing_count = 0;
    pool->has_backups = false;
    pool->relist = true;
    add_listings(pool, json_array(want, "targets"), false);
    add_listings(pool, json_array(want, "backups"), true);
    HASH_ITER(hh, pool->hosts, host, next) {
        if (!host->marked)
            continue;
        HASH_DEL(pool->hosts, host);
        lookup_stop(&host->lookup);
        answer_free(&host->lookup.last);
        free(host->error);
        free(host);
    }
}

struct answer hosts_read_answer(const cJSON *addresses)
{
    struct answer answer = { 0 };
    const cJSON *text;
    struct addr addr;

    cJSON_ArrayForEach(text, addresses)
        if (cJSON_IsString(text) && addr_parse(text->valuestring, &addr))
            answer_add(&answer, &addr);
    return answer;
}

void hosts_start(struct pool *pool)
{
    const char *noted = pool->adopting ? live_answers(pool) : NULL;
    const cJSON *answers = noted ? json_parse(span_of(noted), NULL) : NULL;

    pool->notes_answers |= noted != NULL;
    for (struct host *host = pool->hosts; host; host = host->hh.next) {
        if (!host->known && json_array(answers, host->name)) {
            host->lookup.last = hosts_read_answer(json_array(answers, host->name));
            host->known = true;
        }
        if (!host->lookup.refresh && !pool->all->replay)
            lookup_start(&host->lookup);
    }
}

bool hosts_are_known(const struct pool *pool)
{
    for (const struct host *host = pool->hosts; host; host = host->hh.next)
        if (!(pool->all->once ? host->answered : host->known))
            return false;
    return true;
}

static void put_addresses(struct buf *out, const char *key, const struct answer *answer)
{
    json_open(out, key, '[');
    for (size_t i = 0; i < answer->count; i++)
        json_add_string(out, addr_format(&answer->addresses[i]).text);
    json_close(out, ']');
}

static void tell(struct host *host)
{
    const struct answer *answer = &host->lookup.last;
    struct buf *out = verdict_open(host->pool, RECORD_DNS);

    json_put_string(out, "name", host->name);
    put_addresses(out, "addresses", answer);
    json_put_string(out, "error", host->error);
    sink_close(&host->pool->all->sink);
    if (answer->overflows)
        pool_notify(host->pool,
                    (struct notice){ true, "LimitExceeded",
                                     scratch_printf("only the lowest %d addresses of %s are used: "
                                                    "that is the limit",
                                                    MAX_ADDRESSES_A_NAME, host->name) });
    if (host->error)
        pool_notify(
            host->pool,
            (struct notice){ true, "LookupFailed",
                             scratch_printf("%s cannot be resolved: %s%s", host->name, host->error,
                                            answer->count ? "; its last answer stands" : "") });
}

void hosts_tell(struct pool *pool)
{
    for (struct host *host = pool->hosts; host; host = host->hh.next) {
        const struct answer *answer = &host->lookup.last;
        const uint64_t hash = hash_bytes(hash_text(1 + answer->overflows, host->error),
                                         answer->addresses, answer->count * sizeof(struct addr));

        if (host->known && hash != host->told) {
            host->told = hash;
            tell(host);
        }
    }
}

/* Only what may be published is noted, since tenants can read it. Once there has been a note there
 * is always one, if only an empty one: an annotation that is merely left out would stay. */
cJSON *hosts_annotations(struct pool *pool)
{
    cJSON *annotations = cJSON_CreateObject();
    struct buf note = { 0 };
    size_t room = MAX_TARGETS;

    json_open(&note, NULL, '{');
    for (const struct host *host = pool->hosts; host && note.len < MAX_NOTE_BYTES;
         host = host->hh.next) {
        const struct answer *answer = &host->lookup.last;
        struct answer allowed = { 0 };

        for (size_t i = 0; i < answer->count && allowed.count < room; i++)
            if (pools_allow(pool->all, &answer->addresses[i]) == REASON_OK)
                answer_add(&allowed, &answer->addresses[i]);
        if (allowed.count > 0)
            put_addresses(&note, host->name, &allowed);
        pool->notes_answers |= allowed.count > 0;
        room -= allowed.count;
        answer_free(&allowed);
    }
    json_close(&note, '}');
    if (pool->notes_answers)
        json_set(annotations, ANNOTATION_RESOLVED, cJSON_CreateString(note.p));
    buf_free(&note);
    return annotations;
}
