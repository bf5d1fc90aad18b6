#include "apply/lease/election.h"

#include "base/clock.h"
#include "base/mem.h"
#include "k8s/labels.h"
#include "json/scan.h"

#define ANNOTATION_TROUBLES OUR_PREFIX "leader-troubles"
#define ANNOTATION_SUCCESSOR OUR_PREFIX "successor"
#define ANNOTATION_RENEWAL OUR_PREFIX "renewal"

/* a successor's first term, in retry periods: short, since it may be dead */
enum { HANDOVER_PERIODS = 3 };
enum { NEW_HOLDER_MS = 60000 };

/* Call when the holder changes, before the election's state is updated. */
static void note_new_holder(struct election *election, enum move move, const char *holder,
                            int64_t now_ms)
{
    if (*holder && election_troubles(election))
        election->settles_ms = now_ms + NEW_HOLDER_MS;
    if (move == MOVE_NONE && election_names_us(election))
        election->ousted_until_ms = now_ms + NEW_HOLDER_MS;
    if (election->claimed_early_for && text_equal(holder, election->identity))
        restraint_count_move(&election->restraint, election->claimed_early_for, now_ms);
    else if (move == MOVE_NONE && election->offered_for && text_equal(holder, election->identity))
        restraint_count_move(&election->restraint, election->offered_for, now_ms);
    text_replace(&election->offered_for, NULL);
}

bool election_see(struct election *election, enum move move, struct span lease, int64_t now_ms)
{
    const struct span spec = span_member(lease, "spec");
    const bool changed =
        !election->lease || !span_equal(spec, span_member(span_of(election->lease), "spec"));
    const cJSON *record = json_tree(spec);
    const int64_t seconds = json_int(record, "leaseDurationSeconds", 0);

    if (changed) {
        election->changed_ms = now_ms;
        election->expires_ms = now_ms + (seconds > 0 && seconds <= INT32_MAX ? seconds * 1000 : 0);
    }
    if (election->holder && !text_equal(election->holder, json_text(record, "holderIdentity")))
        note_new_holder(election, move, json_text(record, "holderIdentity"), now_ms);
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

/* The annotation as JSON, if the present holder wrote it. A holder that does not know the
 * annotation leaves its predecessor's value in place, so each value names its writer. */
static const cJSON *holders_note(const struct election *election, const char *key)
{
    const char *text = annotation(election, key);
    const cJSON *note = text ? json_parse(span_of(text), NULL) : NULL;

    return text_equal(json_filled(note, "holder"), election->holder) ? note : NULL;
}

const cJSON *election_troubles(const struct election *election)
{
    return holders_note(election, ANNOTATION_TROUBLES);
}

int64_t election_overdue_ms(const struct election *election)
{
    const int64_t within_ms = json_int(holders_note(election, ANNOTATION_RENEWAL), "withinMs", 0);

    return within_ms > 0 && within_ms <= INT32_MAX && !election_names_us(election)
               ? election->changed_ms + within_ms
               : INT64_MAX;
}

const char *election_successor(const struct election *election)
{
    const char *name = annotation(election, ANNOTATION_SUCCESSOR);

    return name && *name && !text_equal(name, election->holder) ? name : NULL;
}

/* The namespace whose failover lets us take the Lease before the term ends, or NULL. A replica that
 * has just been ousted knows that a late renewal need not mean a dead leader. */
static const char *early_takeover_tenant(const struct election *election,
                                         const struct fitness *fitness, int64_t now_ms)
{
    if (now_ms < election_overdue_ms(election) || now_ms < election->ousted_until_ms)
        return NULL;
    return fitness_failover_tenant(fitness, election_troubles(election), election->changed_ms,
                                   &election->restraint, now_ms);
}

static enum move consider_volunteering(struct election *election, const struct fitness *fitness,
                                       int64_t now_ms)
{
    const cJSON *troubles = election_troubles(election);
    struct advantage advantage;

    if (!troubles || election_successor(election))
        return MOVE_NONE;
    advantage = fitness_advantage(fitness, troubles, &election->restraint, now_ms);
    if (!advantage.exists || (advantage.tenant && now_ms < election->settles_ms))
        return MOVE_NONE;
    text_replace(&election->offered_for, advantage.tenant);
    return MOVE_VOLUNTEER;
}

enum move election_move(struct election *election, const struct fitness *fitness, int64_t now_ms)
{
    const bool is_ours = election->lease && election_names_us(election);

    text_replace(&election->claimed_early_for, NULL);
    if (!fitness->is_running || (!election->led_last && !fitness_sees(fitness, now_ms)))
        return is_ours ? MOVE_RESIGN : MOVE_NONE;
    if (is_ours && election_troubles(election) && election_successor(election) &&
        fitness_troubles(fitness, now_ms))
        return MOVE_HAND_OVER;
    if (election_is_open(election, now_ms))
        return MOVE_CLAIM;
    text_replace(&election->claimed_early_for, early_takeover_tenant(election, fitness, now_ms));
    return election->claimed_early_for ? MOVE_CLAIM
                                       : consider_volunteering(election, fitness, now_ms);
}

/* The server takes exactly six digits of a fraction. */
static cJSON *micro_time(int64_t wall_ms)
{
    const char *text = time_format(wall_ms);

    return cJSON_CreateString(scratch_printf("%.*s000Z", (int)strlen(text) - 1, text));
}

/* A copy of the Lease as last seen, so that a write carries its resourceVersion and uid, and keeps
 * its labels. */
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

/* A NULL value removes the annotation. */
static void annotate(cJSON *lease, const char *key, const char *value)
{
    cJSON *metadata = json_get(lease, "metadata");

    if (value || json_object(metadata, "annotations"))
        json_set(json_ensure_object(metadata, "annotations"), key,
                 value ? cJSON_CreateString(value) : NULL);
}

/* A NULL note removes the annotation. */
static void annotate_as_holder(const struct election *election, cJSON *lease, const char *key,
                               cJSON *note)
{
    if (note)
        json_set(note, "holder", cJSON_CreateString(election->identity));
    annotate(lease, key, note ? json_print(note) : NULL);
}

static cJSON *promise_of(const struct election *election)
{
    cJSON *promise = election->promise_ms ? cJSON_CreateObject() : NULL;

    if (promise)
        json_set(promise, "withinMs", cJSON_CreateNumber((double)election->promise_ms));
    return promise;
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

    annotate(lease, ANNOTATION_SUCCESSOR, move == MOVE_VOLUNTEER ? election->identity : NULL);
    if (move == MOVE_VOLUNTEER)
        return json_print(lease);
    annotate_as_holder(election, lease, ANNOTATION_TROUBLES,
                       move == MOVE_CLAIM ? fitness_troubles(fitness, now_ms) : NULL);
    annotate_as_holder(election, lease, ANNOTATION_RENEWAL,
                       move == MOVE_CLAIM ? promise_of(election) : NULL);
    if (move == MOVE_CLAIM)
        set_holder(election, lease, election->identity, election->duration_ms, wall_ms);
    else if (move == MOVE_HAND_OVER)
        set_holder(election, lease, election_successor(election),
                   HANDOVER_PERIODS * fitness->retry_ms, wall_ms);
    else
        set_holder(election, lease, "", 1000, wall_ms);
    return json_print(lease);
}

void election_free(struct election *election)
{
    free(election->lease);
    free(election->holder);
    free(election->offered_for);
    free(election->claimed_early_for);
    restraint_free(&election->restraint);
}
