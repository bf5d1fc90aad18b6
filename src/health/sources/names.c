#include "health/sources/names.h"

enum {
    NXDOMAINS_TO_BELIEVE = 3,    /* "no such name" is believed after this many in a row */
    MAX_HOSTS = 2 * MAX_TARGETS, /* of one Service, those of its SRV records included */
};

static int by_priority(const void *left, const void *right)
{
    const struct srv_record *a = left, *b = right;
    const int order = strcmp(a->name, b->name);

    return a->priority != b->priority ? a->priority - b->priority
           : order                    ? order
                                      : a->port - b->port;
}

/* Which records are kept must not depend on their order in the reply, since name servers rotate
 * them. */
static struct srv_records sorted(const struct srv_record *items, size_t count)
{
    struct srv_record *copy = scratch_array(count + 1, sizeof *copy);
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        if (!name_is_srv(items[i].name))
            copy[kept++] = items[i];
    qsort(copy, kept, sizeof *copy, by_priority);
    return (struct srv_records){ copy, kept < MAX_ADDRESSES_A_NAME ? kept : MAX_ADDRESSES_A_NAME };
}

struct srv_records srv_records_from(const cJSON *array)
{
    size_t count;
    const struct srv_record *items = srv_records_read(array, &count);

    return sorted(items, count);
}

struct srv_records host_records(const struct host *host)
{
    return srv_records_from(json_array(json_tree(span_of(host->records)), "records"));
}

void host_set_records(struct names *names, struct host *host, struct srv_records records)
{
    struct buf text = { 0 };

    json_open(&text, NULL, '{');
    srv_records_put(&text, records.items, records.count);
    json_close(&text, '}');
    if (text_replace(&host->records, records.count > 0 ? text.p : NULL))
        names->moved = names->has_news = true;
    buf_free(&text);
}

void host_set_answer(struct names *names, struct host *host, struct answer answer,
                     const char *error)
{
    const bool moved = !answer_equal(&host->answer, &answer);

    names->moved |= moved;
    names->has_news |=
        moved || !host->answered || host->is_in_doubt || !text_equal(error, host->error);
    answer_free(&host->answer);
    host->answer = answer;
    text_replace(&host->error, error);
    host->known = host->answered = true;
    host->is_in_doubt = false;
}

/* Returns whether the name is now believed not to exist. */
static bool count_nxdomain(struct host *host, bool denied)
{
    host->nxdomain_count =
        denied ? host->nxdomain_count + (host->nxdomain_count < NXDOMAINS_TO_BELIEVE) : 0;
    return host->nxdomain_count == NXDOMAINS_TO_BELIEVE;
}

static void add_srv_lookup(struct names *names, struct host *host,
                           const struct lookup_report *report)
{
    const struct srv_records records = sorted(report->records, report->record_count);
    const bool denied = records.count == 0 && !report->error;

    if (count_nxdomain(host, denied) || records.count > 0)
        host_set_records(names, host, records);
    host_set_answer(names, host,
                    (struct answer){ .overflows = report->answer.overflows ||
                                                  report->record_count > MAX_ADDRESSES_A_NAME },
                    denied ? "no such name, or no SRV record (search domains do not apply)"
                           : report->error);
}

static void add_address_lookup(struct names *names, struct host *host, struct lookup_report report)
{
    struct answer answer = { .overflows = report.answer.overflows };
    const char *error;
    bool denied;

    for (size_t i = 0; i < report.answer.count; i++)
        if (host->families & FAMILY_BIT(report.answer.addresses[i].family))
            answer_add(&answer, &report.answer.addresses[i]);
    denied = answer.count == 0 && !(report.failed & host->families);
    error = denied ? "no such name, or no address of the Service's IP family" : report.error;
    count_nxdomain(host, denied);
    for (size_t i = 0; i < host->answer.count; i++) {
        const struct ip *old = &host->answer.addresses[i];

        if (denied ? host->nxdomain_count < NXDOMAINS_TO_BELIEVE
                   : report.failed & host->families & FAMILY_BIT(old->family))
            answer_add(&answer, old);
    }
    if (denied || (error && answer.count == 0))
        error = scratch_printf("%s (search domains and /etc/hosts do not apply)", error);
    host_set_answer(names, host, answer, error);
}

void host_add_lookup(struct names *names, struct host *host, struct lookup_report report)
{
    if (name_is_srv(host->name))
        add_srv_lookup(names, host, &report);
    else
        add_address_lookup(names, host, report);
    answer_free(&report.answer);
}

struct host *host_find(const struct names *names, const char *name)
{
    struct host *host;

    HASH_FIND_STR(names->hosts, name, host);
    return host;
}

static uint64_t hash_of_note(const cJSON *noted)
{
    return hash_text(0, json_print(noted));
}

static void take_note(struct names *names, struct host *host, const cJSON *noted)
{
    struct answer answer = answer_read(noted);

    for (size_t i = 0; i < host->answer.count; i++)
        answer_add(&answer, &host->answer.addresses[i]);
    names->moved |= !answer_equal(&host->answer, &answer);
    answer_free(&host->answer);
    host->answer = answer;
    host_set_records(names, host, srv_records_from(noted));
    host->published = hash_of_note(noted);
    host->known = names->has_news = true;
}

void names_see_published(struct names *names, const char *answers, bool is_foreign,
                         const struct requester *by)
{
    const cJSON *notes = answers ? json_parse(span_of(answers), NULL) : NULL, *noted;

    cJSON_ArrayForEach(noted, notes) {
        struct host *host = noted->string ? host_find(names, noted->string) : NULL;

        if (!host || !cJSON_IsArray(noted))
            continue;
        if (is_foreign &&
            (!host->known || (host->published && host->published != hash_of_note(noted)))) {
            host->is_in_doubt = host->known;
            take_note(names, host, noted);
            request_open(&host->request, by, true);
        }
        host->published = hash_of_note(noted);
    }
}

static struct host *keep_host(struct names *names, const char *name, const cJSON *remembered,
                              int64_t now_ms)
{
    const cJSON *noted = json_array(remembered, name);
    struct host *host = host_find(names, name);

    if (!host) {
        host = xcalloc(1, sizeof *host + strlen(name) + 1);
        stpcpy(host->name, name);
        host->added_ms = now_ms;
        TABLE_ADD(names->hosts, host->name, host);
    }
    if (noted && !host->known)
        take_note(names, host, noted);
    host->marked = false;
    return host;
}

static void free_host(struct names *names, struct host *host)
{
    HASH_DEL(names->hosts, host);
    request_close(&host->request);
    answer_free(&host->answer);
    free(host->records);
    free(host->error);
    free(host);
}

void names_follow(struct names *names, const struct group_spec *spec, const struct requester *by,
                  const char *remembered, int64_t now_ms)
{
    const cJSON *answers = remembered ? json_parse(span_of(remembered), NULL) : NULL;
    const struct scratch_mark mark = scratch_mark();
    size_t room = MAX_HOSTS - spec->item_count;
    struct host *host, *next;

    for (host = names->hosts; host; host = host->hh.next)
        host->marked = true;
    for (size_t n = 0; n < spec->item_count; n++, scratch_release(mark)) {
        const char *name = spec->items[n].name;
        struct srv_records records;

        if (!name)
            continue;
        records = host_records(keep_host(names, name, answers, now_ms));
        for (size_t i = 0; i < records.count && room > 0; i++, room--)
            keep_host(names, records.items[i].name, answers, now_ms);
    }
    HASH_ITER(hh, names->hosts, host, next) {
        if (host->marked) {
            free_host(names, host);
        } else if (host->families != spec->families) {
            host->families = spec->families;
            request_open(&host->request, by, true);
        }
    }
}

void names_free(struct names *names)
{
    while (names->hosts)
        free_host(names, names->hosts);
}

bool names_are_known(const struct names *names)
{
    for (const struct host *host = names->hosts; host; host = host->hh.next)
        if (!host->known)
            return false;
    return true;
}

bool names_are_answered(const struct names *names)
{
    for (const struct host *host = names->hosts; host; host = host->hh.next)
        if (!host->answered)
            return false;
    return true;
}

bool names_are_in_doubt(const struct names *names)
{
    for (const struct host *host = names->hosts; host; host = host->hh.next)
        if (host->is_in_doubt)
            return true;
    return false;
}

bool names_are_awaited(const struct names *names, int64_t since_ms)
{
    for (const struct host *host = names->hosts; host; host = host->hh.next)
        if (!host->known || (host->added_ms >= since_ms && host->answer.count == 0 &&
                             !host->records && host->nxdomain_count == 0))
            return true;
    return false;
}
