/* The answer for many Services: which of them are broken, and why. */
#include "history/why/answer.h"
#include "history/why/causes.h"

enum { CAUSES_SHOWN = 3, SEARCH_LIMIT = 200 };

struct tally {
    size_t scanned, broken, suspect;
    struct buf faults, suspicions, healthy; /* the three parts of the list */
};

static void add_service(struct tally *tally, const struct diagnosis *diagnosis,
                        const struct question *question)
{
    struct buf *out = diagnosis->faults       ? &tally->faults
                      : diagnosis->suspicions ? &tally->suspicions
                                              : &tally->healthy;

    tally->scanned++;
    tally->broken += out == &tally->faults;
    tally->suspect += out == &tally->suspicions;
    if (!diagnosis->causes && !question->all)
        return;
    if (!question->json) {
        add_line(out, "");
        add_line(out, scratch_printf("Service %s/%s: %s", diagnosis->namespace, diagnosis->name,
                                     diagnosis->verdict));
        causes_put_text(out, diagnosis, question->all ? SIZE_MAX : CAUSES_SHOWN);
        return;
    }
    json_open(out, NULL, '{');
    json_put_string(out, "namespace", diagnosis->namespace);
    json_put_string(out, "service", diagnosis->name);
    causes_put_json(out, diagnosis);
    json_close(out, '}');
}

static void put_text(struct buf *out, const struct tally *tally, const struct answer *answer)
{
    const char *namespace = answer->question->service.namespace;
    const char *where = namespace ? scratch_printf(" in %s", namespace) : "";
    const cJSON *note;

    if (tally->scanned)
        add_printable(out, scratch_printf("%zu of %zu Service%s%s broken, %zu suspect",
                                          tally->broken, tally->scanned,
                                          tally->scanned == 1 ? "" : "s", where, tally->suspect));
    else
        add_printable(out, scratch_printf("No Service%s", where));
    answer_put_occasion(out, answer);
    cJSON_ArrayForEach(note, answer->notes)
        add_line(out, note->valuestring);
    buf_add_span(out, buf_span(&tally->faults));
    buf_add_span(out, buf_span(&tally->suspicions));
    buf_add_span(out, buf_span(&tally->healthy));
}

static void put_json(struct buf *out, const struct tally *tally, const struct answer *answer)
{
    const struct buf *const parts[] = { &tally->faults, &tally->suspicions, &tally->healthy };

    json_open(out, NULL, '{');
    json_put_string(out, "namespace", answer->question->service.namespace);
    answer_put_json_occasion(out, answer);
    json_open(out, "summary", '{');
    json_put_int(out, "services", (int64_t)tally->scanned);
    json_put_int(out, "broken", (int64_t)tally->broken);
    json_put_int(out, "suspect", (int64_t)tally->suspect);
    json_close(out, '}');
    json_open(out, "services", '[');
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i]->len)
            json_add_raw(out, buf_span(parts[i]));
    json_close(out, ']');
    json_put_tree(out, "notes", answer->notes);
    record_close(out);
}

size_t scan_put(struct buf *out, struct inventory *inventory, const struct answer *answer)
{
    const char *namespace = answer->question->service.namespace;
    struct tally tally = { 0 };

    inventory->search_limit = SEARCH_LIMIT;
    for (const struct item *item = inventory->items; item; item = item->hh.next) {
        const struct scratch_mark mark = scratch_mark();

        if (item->kind == KIND_SERVICE && (!namespace || strcmp(item->namespace, namespace) == 0)) {
            const struct diagnosis diagnosis =
                diagnose(inventory, item, (struct target_reports){ 0 });

            add_service(&tally, &diagnosis, answer->question);
        }
        scratch_release(mark);
    }
    (answer->question->json ? put_json : put_text)(out, &tally, answer);
    buf_free(&tally.faults);
    buf_free(&tally.suspicions);
    buf_free(&tally.healthy);
    return tally.broken;
}
