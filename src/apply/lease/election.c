#include "apply/lease/election.h"

#include "base/clock.h"
#include "base/mem.h"
#include "k8s/labels.h"
#include "json/scan.h"

#define ANNOTATION_TROUBLES OUR_PREFIX "leader-troubles"
#define ANNOTATION_SUCCESSOR OUR_PREFIX "successor"

enum { HANDOVER_PERIODS = 3 }; /* the term that a successor gets, in case it has just died */
enum { NEW_HOLDER_MS = 60000 };

bool election_see(struct election *election, enum move move, struct span lease, int64_t now_ms)
{
    const struct span spec = span_member(lease, "spec");
    const bool changed =
        !election->lease || !span_equal(spec, span_member(span_of(election->lease), "spec"));
    const cJSON *record = json_tree(spec);
    const int64_t seconds = json_int(record, "leaseDurationSeconds", 0);

    if (changed)
        election->expires_ms = now_ms + (seconds > 0 && seconds <= INT32_MAX ? seconds * 1000 : 0);
    if (election->holder && !text_equal(election->holder, json_text(record, "holderIdentity")))
        election->settles_ms = now_ms + NEW_HOLDER_MS;
    text_replace(&election->holder, json_text(record, "holderIdentity"));
    free(election->lease);
    election->lease = span_dup(lease);
    if (move == MOVE_CLAIM)
        election->led_last = election_names_us(election);
    else if (move == MOVE_NONE && changed && !election_names_us(election))
        election->led_last = false;
    return changed;
}

void election_see_none(struct election *election)
{
    text_replace(&election->lease, NULL);
}

bool election_names_us(const struct election *election)
{
    return text_equal(election->holder, election->identity);
}

bool election_is_open(const struct election *election, int64_t now_ms)
{
    return !election->holder || !*election->holder || election_names_us(election) ||
           now_ms >= election->expires_ms;
}

static const char *annotation(const struct election *election, const char *key)
{
    const struct span metadata = span_member(span_of(election->lease), "metadata");

    return json_decode(span_member(span_member(metadata, "annotations"), key));
}

/* A holder that knows nothing of the annotation leaves its predecessor's in place. */
const cJSON *election_troubles(const struct election *election)
{
    const char *text = annotation(election, ANNOTATION_TROUBLES);
    const cJSON *troubles = text ? json_parse(span_of(text), NULL) : NULL;

    return text_equal(json_filled(troubles, "holder"), election->holder) ? troubles : NULL;
}

const char *election_successor(const struct election *election)
{
    const char *name = annotation(election, ANNOTATION_SUCCESSOR);

    return name && *name && !text_equal(name, election->holder) ? name : NULL;
}

enum move election_move(const struct election *election, const struct fitness *fitness,
                        int64_t now_ms)
{
    const bool is_ours = election->lease && election_names_us(election);
    const cJSON *troubles = election_troubles(election);

    if (!fitness->is_running || (!election->led_last && !fitness_sees(fitness, now_ms)))
        return is_ours ? MOVE_RESIGN : MOVE_NONE;
    if (is_ours && troubles && election_successor(election) &&
        fitness_troubles_version(fitness, now_ms) != 0)
        return MOVE_HAND_OVER;
    if (election_is_open(election, now_ms))
        return MOVE_CLAIM;
    /* Otherwise one tenant's Service could move the Lease every few seconds. */
    if (now_ms < election->settles_ms && !troubles_affect_all(troubles))
        return MOVE_NONE;
    return troubles && !election_successor(election) && fitness_is_better(fitness, troubles, now_ms)
               ? MOVE_VOLUNTEER
               : MOVE_NONE;
}

/* The server takes exactly six digits of a fraction. */
static cJSON *micro_time(int64_t wall_ms)
{
    const char *text = time_format(wall_ms);

    return cJSON_CreateString(scratch_printf("%.*s000Z", (int)strlen(text) - 1, text));
}

/* Built on what was seen, so that the write carries its version and uid, and keeps its labels. */
static cJSON *copy_lease(const struct election *election)
{
    cJSON *lease = election->lease ? json_tree(span_of(election->lease)) : NULL, *metadata;

    if (!cJSON_IsObject(lease))
        lease = cJSON_CreateObject();
    json_set(lease, "apiVersion", cJSON_CreateString("coordination.k8s.io/v1"));
    json_set(lease, "kind", cJSON_CreateString("Lease"));
    metadata = json_ensure_object(lease, "metadata");
    json_set(metadata, "name", cJSON_CreateString(election->name));
    json_set(metadata, "namespace", cJSON_CreateString(election->namespace));
    json_set(metadata, "managedFields", NULL);
    return lease;
}

static const char *text_of(const cJSON *json)
{
    struct buf text = { 0 };

    json_add_tree(&text, json);
    return buf_to_scratch(&text);
}

/* NULL takes it away. */
static void annotate(cJSON *lease, const char *key, const char *value)
{
    cJSON *metadata = json_get(lease, "metadata");

    if (value || json_object(metadata, "annotations"))
        json_set(json_ensure_object(metadata, "annotations"), key,
                 value ? cJSON_CreateString(value) : NULL);
}

static void set_holder(const struct election *election, cJSON *lease, const char *holder,
                       int64_t duration_ms, int64_t wall_ms)
{
    cJSON *spec = json_ensure_object(lease, "spec");
    const int64_t seconds = (duration_ms + 999) / 1000;

    if (!election->lease || !text_equal(election->holder, holder)) {
        const int64_t before = json_int(spec, "leaseTransitions", 0);
        const int64_t transitions = election->lease && before < INT32_MAX ? before + 1 : 0;

        json_set(spec, "acquireTime", micro_time(wall_ms));
        if (*holder)
            json_set(spec, "leaseTransitions", cJSON_CreateNumber((double)transitions));
    }
    json_set(spec, "renewTime", micro_time(wall_ms));
    json_set(spec, "holderIdentity", cJSON_CreateString(holder));
    json_set(spec, "leaseDurationSeconds", cJSON_CreateNumber((double)seconds));
}

const char *election_draft(const struct election *election, enum move move,
                           const struct fitness *fitness, int64_t now_ms, int64_t wall_ms)
{
    cJSON *lease = copy_lease(election);
    cJSON *troubles = move == MOVE_CLAIM ? fitness_troubles(fitness, now_ms) : NULL;

    annotate(lease, ANNOTATION_SUCCESSOR, move == MOVE_VOLUNTEER ? election->identity : NULL);
    if (move == MOVE_VOLUNTEER)
        return text_of(lease);
    if (troubles)
        json_set(troubles, "holder", cJSON_CreateString(election->identity));
    annotate(lease, ANNOTATION_TROUBLES, troubles ? text_of(troubles) : NULL);
    if (move == MOVE_CLAIM)
        set_holder(election, lease, election->identity, election->duration_ms, wall_ms);
    else if (move == MOVE_HAND_OVER)
        set_holder(election, lease, election_successor(election),
                   HANDOVER_PERIODS * fitness->retry_ms, wall_ms);
    else
        set_holder(election, lease, "", 1000, wall_ms);
    return text_of(lease);
}
