#include "health/output/names.h"

#include "health/output/verdicts.h"
#include "health/state/hosts.h"
#include "json/scan.h"

enum { MAX_NOTE_BYTES = 128 << 10 }; /* half of what the server takes in annotations */

static void emit_name(struct host *host)
{
    const struct answer *answer = &host->answer;
    const struct srv_records records = host_records(host);
    struct buf *out = service_record_begin(host->service, RECORD_DNS);

    json_put_string(out, "name", host->name);
    answer_put(out, "addresses", answer);
    srv_records_put(out, records.items, records.count);
    json_put_string(out, "error", host->error);
    emit_end(&host->service->all->emitter);
    if (answer->overflows)
        service_event(
            host->service,
            (struct event_text){ true, "LimitExceeded",
                                 scratch_printf("only the lowest %d addresses of %s are used: "
                                                "that is the limit",
                                                MAX_ADDRESSES_A_NAME, host->name) });
    if (host->error)
        service_event(host->service,
                      (struct event_text){ true, "LookupFailed",
                                           scratch_printf("%s cannot be resolved: %s%s", host->name,
                                                          host->error,
                                                          answer->count + records.count > 0
                                                              ? "; its last answer stands"
                                                              : "") });
}

void names_emit(struct checked_service *service)
{
    for (struct host *host = service->hosts; host; host = host->hh.next) {
        const struct answer *answer = &host->answer;
        const uint64_t hash =
            hash_bytes(hash_text(hash_text(1 + answer->overflows, host->error), host->records),
                       answer->addresses, answer->count * sizeof(struct ip));

        if (host->known && hash != host->emitted) {
            host->emitted = hash;
            emit_name(host);
        }
    }
}

/* Only what may be published is noted, since tenants can read it. Once there has been a note there
 * is always one, if only an empty one: an annotation that is merely left out would stay. */
cJSON *names_annotations(struct checked_service *service)
{
    cJSON *annotations = cJSON_CreateObject();
    struct buf note = { 0 };
    size_t room = MAX_TARGETS;

    json_open(&note, NULL, '{');
    for (const struct host *host = service->hosts; host && note.len < MAX_NOTE_BYTES;
         host = host->hh.next) {
        const struct answer *answer = &host->answer;
        struct answer allowed = { 0 };

        for (size_t i = 0; i < answer->count && allowed.count < room; i++)
            if (allow_verdict(&service->all->allow, &answer->addresses[i]) == REASON_OK)
                answer_add(&allowed, &answer->addresses[i]);
        if (allowed.count > 0)
            answer_put(&note, host->name, &allowed);
        else if (host->records)
            json_put_raw(&note, host->name, span_member(span_of(host->records), "records"));
        service->notes_answers |= allowed.count > 0 || host->records;
        room -= allowed.count;
        answer_free(&allowed);
    }
    json_close(&note, '}');
    if (service->notes_answers)
        json_set(annotations, ANNOTATION_RESOLVED, cJSON_CreateString(note.p));
    buf_free(&note);
    return annotations;
}
