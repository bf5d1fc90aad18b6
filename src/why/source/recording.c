#include "why/source/recording.h"

#include <sys/stat.h>

#include "recording/merge_runs.h"
#include "json/scan.h"

enum {
    SILENCE_MS = 15000,     /* three heartbeats: any longer, and the recording has ended */
    LOOK_AHEAD_MS = 600000, /* a GAP is reported well within this long of its start */
    OBJECTS_KEPT_UNASKED = 3000,
    PODS_KEPT_UNSELECTED = 3000, /* more pods, for a query that has no selector */
};

struct playback {
    struct merger merger;
    struct model_source *source;
    bool is_synced;
};

static bool selects(const struct selector *selector, const struct identity *id)
{
    const cJSON *labels = json_tree(span_member(id->metadata, "labels"));

    for (size_t i = 0; i < selector->count; i++)
        if (!requirement_holds(&selector->items[i], json_string(labels, selector->items[i].key)))
            return false;
    return true;
}

static bool is_asked_for(struct queries *queries, enum api_kind kind, const struct identity *id)
{
    bool is_asked = false;

    for (struct asked_query *asked = queries->asked; asked; asked = asked->hh.next) {
        const struct query *q = &asked->query;

        if (q->kind != kind || (q->namespace && strcmp(q->namespace, id->namespace) != 0) ||
            (q->name && strcmp(q->name, id->name) != 0) ||
            (q->selector && !selects(&asked->selector, id)))
            continue;
        if (kind == API_POD && !q->selector && !q->name && ++asked->count > PODS_KEPT_UNSELECTED)
            asked->visibility = VISIBILITY_TOO_MANY;
        else
            is_asked = true;
    }
    return is_asked;
}

static bool ignores(struct merger *merger, const struct record *record)
{
    struct model_source *source = OWNER_OF(merger, struct playback, merger)->source;
    struct model *model = &source->model;
    struct identity id;
    enum api_kind kind;

    if (!record_is_seen(record) && !record_is_want(record) && record->type != RECORD_RESULT)
        return false;
    if (!model_identify(record->object, &id, &kind) || kind == API_OTHER ||
        (!record_is_seen(record) && kind != API_SLICE && kind != API_ENDPOINTS))
        return true;
    if (merger->past) {
        if (kind == API_SERVICE)
            history_follow(&source->history, id.namespace, id.name);
        return true;
    }
    if (question_is_scan(source->question) || record->type == RECORD_DELETED ||
        model_find(model, kind, id.namespace, id.name))
        return false;
    model->has_kind[kind] |= record_is_seen(record);
    source->queries.limit_the_model |= HASH_COUNT(model->items) >= OBJECTS_KEPT_UNASKED;
    return source->queries.limit_the_model && !is_asked_for(&source->queries, kind, &id);
}

/* Reads on past the instant, to learn whether it lies in a gap, and when that ended. */
static bool take(struct merger *merger, const struct record *record)
{
    struct playback *playback = OWNER_OF(merger, struct playback, merger);
    struct model_source *source = playback->source;

    gaps_update(&source->gaps, record, merger->now_ms, merger->interrupted);
    if (!playback->is_synced && (record->type == RECORD_SYNCED ||
                                 (!merger->snapshot.start && record->type != RECORD_START))) {
        playback->is_synced = true;
        gaps_end(&source->gaps, merger->now_ms);
    }
    if (!merger->past) {
        source->model.now_ms = merger->now_ms;
        source->model.shows_writes = merger->run != NULL;
        history_apply(&source->history, &source->model, record);
    }
    return !merger->past || source->gaps.open > 0 ||
           merger->now_ms - merger->until_ms < LOOK_AHEAD_MS ||
           (source->question->kind == API_SERVICE && !source->history.services);
}

static enum exit_status check_end(const struct playback *playback, const char *name,
                                  struct error *err)
{
    const struct merger *merger = &playback->merger;

    if (!playback->is_synced && merger->ended && merger->status && strcmp(name, "stdin") == 0) {
        *err = (struct error){ "" };
        return merger->status == EXIT_CONFIG ? EXIT_CONFIG : EXIT_TEMPORARY;
    }
    if (!playback->is_synced)
        error_format(
            err, merger->underway ? "%s ends before any listing is complete" : "%s is empty", name);
    else if (playback->source->question->at_text && !merger->now_ms)
        error_format(err, "%s has no times, so --at means nothing", name);
    else
        return EXIT_DONE;
    return EXIT_CONFIG;
}

static enum exit_status play(struct model_source *source, struct recording *recording,
                             struct error *err)
{
    const struct question *question = source->question;
    struct playback playback = { { take, ignores, question->at_text ? question->at_ms : INT64_MAX },
                                 source };
    const struct merger *merger = &playback.merger;
    enum exit_status status = EXIT_CONFIG;

    gaps_begin(&source->gaps, 0, "the recording begins later");
    if (merge_runs(&playback.merger, recording, err))
        status = check_end(&playback, recording->name, err);
    if (question->at_text && !merger->past &&
        question->at_ms > merger->now_ms + (merger->ended ? 0 : SILENCE_MS))
        gaps_begin(&source->gaps, merger->now_ms, "the recording ends there");
    if (question->at_text)
        source->model.now_ms = question->at_ms;
    for (struct asked_query *asked = source->queries.asked; asked; asked = asked->hh.next) {
        asked->visibility =
            asked->visibility == VISIBILITY_PENDING ? VISIBILITY_WHOLE : asked->visibility;
        asked->count = 0;
    }
    merger_free(&playback.merger);
    return status;
}

static enum exit_status play_again(struct model_source *source, struct error *err)
{
    struct recording recording;
    enum exit_status status = EXIT_CONFIG;

    source_clear(source);
    if (recording_open(&recording, source->paths.items[0], err)) {
        recording.quiet = true;
        status = play(source, &recording, err);
    }
    recording_close(&recording);
    return status;
}

enum exit_status recording_fill(struct model_source *source, struct recording *recording,
                                struct error *err)
{
    const char *path = source->paths.items[0];
    struct stat st;

    source->model.input = INPUT_RECORDING;
    source->queries.are_final = strcmp(path, "-") == 0 || stat(path, &st) != 0 ||
                                !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode));
    source->fetch = play_again;
    return play(source, recording, err);
}
