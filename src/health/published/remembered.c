#include "health/published/remembered.h"

#include "base/clock.h"
#include "health/published/published.h"

enum { FIRST_PAUSE_MS = 10000, LONGEST_PAUSE_MS = 600000, KEPT_DAYS = 30 };

static const cJSON *json_of(const char *text)
{
    return json_tree(span_of(text));
}

struct memory remembered_present(const struct memory_versions *kept)
{
    return memory_read(json_of(kept->present));
}

struct memory remembered_published(const struct memory_versions *kept)
{
    return memory_read(json_of(kept->published));
}

static int64_t revision_of(const cJSON *json)
{
    const int64_t revision = json_int(json, "revision", 0);

    return revision > 0 && revision < INT32_MAX ? revision : 0;
}

static int64_t unused_since_ms(const cJSON *json)
{
    int64_t since_ms = 0;

    time_parse(json_text(json, "unusedSince"), &since_ms);
    return since_ms;
}

/* The memory as JSON, in scratch. A revision or a time of 0 is left out. */
static const char *text_of(const struct memory *memory, int64_t revision, int64_t unused_ms)
{
    struct buf text = { 0 };

    json_open(&text, NULL, '{');
    if (revision)
        json_put_int(&text, "revision", revision);
    json_put_string(&text, "unusedSince", unused_ms ? time_format(unused_ms) : NULL);
    memory_put(&text, memory);
    json_close(&text, '}');
    return buf_to_scratch(&text);
}

/* The memory with more moves is the newer, whatever the revisions say. A value of
 * ANNOTATION_PRIMARY has no revision, so two of those are compared by their timelines. */
static bool is_newer(const cJSON *json, const cJSON *than)
{
    const struct memory memory = memory_read(json), other = memory_read(than);

    if (!than || memory.moves != other.moves)
        return !than || memory.moves > other.moves;
    if (revision_of(json) || revision_of(than))
        return revision_of(json) > revision_of(than);
    return memory.lineage.timeline > other.lineage.timeline;
}

static unsigned past_of(const struct memory *memory, const char *name)
{
    const struct remembered_server *server = memory_server(memory, name);

    return server ? server->past : 0;
}

/* A rival that only this ep-health has seen stays a rival, if the newer memory has the same primary
 * and says nothing new about that server. */
static void keep_own_rivals(struct memory *newer, const struct memory *older,
                            const struct memory *own)
{
    for (size_t i = 0; i < own->server_count && own->moves == newer->moves; i++) {
        const struct remembered_server *rival = &own->servers[i];
        struct remembered_server *same = memory_server(newer, rival->name);

        if (!(rival->past & PAST_RIVAL) ||
            past_of(older, rival->name) != past_of(newer, rival->name))
            continue;
        if (same)
            same->past |= PAST_RIVAL;
        else if (newer->server_count < MAX_SERVERS_REMEMBERED)
            newer->servers[newer->server_count++] = *rival;
    }
}

bool remembered_see(struct memory_versions *kept, enum kind kind, const cJSON *annotations,
                    bool is_foreign)
{
    const char *whole = json_filled(annotations, ANNOTATION_MEMORY);
    const char *text = whole ? whole : json_filled(annotations, ANNOTATION_PRIMARY);
    const cJSON *json = text ? json_parse(span_of(text), NULL) : NULL;
    struct memory seen = memory_read(json), present, older;

    if (kind == KIND_SLICE && seen.moves > kept->moves_on_slices)
        kept->moves_on_slices = seen.moves;
    if (kind == KIND_LEASE && !is_foreign)
        kept->moves_on_own_lease = seen.moves;
    if (!cJSON_IsObject(json) || !is_newer(json, json_of(kept->published)))
        return false;
    present = remembered_present(kept);
    older = remembered_published(kept);
    text_replace(&kept->published, text_of(&seen, revision_of(json), unused_since_ms(json)));
    if (!is_foreign)
        return false;
    remembered_revert(kept);
    if (older.moves == seen.moves)
        keep_own_rivals(&seen, &older, &present);
    text_replace(&kept->present, text_of(&seen, 0, 0));
    return memory_hash(&seen) != memory_hash(&present);
}

bool remembered_has_moved_past(const struct memory_versions *kept, const cJSON *annotations)
{
    const char *text = json_filled(annotations, ANNOTATION_MEMORY);

    return text &&
           memory_read(json_parse(span_of(text), NULL)).moves < remembered_published(kept).moves;
}

void remembered_revert(struct memory_versions *kept)
{
    text_replace(&kept->present, kept->published);
    text_replace(&kept->stated, kept->published);
    kept->position_due_ms = kept->position_pause_ms = 0;
}

static void state(struct memory_versions *kept, const struct memory *memory, int64_t unused_ms)
{
    const int64_t ours = revision_of(json_of(kept->stated));
    const int64_t theirs = revision_of(json_of(kept->published));

    text_replace(&kept->stated, text_of(memory, (ours > theirs ? ours : theirs) + 1, unused_ms));
}

bool remembered_keep(struct memory_versions *kept, const struct memory *memory, bool primary_passes,
                     int64_t now_ms)
{
    const struct memory stated = memory_read(json_of(kept->stated));
    const bool has_moved_on = memory->lineage.position != stated.lineage.position ||
                              !text_equal(memory->lineage.gtids, stated.lineage.gtids);

    if (!kept->present && memory->server_count == 0)
        return false;
    text_replace(&kept->present, text_of(memory, 0, 0));
    if (memory->moves != stated.moves) {
        kept->position_due_ms = kept->position_pause_ms = 0;
    } else if (has_moved_on && (!primary_passes || now_ms >= kept->position_due_ms)) {
        kept->position_pause_ms =
            kept->position_pause_ms ? 2 * kept->position_pause_ms : FIRST_PAUSE_MS;
        if (kept->position_pause_ms > LONGEST_PAUSE_MS)
            kept->position_pause_ms = LONGEST_PAUSE_MS;
        kept->position_due_ms = now_ms + kept->position_pause_ms;
    } else if (memory_hash(memory) == memory_hash(&stated)) {
        return false;
    }
    state(kept, memory, 0);
    return true;
}

void remembered_age(struct memory_versions *kept, bool is_enabled, int64_t wall_ms)
{
    const cJSON *stated = json_of(kept->stated);
    int64_t since_ms = unused_since_ms(stated);

    if (stated && (is_enabled ? since_ms : !since_ms && wall_ms)) {
        const struct memory memory = remembered_present(kept);

        since_ms = is_enabled ? 0 : wall_ms;
        state(kept, &memory, since_ms);
    }
    kept->expiry_ms = since_ms ? since_ms + (int64_t)KEPT_DAYS * 24 * 3600 * 1000 : 0;
    if (kept->expiry_ms && wall_ms >= kept->expiry_ms)
        remembered_free(kept);
}

void remembered_free(struct memory_versions *kept)
{
    free(kept->present);
    free(kept->stated);
    free(kept->published);
    *kept = (struct memory_versions){ 0 };
}
