#include "judge.h"

#include "changes.h"
#include "states.h"

/* Long enough for a lookup and a first probe, which a replica may wait for before it writes. */
enum { SETTLING_MS = MAX_LOOKUP_MS + MAX_TIMEOUT_MS + 600 };

/* endpipe's last decision that was published, which others may have tampered with since. */
static struct {
    uint64_t ready;
    int64_t grounds_ms[ADDRESSES];
    const struct version *version;
    uint64_t shown_to; /* replicas */
    bool is_replaced;
    uint64_t sent_ready; /* by writes that have been sent since */
} last;

static const struct replica *idle_replica;
static int64_t idle_since_ms;
static int idle_version;

void judge_begin(void)
{
    memset(&last, 0, sizeof last);
    idle_replica = NULL;
    bars_forget();
}

void judge_replica_starts(const struct replica *replica)
{
    last.shown_to &= ~bit_of(replica->index);
    if (replica == idle_replica)
        idle_replica = NULL;
    evidence_forget(replica);
    bars_restart(replica);
}

void judge_version_delivered(const struct replica *replica, const struct version *version)
{
    evidence_take_version(replica, version);
    if (version == last.version)
        last.shown_to |= bit_of(replica->index);
}

void judge_view_changed(const struct replica *replica)
{
    evidence_update_view(replica);
    bars_weigh_claims(replica);
}

void judge_probes_asked(const struct replica *replica, uint64_t addresses)
{
    if (addresses & (~replica->allowed | bit_of(0)))
        violate(ALLOW_HOLDS, "replica %d probes %s", replica->index,
                addresses_describe(addresses & (~replica->allowed | bit_of(0))));
    evidence_restart_probes(replica, addresses);
}

void judge_answer_delivered(const struct replica *replica, int address)
{
    evidence_take_answer(replica, address);
}

void judge_reply_delivered(const struct replica *replica, const struct reply *reply)
{
    evidence_take_reply(replica, reply);
    if (has_primary())
        bars_take_reply(replica, reply);
    bars_weigh_claims(replica);
}

static bool is_uninformed(const struct replica *replica)
{
    return last.is_replaced && !is_in(last.shown_to, replica->index);
}

static void describe_decision(const struct replica *replica, uint64_t ready,
                              struct decision *decision)
{
    const struct knowledge *knowledge = knowledge_of(replica);

    FOR_EACH_IN(address, knowledge->eligible) {
        const struct findings *evidence = &knowledge->of[address];

        if (evidence_passes(evidence) == is_in(ready, address))
            decision->grounds_ms[address] = evidence->latest.began_ms;
        if (is_in(ready, address))
            decision->primary = evidence->pass;
    }
}

/* A write is judged when it is sent, since it could land at once. One that is sure to be refused
 * for its resourceVersion does no harm. */
void judge_write_sent(const struct replica *replica, const struct object *object,
                      struct decision *decision)
{
    const struct endpoints wanted = writer_wanted_endpoints(&replica->writer);

    *decision = (struct decision){ replica->index, replica->incarnation, object->latest, object };
    note_precondition(NO_NEW_RIGHTS);
    if (object->kind != KIND_SLICE && object->kind != KIND_ENDPOINTS &&
        !text_equal(object->namespace, OWN_NAMESPACE))
        violate(NO_NEW_RIGHTS, "replica %d writes the %s %s/%s", replica->index,
                kinds[object->kind].name, object->namespace, object->name);
    if (!object->is_service_slice)
        return;
    describe_decision(replica, wanted.ready, decision);
    if (!writer_knows_slices(&replica->writer))
        return;
    TELL("replica %d sends a write; ready: %s", replica->index, addresses_describe(wanted.ready));
    judge_endpoints(replica, wanted);
    judge_change(&(struct change_of_ready){
        .replica = replica,
        .withdrawn = last.ready & api.published.ready & ~wanted.ready,
        .readied = wanted.ready & ~last.ready & ~api.published.ready,
        .after = wanted.ready,
        .grounds_ms = last.grounds_ms,
        .is_uninformed = is_uninformed(replica),
    });
    last.sent_ready |= wanted.ready;
}

/* Leaves out the slices of an earlier Service of the same name, which wait to be deleted. */
static uint64_t ready_in_owned_slices(void)
{
    uint64_t ready = 0;

    FOR_EACH_OBJECT(slice)
        if (slice->is_service_slice && exists(slice->latest) && !is_orphan(slice->latest))
            ready |= slice->latest->endpoints.ready;
    return ready;
}

/* A server that is ready only because an old copy had it so has not become the primary. */
static void take_as_decided(const struct decision *decision, const struct replica *writer)
{
    const uint64_t ready = ready_in_owned_slices();

    FOR_EACH_IN(address, last.ready ^ ready)
        last.grounds_ms[address] = decision->grounds_ms[address];
    last.ready = ready;
    last.is_replaced = false;
    if (ready)
        last.sent_ready = 0;
    if (has_primary() && ready && (decision->primary.address || last_primary() == NOBODY))
        bars_note_served(first_in(servers_at(ready)), &decision->primary, writer);
}

/* A creation that lands after the slice or its Service has come and gone counts as an old copy. */
void judge_slice_written(const struct decision *decision)
{
    const struct version *version = decision->slice->latest;
    const struct replica *writer = &replicas[decision->replica];

    if (version->previous != decision->replaces || is_orphan(version)) {
        judge_slices_tampered();
        return;
    }
    if (!writer->is_running || writer->incarnation != decision->incarnation)
        writer = NULL;
    if (version->is_deletion)
        bars_lose_slices();
    take_as_decided(decision, writer);
    last.version = version;
    last.shown_to = writer ? bit_of(writer->index) : 0;
}

/* Of a Service that has been switched off, only the memory of its primary need be kept. */
void judge_slices_tampered(void)
{
    if (last.version && last.version->is_deletion)
        last.shown_to = 0;
    last.is_replaced = true;
    bars_lose_slices();
}

/* What a settled leader leaves of somebody else's change is its own decision. */
static void judge_tampering_left(const struct replica *leader)
{
    struct decision decision = { 0 };

    judge_change(&(struct change_of_ready){
        .replica = leader,
        .withdrawn = is_uninformed(leader) ? 0 : last.ready & ~api.published.ready,
        .readied = api.published.ready & ~last.ready,
        .after = api.published.ready,
        .grounds_ms = last.grounds_ms,
        .is_uninformed = is_uninformed(leader),
        .is_by_old_copy = true,
    });
    describe_decision(leader, api.published.ready, &decision);
    memset(decision.grounds_ms, 0, sizeof decision.grounds_ms);
    take_as_decided(&decision, leader);
}

bool judge_is_settled(void)
{
    return idle_replica && ms_since(idle_since_ms) >= SETTLING_MS;
}

void judge_tick(const struct replica *idle_leader)
{
    const struct replica *settled;

    if (idle_leader != idle_replica || idle_version != api.version)
        idle_since_ms = history.now_ms;
    idle_replica = idle_leader;
    idle_version = api.version;
    settled = judge_is_settled() && declared.exists && declared.is_enabled ? idle_leader : NULL;
    if (!api.published.listed)
        bars_note_unrecorded_writes(servers_at(last.sent_ready));
    if (last.is_replaced && last.shown_to && api.published.ready & ~last.ready)
        note_precondition(OLD_COPY_IS_UNDONE);
    if (settled && last.is_replaced)
        judge_tampering_left(settled);
    if (has_primary())
        bars_spread(settled);
    if (settled)
        judge_settled_state(settled);
}
