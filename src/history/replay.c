#include "replay.h"

#include "settings.h"
#include "splice.h"
#include "stage.h"
#include "version.h"
#include "when.h"

struct player {
    struct splice splice;
    const struct replay_request *request;
    bool any;
};

static bool is_derived(const struct record *record)
{
    return record_opens_change(record) || record->type == RECORD_COMMIT ||
           record->type == RECORD_EVENT || record->type == RECORD_CHECK ||
           record->type == RECORD_RESULT;
}

static bool is_printed(const struct replay_request *request, const struct record *record)
{
    if (request->form == REPLAY_SEEN)
        return !is_derived(record);
    return request->form == REPLAY_RECEIVED && (record->type != RECORD_RESULT || request->results);
}

static bool take(struct splice *splice, const struct record *record)
{
    struct player *player = OWNER_OF(splice, struct player, splice);

    if (splice->past)
        return false;
    player->any = true;
    if (!is_printed(player->request, record))
        return true;
    if (record->type == RECORD_START)
        record_pass_on_with(stage_out(), record, "replayed", span_of("true"));
    else
        record_pass_on(stage_out(), record);
    stage_flush_if_full();
    return true;
}

/* With no resources in START and no object seen, k8s-apply reads each object before it writes. */
static void print_final(const struct digest *digest, bool writable)
{
    struct buf *out = stage_out();

    record_open(out, RECORD_START);
    json_put_int(out, "version", FORMAT_VERSION);
    json_put_bool(out, "once", true);
    if (!writable)
        json_put_bool(out, "replayed", true);
    record_close(out);
    record_open(out, RECORD_SYNCED);
    record_close(out);
    for (const struct fact *fact = digest->facts[FACT_WANT]; fact; fact = fact->hh.next) {
        buf_append(out, fact->line->text, fact->line->len);
        stage_flush_if_full();
    }
    record_open(out, RECORD_COMMIT);
    record_close(out);
}

static void print_settings(const struct line *start)
{
    const struct record record = line_record(start);
    const cJSON *extras = record_extras(&record), *stage, *item;
    const cJSON *jobs = json_array(json_get(extras, "compute"), "jobs");
    struct buf *out = stage_out();

    buf_add(out, "jobs=");
    cJSON_ArrayForEach(item, jobs)
        if (cJSON_IsString(item))
            buf_printf(out, "%s%s", item->valuestring, item->next ? "," : "");
    buf_add_char(out, '\0');
    cJSON_ArrayForEach(stage, extras) {
        const cJSON *options = json_object(stage, "options");

        cJSON_ArrayForEach(item, options)
            if (cJSON_IsString(item))
                buf_printf(out, "%s=%s%c", item->string, item->valuestring, '\0');
    }
    stage_flush();
}

static bool finish(const struct player *player, const struct tape *tape, struct error *err)
{
    const struct splice *splice = &player->splice;
    const struct replay_request *request = player->request;

    if (!player->any && splice->past)
        return error_set(err, "the recording begins later, at %s", when_format(splice->now_ms));
    if (!player->any)
        return error_set(err, "%s holds no records", tape->name);
    if (request->form == REPLAY_FINAL)
        print_final(&splice->digest, request->writable);
    else if (request->form == REPLAY_SETTINGS && splice->digest.start)
        print_settings(splice->digest.start);
    return true;
}

bool replay(struct tape *tape, const struct replay_request *request, struct error *err)
{
    struct player player = { { .take = take, .until_ms = request->until_ms }, request };
    const bool ok = splice_play(&player.splice, tape, err) && finish(&player, tape, err);

    splice_free(&player.splice);
    return ok;
}
