#include "health/state/hosts.h"

enum {
    DENIALS = 3,                 /* "no such name" is believed after this many in a row */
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

/* Which are kept must not depend on their order, which servers rotate. */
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

void host_set_records(struct host *host, struct srv_records records)
{
    struct buf text = { 0 };

    json_open(&text, NULL, '{');
    srv_records_put(&text, records.items, records.count);
    json_close(&text, '}');
    if (text_replace(&host->records, records.count > 0 ? text.p : NULL)) {
        host->service->targets_changed = host->service->template_changed = true;
        service_enqueue(host->service);
    }
    buf_free(&text);
}

static void stop_resolving(struct host *host)
{
    struct result_source *source = host->service->all->source;

    if (host->request.id)
        source->cancel(source, &host->request);
}

void host_set_answer(struct host *host, struct answer answer, const char *error)
{
    const bool moved = !answer_equal(&host->answer, &answer);

    if (moved)
        host->service->targets_changed = host->service->template_changed = true;
    if (moved || !host->answered || !text_equal(error, host->error))
        service_review_status(host->service);
    answer_free(&host->answer);
    host->answer = answer;
    text_replace(&host->error, error);
    host->known = host->answered = true;
}

/* Returns whether it is believed. */
static bool count_denial(struct host *host, bool denied)
{
    host->denials = denied ? host->denials + (host->denials < DENIALS) : 0;
    return host->denials == DENIALS;
}

static void add_srv_lookup(struct host *host, const struct lookup_report *report)
{
    const struct srv_records records = sorted(report->records, report->record_count);
    const bool denied = records.count == 0 && !report->error;

    if (count_denial(host, denied) || records.count > 0)
        host_set_records(host, records);
    host_set_answer(host,
                    (struct answer){ .overflows = report->answer.overflows ||
                                                  report->record_count > MAX_ADDRESSES_A_NAME },
                    denied ? "no such name, or no SRV record (search domains do not apply)"
                           : report->error);
}

static void add_address_lookup(struct host *host, struct lookup_report report)
{
    struct answer answer = { .overflows = report.answer.overflows };
    const char *error;
    bool denied;

    for (size_t i = 0; i < report.answer.count; i++)
        if (host->families & FAMILY_BIT(report.answer.addresses[i].family))
            answer_add(&answer, &report.answer.addresses[i]);
    denied = answer.count == 0 && !(report.failed & host->families);
    error = denied ? "no such name, or no address of the Service's IP family" : report.error;
    count_denial(host, denied);
    for (size_t i = 0; i < host->answer.count; i++) {
        const struct ip *old = &host->answer.addresses[i];

        if (denied ? host->denials < DENIALS
                   : report.failed & host->families & FAMILY_BIT(old->family))
            answer_add(&answer, old);
    }

    if (denied || (error && answer.count == 0))
        error = scratch_printf("%s (search domains and /etc/hosts do not apply)", error);
    host_set_answer(host, answer, error);
}

void host_add_lookup(struct host *host, struct lookup_report report)
{
    if (report.throttled)
        service_slow_down(host->service);
    if (name_is_srv(host->name))
        add_srv_lookup(host, &report);
    else
        add_address_lookup(host, report);
    answer_free(&report.answer);
}

struct host *host_find(const struct checked_service *service, const char *name)
{
    struct host *host;

    HASH_FIND_STR(service->hosts, name, host);
    return host;
}

static struct host *host_for(struct checked_service *service, const char *name)
{
    struct host *host = host_find(service, name);

    if (!host) {
        host = xcalloc(1, sizeof *host + strlen(name) + 1);
        stpcpy(host->name, name);
        host->service = service;
        TABLE_ADD(service->hosts, host->name, host);
    }
    if (host->families != service->families)
        stop_resolving(host);
    host->families = service->families;
    return host;
}

/* An item that cannot be read keeps its place, since borrowed endpoints refer to theirs by number.
 */
static void add_targets(struct checked_service *service, const cJSON *texts, bool backup)
{
    const cJSON *text;

    cJSON_ArrayForEach(text, texts) {
        struct listed_target listing = { .backup = backup };

        if (service->target_count == MAX_TARGETS)
            return;
        if (!cJSON_IsString(text) || target_parse_item(text->valuestring, &listing.target) ||
            listing.target.service)
            listing = (struct listed_target){ .backup = backup, .is_service = true };
        if (listing.target.name) {
            listing.host = host_for(service, listing.target.name);
            listing.target.name = listing.host->name;
        }
        listing.target.hostname = xstrdup(listing.target.hostname);
        service->targets =
            xreallocarray(service->targets, service->target_count + 1, sizeof listing);
        service->targets[service->target_count++] = listing;
    }
}

static void remember(struct host *host, const cJSON *answers)
{
    const cJSON *noted = json_array(answers, host->name);

    if (host->known || !noted)
        return;
    host->answer = answer_read(noted);
    host_set_records(host, srv_records_from(noted));
    host->known = true;
}

static void free_host(struct host *host)
{
    HASH_DEL(host->service->hosts, host);
    stop_resolving(host);
    answer_free(&host->answer);
    free(host->records);
    free(host->error);
    free(host);
}

/* Keeps the hosts that the list names, directly or through SRV records, and no others. */
static void follow_list(struct checked_service *service, const cJSON *answers)
{
    const struct scratch_mark mark = scratch_mark();
    struct host *host, *next;
    size_t room = MAX_HOSTS - service->target_count;

    for (host = service->hosts; host; host = host->hh.next)
        host->marked = true;
    for (size_t n = 0; n < service->target_count; n++, scratch_release(mark)) {
        struct srv_records records;

        host = service->targets[n].host;
        if (!host)
            continue;
        host->marked = false;
        remember(host, answers);
        records = host_records(host);
        for (size_t i = 0; i < records.count && room > 0; i++, room--)
            host_for(service, records.items[i].name)->marked = false;
    }
    HASH_ITER(hh, service->hosts, host, next) {
        if (host->marked)
            free_host(host);
    }
}

void hosts_set_targets(struct checked_service *service, const cJSON *targets, const cJSON *backups)
{
    for (size_t i = 0; i < service->target_count; i++)
        free((char *)service->targets[i].target.hostname);
    free(service->targets);
    service->targets = NULL;
    service->target_count = 0;
    service->targets_changed = true;
    add_targets(service, targets, false);
    add_targets(service, backups, true);
    follow_list(service, NULL);
}

void hosts_start(struct checked_service *service, const char *remembered)
{
    struct result_source *source = service->all->source;
    const cJSON *answers = remembered ? json_parse(span_of(remembered), NULL) : NULL;

    service->notes_answers |= remembered != NULL;
    follow_list(service, answers);
    for (struct host *host = service->hosts; host; host = host->hh.next) {
        remember(host, answers);
        if (!host->request.id && source->resolve)
            source->resolve(source, host);
    }
}

bool hosts_are_known(const struct checked_service *service)
{
    for (const struct host *host = service->hosts; host; host = host->hh.next)
        if (!(service->all->first_write == WRITE_WHEN_SETTLED ? host->answered : host->known))
            return false;
    return true;
}
