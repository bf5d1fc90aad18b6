#include "health/state/hosts.h"

enum { DENIALS = 3 }; /* "no such name" is believed after this many in a row */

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
        service_enqueue(host->service);
    answer_free(&host->answer);
    host->answer = answer;
    text_replace(&host->error, error);
    host->known = host->answered = true;
}

void host_add_lookup(struct host *host, struct lookup_report report)
{
    struct answer answer = { .overflows = report.answer.overflows };
    const char *error;
    bool denied;

    for (size_t i = 0; i < report.answer.count; i++)
        if (host->families & FAMILY_BIT(report.answer.addresses[i].family))
            answer_add(&answer, &report.answer.addresses[i]);
    denied = answer.count == 0 && !(report.failed & host->families);
    error = denied ? "no such name, or no address of the Service's IP family" : report.error;
    host->denials = denied ? host->denials + (host->denials < DENIALS) : 0;
    for (size_t i = 0; i < host->answer.count; i++) {
        const struct ip *old = &host->answer.addresses[i];

        if (denied ? host->denials < DENIALS
                   : report.failed & host->families & FAMILY_BIT(old->family))
            answer_add(&answer, old);
    }
    answer_free(&report.answer);
    if (denied || (error && answer.count == 0))
        error = scratch_printf("%s (search domains and /etc/hosts do not apply)", error);
    host_set_answer(host, answer, error);
}

static struct host *host_for(struct checked_service *service, const char *name)
{
    struct host *host;

    HASH_FIND_STR(service->hosts, name, host);
    if (!host) {
        host = xcalloc(1, sizeof *host + strlen(name) + 1);
        stpcpy(host->name, name);
        host->service = service;
        TABLE_ADD(service->hosts, host->name, host);
    }
    if (host->families != service->families)
        stop_resolving(host);
    host->families = service->families;
    host->marked = false;
    return host;
}

static void add_targets(struct checked_service *service, const cJSON *texts, bool backup)
{
    const cJSON *text;

    cJSON_ArrayForEach(text, texts) {
        struct listed_target listing = { .backup = backup };

        if (service->target_count == MAX_TARGETS || !cJSON_IsString(text) ||
            target_parse(text->valuestring, &listing.target))
            continue;
        if (listing.target.name) {
            listing.host = host_for(service, listing.target.name);
            listing.target.name = listing.host->name;
        }
        service->targets =
            xreallocarray(service->targets, service->target_count + 1, sizeof listing);
        service->targets[service->target_count++] = listing;
        service->has_backups |= backup;
    }
}

void hosts_set_targets(struct checked_service *service, const cJSON *want)
{
    struct host *host, *next;

    for (host = service->hosts; host; host = host->hh.next)
        host->marked = true;
    free(service->targets);
    service->targets = NULL;
    service->target_count = 0;
    service->has_backups = false;
    service->targets_changed = true;
    add_targets(service, json_array(want, "targets"), false);
    add_targets(service, json_array(want, "backups"), true);
    HASH_ITER(hh, service->hosts, host, next) {
        if (!host->marked)
            continue;
        HASH_DEL(service->hosts, host);
        stop_resolving(host);
        answer_free(&host->answer);
        free(host->error);
        free(host);
    }
}

void hosts_start(struct checked_service *service, const char *remembered)
{
    struct result_source *source = service->all->source;
    const cJSON *answers = remembered ? json_parse(span_of(remembered), NULL) : NULL;

    service->notes_answers |= remembered != NULL;
    for (struct host *host = service->hosts; host; host = host->hh.next) {
        if (!host->known && json_array(answers, host->name)) {
            host->answer = answer_read(json_array(answers, host->name));
            host->known = true;
        }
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
