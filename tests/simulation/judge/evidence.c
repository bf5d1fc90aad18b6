#include "evidence.h"

enum { FLAPPING_FALLS = 4, FLAPPING_RISE = 20 };

static struct knowledge known[REPLICAS];

const struct knowledge *knowledge_of(const struct replica *replica)
{
    return &known[replica->index];
}

void evidence_forget(const struct replica *replica)
{
    known[replica->index] = (struct knowledge){ .votes = { NOBODY, NOBODY, NOBODY } };
}

static void take_out(struct knowledge *knowledge, uint64_t addresses, int64_t began_ms)
{
    FOR_EACH_IN(address, addresses) {
        struct findings *evidence = &knowledge->of[address];

        evidence->passes = 0;
        if (began_ms > evidence->doubt_ms)
            evidence->doubt_ms = began_ms;
        if (began_ms > evidence->no_ms)
            evidence->no_ms = began_ms;
    }
}

/* Until a lookup has been answered, the moving name may lead anywhere that it ever did. */
static uint64_t listed_addresses(const struct replica *replica, const struct declared *settings)
{
    const struct declared *pods = declared_at(replica->watches[KIND_POD].version);
    const int named = knowledge_of(replica)->named_address;
    uint64_t listed = 0;

    if (setup.listing == LISTING_ONE_NAME)
        return named ? bit_of(named) : addresses_ever_of(all_servers());
    FOR_EACH_IN(server, settings->by_address | settings->by_name)
        listed |= network.addresses[server];
    FOR_EACH_IN(server, all_servers() & ~pods->unready_pods)
        listed |= bit_of(pods->pod_address[server]) & ~bit_of(0);
    return listed;
}

void evidence_update_view(const struct replica *replica)
{
    struct knowledge *knowledge = &known[replica->index];
    const struct declared *before = knowledge->settings;
    const struct declared *settings = declared_at(replica->watches[KIND_SERVICE].version);
    const uint64_t drained = addresses_ever_of(settings->drained);
    const uint64_t eligible =
        settings->exists && settings->is_enabled
            ? listed_addresses(replica, settings) & replica->allowed & ~drained
            : 0;
    uint64_t changed = eligible ^ knowledge->eligible;

    if (before && before->incarnation != settings->incarnation)
        changed |= eligible;
    knowledge->eligible_from_start = before ? knowledge->eligible_from_start & ~changed : eligible;
    knowledge->settings = settings;
    knowledge->eligible = eligible;
    knowledge->drained = drained;
    FOR_EACH_IN(address, changed)
        knowledge->of[address].eligibility_ms = history.now_ms;
    evidence_restart_probes(replica, changed);
    if (before)
        take_out(knowledge, changed, history.now_ms);
}

void evidence_take_version(const struct replica *replica, const struct version *version)
{
    known[replica->index].seen_ready |= version->endpoints.ready;
    FOR_EACH_IN(address, version->endpoints.listed & ~version->endpoints.ready)
        known[replica->index].of[address].seen_withdrawn_ms = version->written_ms;
}

void evidence_take_answer(const struct replica *replica, int address)
{
    if (setup.listing != LISTING_ONE_NAME)
        return;
    known[replica->index].named_address = address;
    evidence_update_view(replica);
}

void evidence_restart_probes(const struct replica *replica, uint64_t addresses)
{
    FOR_EACH_IN(address, addresses) {
        known[replica->index].of[address].claim_ms = 0;
        known[replica->index].of[address].has_other_role = false;
    }
}

void evidence_displace_others(const struct replica *replica, int server, int64_t began_ms)
{
    take_out(&known[replica->index], addresses_ever_of(all_servers() & ~bit_of(server)), began_ms);
}

static void take_vote(const struct replica *replica, const struct reply *reply)
{
    struct knowledge *knowledge = &known[replica->index];
    int elected;

    if (reply->reason != REASON_OK)
        return;
    knowledge->votes[sentinel_at(reply->address)] = network.server_at[reply->named_address];
    knowledge->voted_addresses[sentinel_at(reply->address)] = reply->named_address;
    elected = majority_of(knowledge->votes);
    if (elected == NOBODY)
        return;
    knowledge->elected_ms[elected] = history.now_ms;
    knowledge->voted_ms = reply->began_ms;
}

/* A majority speaks against the other servers for as long as it stands. */
static void apply_majority(const struct replica *replica)
{
    const struct knowledge *knowledge = knowledge_of(replica);

    if (majority_of(knowledge->votes) != NOBODY)
        evidence_displace_others(replica, majority_of(knowledge->votes), knowledge->voted_ms);
}

static void take_pass(struct findings *evidence, const struct reply *reply)
{
    evidence->pass = *reply;
    evidence->passes++;
    evidence->failures = evidence->refusals = 0;
    if (!evidence->claim_ms)
        evidence->claim_ms = reply->began_ms;
    if (evidence_is_steady(evidence))
        evidence->no_ms = 0;
}

static void take_failure(struct findings *evidence, const struct reply *reply)
{
    const bool is_refusal = reply->reason == REASON_CONNECTION_REFUSED;

    evidence->falls += evidence_passes(evidence);
    evidence->failures++;
    evidence->refusals = is_refusal ? evidence->refusals + 1 : 0;
    evidence->passes = 0;
    evidence->claim_ms = 0;
    if (reply->began_ms > evidence->doubt_ms)
        evidence->doubt_ms = reply->began_ms;
    if ((reply_is_answer(reply) || (is_refusal && evidence->failures >= setup.fall)) &&
        reply->began_ms > evidence->no_ms)
        evidence->no_ms = reply->began_ms;
}

static void take_result(const struct replica *replica, const struct reply *reply)
{
    struct findings *evidence = &known[replica->index].of[reply->address];

    if (reply->reason == REASON_OK)
        take_pass(evidence, reply);
    else
        take_failure(evidence, reply);
    if (reply_is_answer(reply))
        evidence->has_other_role = reply->reason != REASON_OK;
    evidence->latest = *reply;

    /* A server's own no holds for every pooler before it. */
    if (setup.listing == LISTING_POOLERS && reply_is_answer(reply) && evidence->has_other_role)
        take_out(&known[replica->index], network.addresses[network.server_at[reply->address]],
                 reply->began_ms);
}

void evidence_take_reply(const struct replica *replica, const struct reply *reply)
{
    if (reply->is_of_sentinel)
        take_vote(replica, reply);
    else
        take_result(replica, reply);
    apply_majority(replica);
}

bool evidence_may_flap(const struct findings *evidence)
{
    return evidence->falls >= FLAPPING_FALLS;
}

/* Under two-primaries: none, a rival's claim may count until it has failed fall times. */
bool evidence_is_steady(const struct findings *evidence)
{
    const int needed = evidence_may_flap(evidence)            ? FLAPPING_RISE
                       : setup.two_primaries == ON_RIVAL_NONE ? setup.fall + 1
                                                              : setup.rise;

    return !evidence->doubt_ms || evidence->passes > needed;
}

const struct findings *evidence_of_server(const struct replica *replica, int server)
{
    const struct knowledge *knowledge = knowledge_of(replica);
    const struct findings *best = NULL;

    FOR_EACH_IN(address, knowledge->eligible & addresses_ever_of(bit_of(server))) {
        const struct findings *evidence = &knowledge->of[address];

        if (evidence->pass.began_ms > (best ? best->pass.began_ms : 0))
            best = evidence;
    }
    return best;
}
