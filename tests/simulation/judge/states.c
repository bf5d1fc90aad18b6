#include "states.h"

#include "changes.h"

/* For how long an edit may wait for first results before it shows in a write. */
enum { EDIT_WAIT_MS = MAX_LOOKUP_MS + 2 * MAX_TIMEOUT_MS };

/* After a promotion, a warning may pause until every claim has been repeated. */
enum { WARNING_PAUSE_MS = 2 * INTERVAL_MS };

void judge_endpoints(const struct replica *replica, struct endpoints endpoints)
{
    const struct knowledge *knowledge = knowledge_of(replica);

    if (endpoints.repeated)
        violate(LISTED_ONCE, "replica %d lists %s twice", replica->index,
                addresses_describe(endpoints.repeated));
    if (endpoints.listed & ~replica->allowed & ~api.published.listed)
        violate(ALLOW_HOLDS, "replica %d lists %s", replica->index,
                addresses_describe(endpoints.listed & ~replica->allowed));
    FOR_EACH_IN(address, endpoints.ready & knowledge->drained & ~api.published.ready)
        if (ms_since(knowledge->of[address].eligibility_ms) > EDIT_WAIT_MS)
            violate(DRAIN_WINS, "replica %d makes %s ready", replica->index,
                    addresses_describe(bit_of(address)));
    if (has_primary() && size_of(servers_at(endpoints.ready)) > 1)
        violate(ONE_PRIMARY, "replica %d has %s ready", replica->index,
                addresses_describe(endpoints.ready));
}

static void judge_settings(const struct replica *leader)
{
    const uint64_t drained = knowledge_of(leader)->drained;

    if (declared.by_address & declared.by_name)
        note_precondition(LISTED_ONCE);
    if (drained)
        note_precondition(DRAIN_WINS);
    if (api.published.ready & drained)
        violate(DRAIN_WINS, "%s stays ready", addresses_describe(api.published.ready & drained));
    if (~leader->allowed)
        note_precondition(ALLOW_HOLDS);
    if (api.published.listed & ~leader->allowed)
        violate(ALLOW_HOLDS, "%s stays listed",
                addresses_describe(api.published.listed & ~leader->allowed));
    if (declared.borrows && !declared.is_shared)
        note_precondition(SHARING_HOLDS);
    if (!declared.is_shared && is_in(api.published.listed, LENT_ADDRESS))
        violate(SHARING_HOLDS, "the lender's pod stays listed");
    if (declared.typo)
        note_precondition(TYPO_IS_REPORTED);
    if (declared.typo && !leader->reports.warns_of_setting)
        violate(TYPO_IS_REPORTED, "replica %d reports no BadSetting", leader->index);
}

static bool has_said_no(const struct findings *evidence)
{
    return (evidence->has_other_role && reply_is_answer(&evidence->latest)) ||
           evidence->refusals > setup.fall;
}

/* Returns the addresses that pass. */
static uint64_t judge_verdicts(const struct replica *leader)
{
    const struct knowledge *knowledge = knowledge_of(leader);
    uint64_t passing = 0, unknown = 0, no = 0;

    FOR_EACH_IN(address, knowledge->eligible) {
        const struct findings *evidence = &knowledge->of[address];

        if (evidence_passes(evidence))
            passing |= bit_of(address);
        else if (has_said_no(evidence))
            no |= bit_of(address);
        else if (evidence->failures >= setup.fall)
            unknown |= bit_of(address);
    }
    if (api.published.ready && !(api.published.ready & ~unknown))
        note_precondition(UNKNOWN_EMPTIES_NOTHING);
    if (!has_primary() && api.published.ready & passing && unknown | no)
        note_precondition(STEADY_TARGET_STAYS);
    if (has_role() && no && !passing)
        note_precondition(NO_IS_NOT_KEPT);
    if (has_role() && api.published.ready & no)
        violate(declared.typo ? GOOD_SETTINGS_LAST : NO_IS_NOT_KEPT, "%s stays ready after its no",
                addresses_describe(api.published.ready & no));
    return passing;
}

static void judge_claimant(const struct replica *leader, int server, bool is_alone)
{
    const struct bar bar = bar_on(leader, server);

    if (bar.holds && is_alone)
        note_precondition(bar.is_remembered ? MEMORY_LASTS : bar.invariant);
    if (bar.holds && is_in(servers_at(api.published.ready), server))
        violate_bar(bar, leader, server);
    if (!is_watched_rival(leader, server))
        return;
    note_precondition(RIVAL_IS_REPORTED);
    if (!leader->reports.warns_of_claimant &&
        ms_since(leader->reports.warned_until_ms) > WARNING_PAUSE_MS)
        violate(RIVAL_IS_REPORTED, "replica %d says nothing of %c", leader->index,
                letter_of(server));
}

void judge_settled_state(const struct replica *leader)
{
    const uint64_t claimants = servers_at(judge_verdicts(leader));

    judge_endpoints(leader, api.published);
    judge_settings(leader);
    if (!has_primary())
        return;
    if (size_of(claimants) > 1)
        note_precondition(ONE_PRIMARY);
    if (size_of(claimants) > 1 && claimants & servers_at(api.published.ready))
        note_precondition(PRIMARY_IS_KEPT);
    FOR_EACH_IN(server, claimants)
        judge_claimant(leader, server, size_of(claimants) == 1);
}
