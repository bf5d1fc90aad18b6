#include "history/replay.h"

#include "base/version.h"
#include "recording/merge_runs.h"
#include "recording/when.h"
#include "stage/stage.h"
#include "stream/settings.h"

struct player {
    struct merger merger;
    const struct replay_request *request;
    bool any;
};

static bool is_derived(const struct record *record)
{
    return record_is_want(record) || record->type == RECORD_COMMIT ||
           record->type == RECORD_EVENT || record->type == RECORD_CHECK ||
           record->type == RECORD_RESULT || record->type == RECORD_STATUS;
}

static bool is_printed(const struct replay_request *request, const struct record *record)
{
    if (request->form == REPLAY_SEEN)
        return !is_derived(record);
    return request->form == REPLAY_RECEIVED && (record->type != RECORD_RESULT || request->results);
}

static bool take(struct merger *merger, const struct record *record)
{
    struct player *player = OWNER_OF(merger, struct player, merger);

    if (merger->past)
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
static void print_final(const struct snapshot *snapshot, bool writable)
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
    for (const struct snapshot_entry *entry = snapshot->entries[ENTRY_WANT]; entry;
         entry = entry->hh.next) {
        buf_append(out, entry->line->text, entry->line->len);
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

static bool finish(const struct player *player, const struct recording *recording,
                   struct error *err)
{
    const struct merger *merger = &player->merger;
    const struct replay_request *request = player->request;

    if (!player->any && merger->past)
        return error_set(err, "the recording begins later, at %s", when_format(merger->now_ms));
    if (!player->any)
        return error_set(err, "%s holds no records", recording->name);
    if (request->form == REPLAY_FINAL)
        print_final(&merger->snapshot, request->writable);
    else if (request->form == REPLAY_SETTINGS && merger->snapshot.start)
        print_settings(merger->snapshot.start);
    return true;
}

bool replay(struct recording *recording, const struct replay_request *request, struct error *err)
{
    struct player player = { { .take = take, .until_ms = request->until_ms }, request };
    const bool ok = merge_runs(&player.merger, recording, err) && finish(&player, recording, err);

    merger_free(&player.merger);
    return ok;
}
