#include "changes.h"

/* For how long a replica may act on the Sentinels' last majority, and an edit counts as recent. */
enum { VOTE_LIFE_MS = 3 * INTERVAL_MS, EDIT_MS = 4 * SECOND_MS };

void violate_bar(struct bar bar, const struct replica *replica, int server)
{
    violate(bar.is_remembered ? MEMORY_LASTS : bar.invariant,
            "replica %d serves %c against what it %s (%s)", replica->index, letter_of(server),
            bar.is_remembered ? "should remember" : "has seen", invariant_sentence(bar.invariant));
}

static void blame(const struct change_of_ready *change, enum invariant invariant, int address,
                  const char *why)
{
    violate(change->is_by_old_copy ? OLD_COPY_IS_UNDONE : invariant,
            "replica %d has %s %s, %s; ready: %s", change->replica->index,
            addresses_describe(bit_of(address)),
            is_in(change->after, address) ? "ready" : "withdrawn", why,
            addresses_describe(change->after));
}

/* Whether a policy, the owner or a moved name lets the address go even though it is healthy. */
static bool gives_way(const struct change_of_ready *change, int address)
{
    const int server = network.server_at[address];
    const int named = majority_of(knowledge_of(change->replica)->voted_addresses);
    const uint64_t ready = servers_at(change->after);

    if (setup.listing == LISTING_ONE_NAME && !knowledge_of(change->replica)->named_address &&
        server != network.named_server)
        return true;
    if (named > address && network.server_at[named] == server)
        return true; /* the Sentinels name a newer address of the pod, which has a higher number */
    if (has_primary())
        return owner_has_spoken() || may_be_barred(server) || is_in(ready, server) ||
               (last_primary() != NOBODY && last_primary() != server);
    return server == setup.backup &&
           (ready & ~bit_of(server) || is_in(change->after, LENT_ADDRESS));
}

static bool has_recent_edit(const struct replica *replica)
{
    for (int number = replica->watches[KIND_SERVICE].version; number > 0; number--) {
        const struct version *version = api.log[number];

        if (ms_since(version->written_ms) > EDIT_MS)
            break;
        if (version->object->kind == KIND_SERVICE && !version->is_creation)
            return true;
    }
    return false;
}

/* The rule that the loss of a steady target most likely breaks. */
static enum invariant invariant_for_steady(const struct replica *replica, int address)
{
    const struct declared *settings = knowledge_of(replica)->settings;

    if (settings->typo)
        return GOOD_SETTINGS_LAST;
    if (settings->neighbours)
        return PUBLISHED_CLAIMS_FIRST;
    if (is_in(declared.unready_pods & settings->by_address, network.server_at[address]))
        return ANY_SOURCE_READIES;
    if (has_recent_edit(replica))
        return EDIT_MAKES_FIRST;
    return has_primary() ? PRIMARY_IS_KEPT : STEADY_TARGET_STAYS;
}

/* Whether an eligible address is so new that its first probe may still be under way. */
static bool awaits_new_target(const struct knowledge *knowledge)
{
    FOR_EACH_IN(address, knowledge->eligible)
        if (!knowledge->of[address].latest.address &&
            ms_since(knowledge->of[address].eligibility_ms) < knowledge->settings->timeout_ms)
            return true;
    return false;
}

static void judge_unlisting(const struct change_of_ready *change, int address)
{
    const struct knowledge *knowledge = knowledge_of(change->replica);
    const struct declared *settings = knowledge->settings;

    if (setup.listing != LISTING_TARGETS || !knowledge->eligible ||
        is_in(settings->by_address | settings->by_name, network.server_at[address]))
        return;
    note_precondition(EDIT_MAKES_FIRST);
    if (!change->after && !knowledge->of[address].falls && awaits_new_target(knowledge))
        blame(change, EDIT_MAKES_FIRST, address, "before the new targets have a verdict");
}

static void judge_withdrawal(const struct change_of_ready *change, int address)
{
    const struct knowledge *knowledge = knowledge_of(change->replica);
    const struct findings *evidence = &knowledge->of[address];
    const int64_t grounds_ms = change->is_uninformed ? 0 : change->grounds_ms[address];

    if (!is_in(knowledge->eligible, address)) {
        judge_unlisting(change, address);
        return;
    }
    if (gives_way(change, address))
        return;
    if (evidence_is_steady(evidence))
        blame(change, invariant_for_steady(change->replica, address), address,
              "though it has no recent result against it");
    else if (evidence->doubt_ms < grounds_ms)
        blame(change, NEWER_KNOWLEDGE_WINS, address, "on a result older than the last decision");
    else if (!change->after && setup.all_down != ON_ALL_DOWN_EMPTY && !evidence->no_ms)
        blame(change, UNKNOWN_EMPTIES_NOTHING, address, "though it has not said no");
    else if (!change->after && setup.all_down != ON_ALL_DOWN_EMPTY && evidence->no_ms < grounds_ms)
        blame(change, NEWER_KNOWLEDGE_WINS, address, "on a no older than the last decision");
}

static void judge_first_choice(const struct change_of_ready *change, int address)
{
    const int chosen = network.server_at[address];

    FOR_EACH_IN(other, servers_at(knowledge_of(change->replica)->eligible) & ~bit_of(chosen))
        if (servers[other].is_primary && servers[other].condition == RUNNING &&
            other != setup.backup)
            blame(change, FIRST_CHOICE, address, "though another target claims the role too");
}

static void judge_first_round(const struct change_of_ready *change, int address)
{
    const struct knowledge *knowledge = knowledge_of(change->replica);

    if (setup.listing == LISTING_ONE_NAME)
        return;
    note_precondition(FIRST_ROUND_IS_AWAITED);
    FOR_EACH_IN(other, knowledge->eligible_from_start)
        if (!knowledge->of[other].latest.address)
            blame(change, FIRST_ROUND_IS_AWAITED, address, "before every target has been probed");
}

static void judge_succession(const struct change_of_ready *change, int address)
{
    const struct replica *replica = change->replica;
    const int server = network.server_at[address], before = last_primary_known_to(replica);
    const struct findings *incumbent =
        before == NOBODY ? NULL : evidence_of_server(replica, before);

    if (last_primary() == NOBODY)
        judge_first_choice(change, address);
    if (incumbent && evidence_is_steady(incumbent) && !may_be_barred(before) &&
        incumbent->pass.began_ms >= change->grounds_ms[incumbent->pass.address])
        blame(change, PRIMARY_IS_KEPT, address, "though the last primary keeps passing");
    if (setup.sort != SORT_SENTINEL) {
        judge_first_round(change, address);
        return;
    }
    note_precondition(SENTINELS_CHOOSE);
    if (majority_of(knowledge_of(replica)->votes) != server &&
        ms_since(knowledge_of(replica)->elected_ms[server]) > VOTE_LIFE_MS)
        blame(change, SENTINELS_CHOOSE, address, "though no majority has named it lately");
}

/* A slice that exists can be waited for. One that has gone counts only if the replica was shown it,
 * or has seen as much for itself. */
static bool could_know_grounds(const struct findings *evidence, int64_t grounds_ms)
{
    return api.published.listed || evidence->seen_withdrawn_ms >= grounds_ms ||
           (!evidence_passes(evidence) && evidence->latest.began_ms >= grounds_ms);
}

/* Unless the replica knows of a probe that caused the withdrawal, a slice that had the address
 * ready is evidence enough. */
static void judge_age_of_pass(const struct change_of_ready *change, int address)
{
    const struct knowledge *knowledge = knowledge_of(change->replica);
    const int64_t grounds_ms =
        could_know_grounds(&knowledge->of[address], change->grounds_ms[address])
            ? change->grounds_ms[address]
            : 0;

    if (grounds_ms)
        note_precondition(NEWER_KNOWLEDGE_WINS);
    if (knowledge->of[address].pass.began_ms <= grounds_ms &&
        (grounds_ms || !is_in(knowledge->seen_ready, address)))
        blame(change, NEWER_KNOWLEDGE_WINS, address, "with no pass since the last decision");
}

static void judge_readying(const struct change_of_ready *change, int address)
{
    const struct findings *evidence = &knowledge_of(change->replica)->of[address];
    const int server = network.server_at[address];
    const struct bar bar = has_primary() ? bar_on(change->replica, server) : (struct bar){ 0 };

    if (bar.holds)
        violate_bar(bar, change->replica, server);
    if (change->is_uninformed)
        return;
    if (has_role() && evidence->has_other_role)
        blame(change, NO_IS_NOT_KEPT, address, "though its latest answer was a no");
    if (setup.all_down == ON_ALL_DOWN_ALL)
        return;
    judge_age_of_pass(change, address);
    if (has_primary() && server != last_primary() && !owner_has_spoken())
        judge_succession(change, address);
}

void judge_change(const struct change_of_ready *change)
{
    FOR_EACH_IN(address, change->withdrawn & ~bit_of(LENT_ADDRESS))
        judge_withdrawal(change, address);
    FOR_EACH_IN(address, change->readied & ~bit_of(LENT_ADDRESS))
        judge_readying(change, address);
}
