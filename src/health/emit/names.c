#include "health/emit/names.h"

#include "json/scan.h"

enum { MAX_NOTE_BYTES = 128 << 10 }; /* half of what the server takes in annotations */

static void emit_name(const struct host *host, const struct outlet *outlet)
{
    const struct answer *answer = &host->answer;
    const struct srv_records records = host_records(host);
    struct buf *out = outlet_begin(outlet, RECORD_DNS);

    json_put_string(out, "name", host->name);
    answer_put(out, "addresses", answer);
    srv_records_put(out, records.items, records.count);
    json_put_string(out, "error", host->error);
    emit_end(outlet->emitter);
    if (answer->overflows)
        outlet_problem(
            outlet, PROBLEM_LIMIT_EXCEEDED,
            scratch_printf("only the lowest %d addresses of %s are used: that is the limit",
                           MAX_ADDRESSES_A_NAME, host->name));
    if (host->error)
        outlet_problem(
            outlet, PROBLEM_LOOKUP_FAILED,
            scratch_printf("%s cannot be resolved: %s%s", host->name, host->error,
                           answer->count + records.count > 0 ? "; its last answer stands" : ""));
}

void names_emit(struct names *names, const struct outlet *outlet)
{
    for (struct host *host = names->hosts; host; host = host->hh.next) {
        const struct answer *answer = &host->answer;
        const uint64_t hash =
            hash_bytes(hash_text(hash_text(1 + answer->overflows, host->error), host->records),
                       answer->addresses, answer->count * sizeof(struct ip));

        if (host->known && hash != host->printed) {
            host->printed = hash;
            emit_name(host, outlet);
        }
    }
}

/* A hash of a JSON object that does not depend on the order of its members. */
static uint64_t unordered_hash(const char *text)
{
    const cJSON *json = json_parse(span_of(text), NULL), *member;
    struct buf value = { 0 };
    uint64_t sum = cJSON_IsObject(json);

    for (member = cJSON_IsObject(json) ? json->child : NULL; member; member = member->next) {
        buf_cut(&value, 0);
        json_add_tree(&value, member);
        sum += hash_text(hash_text(0, member->string), value.p);
    }
    buf_free(&value);
    return sum;
}

/* Only addresses that may be published are noted, since tenants can read the annotation. Once it
 * has been written it is always written, even if empty, because an annotation that is merely left
 * out would keep its old value. */
const char *names_note(const struct names *names, const struct allow *allow, const char *published)
{
    struct buf note = { 0 };
    size_t room = MAX_TARGETS;
    const char *text;

    json_open(&note, NULL, '{');
    for (const struct host *host = names->hosts; host && note.len < MAX_NOTE_BYTES;
         host = host->hh.next) {
        const struct answer *answer = &host->answer;
        struct answer allowed = { 0 };

        for (size_t i = 0; i < answer->count && allowed.count < room; i++)
            if (allow_verdict(allow, &answer->addresses[i]) == REASON_OK)
                answer_add(&allowed, &answer->addresses[i]);
        if (allowed.count > 0)
            answer_put(&note, host->name, &allowed);
        else if (host->records)
            json_put_raw(&note, host->name, span_member(span_of(host->records), "records"));
        room -= allowed.count;
        answer_free(&allowed);
    }
    json_close(&note, '}');
    text = buf_to_scratch(&note);
    if (!published)
        return strcmp(text, "{}") == 0 ? NULL : text;
    return unordered_hash(text) == unordered_hash(published) ? published : text;
}
