#include "health/decide/primary.h"

#include "base/hash.h"
#include "health/decide/bars.h"
#include "health/decide/consent.h"

static bool remembers_a_primary(const struct memory *memory)
{
    for (size_t i = 0; i < memory->server_count; i++)
        if (memory->servers[i].past & PAST_PRIMARY)
            return true;
    return false;
}

/* Step 1. With no memory of a primary, it is the one server that is published. If the memory has a
 * cluster but no servers, every listed server is assumed to hold that cluster until it answers. */
static void start_from_published(struct contest *contest)
{
    const struct memory *memory = &contest->memory;
    struct server *published = NULL;
    size_t count = 0;

    if (remembers_a_primary(memory))
        return;
    FOR_EACH_SERVER(server, &contest->servers) {
        if (memory->server_count == 0 && lineage_is_known(&memory->lineage))
            server->past |= PAST_HOLDER;
        published = server->was_ready ? server : published;
        count += server->was_ready;
    }
    if (count == 1)
        published->past |= PAST_PRIMARY;
}

/* The last primary that was served, if it is listed. Two servers have that past only when addresses
 * that led to one now lead to two. If both claim the role, neither counts as the last primary. */
static struct server *last_primary(const struct contest *contest)
{
    struct server *found = NULL;

    FOR_EACH_SERVER(server, &contest->servers) {
        if (!(server->past & PAST_PRIMARY))
            continue;
        if (found && found->claims && server->claims)
            return NULL;
        if (!found || server->claims)
            found = server;
    }
    return found;
}

/* Step 2. The authority's majority counts, unless it is older than the decision that stands, or is
 * the very one that the owner has overruled. While DNS does not answer, a name that matches no
 * server may still be the primary's. */
static void hear_authority(struct contest *contest, const struct server *primary)
{
    const struct ballot *ballot = &contest->all->ballot;

    if (!ballot->master || hash_text(0, ballot->master) == contest->memory.overruled ||
        (primary && ballot->at_ms < primary->lead->adopted_ms))
        return;
    contest->memory.overruled = 0;
    contest->named = servers_find(&contest->servers, contest->all, ballot->master);
    for (size_t i = 0; i < ballot->alias_count && !contest->named; i++)
        contest->named = servers_find(&contest->servers, contest->all, ballot->aliases[i]);
    contest->has_majority = contest->named || !ballot->is_unresolved;
}

/* The last primary has none of the writes that the accepted server will take, however far its own
 * history goes, so it is passed over even if it is silent or not listed. */
static void overrule_others(struct contest *contest, const struct server *accepted)
{
    FOR_EACH_SERVER(server, &contest->servers)
        if (server != accepted && (server->claims || server->past & PAST_PRIMARY))
            server->past |= PAST_RIVAL | PAST_PASSED_OVER;
    for (size_t i = 0; i < contest->servers.absent_count; i++)
        if (contest->servers.absent[i].past & PAST_PRIMARY)
            contest->servers.absent[i].past |= PAST_RIVAL | PAST_PASSED_OVER;
    if (contest->has_majority && accepted != contest->named) {
        contest->memory.overruled = hash_text(0, contest->all->ballot.master);
        contest->has_majority = false;
    }
}

/* Step 4. The claim that accept-primary names, or NULL. The value is used up when that claim is
 * accepted, and also when the server is seen to have given it up. */
static struct server *hear_owner(struct contest *contest)
{
    const char *value = contest->settings->accept_primary;

    for (size_t i = 0; i < contest->all->count && consent_is_unused(value, &contest->memory); i++) {
        const struct candidate *one = &contest->all->items[i];
        struct server *server = contest->servers.of_candidate[i];
        const bool is_named = observation_passes(one->seen) && consent_names_claim(value, one);

        if (!consent_names_address(value, one))
            continue;
        if (is_named && server->claims) {
            overrule_others(contest, server);
            return server;
        }
        if (!is_named && (observation_passes(one->seen) || one->seen->said_no) &&
            one->seen->counted_ms > contest->all->settings_ms)
            consent_use_up(value, &contest->memory);
    }
    return NULL;
}

/* Whether the last primary has made way for this claimant. One that keeps passing has not, unless
 * it is barred or the owner has said so. One that has only missed probes gives way at once to a
 * server that was promoted after its last pass. Against any other claimant it has "fall" probes,
 * the last of which must have begun after the claim, so that the outcome does not depend on who
 * answers first. */
static bool gives_way(const struct contest *contest, const struct server *primary,
                      const struct server *claimant)
{
    const struct observation *old = primary->lead->seen, *claim = claimant->lead->seen;

    if (primary->drained || primary->bar != BAR_NONE || claimant == contest->named ||
        claim_wins_by_timeline(contest, claimant))
        return true;
    if (primary->passes || !candidate_is_current(primary->lead))
        return false;
    if (observation_answers_no(old) || (claimant->was_ready && !primary->was_ready) ||
        (old->misses > 0 && claim->was_promoted && claim->passing_since_ms >= old->passed_ms))
        return true;
    return old->misses >= contest->settings->fall && old->missed_ms >= claim->passing_since_ms;
}

/* While they do not answer, two poolers before the last primary cannot be seen to be one server. */
static bool may_be_primary_too(const struct server *primary, const struct server *server)
{
    return primary && server->past & PAST_PRIMARY && !server->passes && primary->bar == BAR_NONE &&
           !(observation_answers_no(primary->lead->seen) && candidate_is_current(primary->lead));
}

static bool gives_way_at_every_address(const struct contest *contest, const struct server *primary,
                                       const struct server *claimant)
{
    FOR_EACH_SERVER(server, &contest->servers)
        if ((server == primary || may_be_primary_too(primary, server)) &&
            !gives_way(contest, server, claimant))
            return false;
    return true;
}

/* Whether the choice of this claimant could still depend on who answers first. It could while
 * another server that joined with it is unprobed; while another claimant has only missed a probe or
 * two; and, if it is a backup and the first choice, while a target has. */
static bool must_wait_for_others(const struct contest *contest, const struct server *claimant)
{
    const bool is_first_backup = claimant->backup && !remembers_a_primary(&contest->memory);

    for (size_t i = 0; i < contest->all->count; i++) {
        const struct candidate *one = &contest->all->items[i];
        const struct server *server = contest->servers.of_candidate[i];

        if (claimant->lead->newcomer && candidate_is_unprobed(one))
            return true;
        if (!one->eligible || server->passes || server->past & (PAST_PRIMARY | PAST_BARS) ||
            !observation_is_in_doubt(one->seen, contest->settings))
            continue;
        if (one->seen->passing_since_ms || (is_first_backup && !one->backup))
            return true;
    }
    return claimant->lead->newcomer && contest->all->new_names_pending;
}

/* Among several claimants: the newest timeline if the owner has asked for that, else the one that
 * is published, else a target before a backup. */
static uint64_t precedence(const struct contest *contest, const struct server *server)
{
    const bool by_timeline =
        contest->settings->two_primaries == TWO_PRIMARIES_NEWEST &&
        !lineage_is_of_other_cluster(&server->report->lineage, &contest->memory.lineage);

    return (by_timeline ? (uint64_t)server->report->lineage.timeline << 2 : 0) |
           (uint64_t)server->was_ready << 1 | !server->backup;
}

/* Step 5. The server that takes the last primary's place now, or NULL. With a tie it is nobody. */
static struct server *choose_successor(const struct contest *contest, const struct server *primary)
{
    struct server *best = NULL;
    bool is_tie = false;

    FOR_EACH_SERVER(server, &contest->servers) {
        if (server == primary || !server->claims || server->bar != BAR_NONE)
            continue;
        if (!best || precedence(contest, server) > precedence(contest, best)) {
            best = server;
            is_tie = false;
        } else {
            is_tie |= precedence(contest, server) == precedence(contest, best);
        }
    }
    if (!best || is_tie || !best->can_serve || contest->is_first_round ||
        must_wait_for_others(contest, best))
        return NULL;
    return gives_way_at_every_address(contest, primary, best) ? best : NULL;
}

/* Behind two poolers, a server that has just restarted looks like two until both have been probed.
 */
static bool may_have_restarted_as_another(const struct contest *contest,
                                          const struct server *claimant)
{
    FOR_EACH_SERVER(server, &contest->servers)
        if (server != claimant && server->claims && server->lead->seen->has_restarted &&
            server->lead->seen->passing_since_ms >= claimant->lead->seen->passed_ms)
            return true;
    return false;
}

/* Step 6. Under "two-primaries: none", nobody is ready while two servers claim the role. That
 * counts a rival, but no server whose claim is known to be stale. */
static bool is_disputed(const struct contest *contest)
{
    size_t claimants = 0;

    FOR_EACH_SERVER(server, &contest->servers)
        claimants +=
            server->claims && !may_have_restarted_as_another(contest, server) &&
            (server->bar == BAR_NONE ||
             (server->bar == BAR_RIVAL && !(server->past & (PAST_FORMER | PAST_PASSED_OVER))));
    return contest->settings->two_primaries == TWO_PRIMARIES_NONE && claimants > 1;
}

static unsigned past_after_move(unsigned past, bool is_new_cluster)
{
    const unsigned ended = PAST_PRIMARY | PAST_FOLLOWER | (is_new_cluster ? PAST_HOLDER : 0);

    return (past & ~ended) | (past & PAST_PRIMARY ? PAST_FORMER : 0);
}

static void take_seats(struct contest *contest)
{
    if (contest->all->ballot.has_new_names)
        return;
    contest->memory.seats = contest->all->ballot.present;
    if (contest->memory.seats.count > MAX_SEATS_REMEMBERED)
        contest->memory.seats.count = 0;
}

/* Step 7. The new primary's past is wiped, and the last one becomes a former primary. A value of
 * accept-primary that is still waiting for its claim is about a state that has now passed. */
static void install(struct contest *contest, struct server *successor)
{
    struct memory *memory = &contest->memory;
    const bool is_new_cluster =
        lineage_is_of_other_cluster(&successor->report->lineage, &memory->lineage);

    FOR_EACH_SERVER(server, &contest->servers)
        server->past = past_after_move(server->past, is_new_cluster);
    for (size_t i = 0; i < contest->servers.absent_count; i++)
        contest->servers.absent[i].past =
            past_after_move(contest->servers.absent[i].past, is_new_cluster);
    if (consent_is_unused(contest->settings->accept_primary, memory))
        consent_use_up(contest->settings->accept_primary, memory);
    successor->past = PAST_PRIMARY;
    successor->bar = BAR_NONE;
    successor->lacking_instance = 0;
    memory->moves++;
    /* No history reaches the writes of a primary that tells none, so only the cluster is kept. */
    memory->lineage = lineage_is_known(&successor->report->lineage)
                          ? successor->report->lineage
                          : (struct lineage){ .cluster = memory->lineage.cluster };
    take_seats(contest);
}

/* Whether what the primary says of its data replaces what is remembered. An answer that is only
 * older than the memory does not, nor does an old one from another instance. */
static bool renews_lineage(const struct server *primary, const struct lineage *remembered)
{
    const struct lineage *claimed = &primary->report->lineage;
    const bool has_restarted = primary->instance != primary->remembered_instance;

    if (!primary->claims && primary->report->instance != primary->remembered_instance)
        return false;
    return lineage_reaches(claimed, remembered) ||
           (primary->claims && lineage_is_known(claimed) &&
            (has_restarted || !lineage_has_history(remembered) ||
             lineage_is_of_other_cluster(claimed, remembered)));
}

/* Step 8. Later claims are measured against what the accepted primary says now. */
static void follow_primary(struct contest *contest, struct server *primary)
{
    const struct lineage *claimed = &primary->report->lineage;
    struct memory *memory = &contest->memory;

    if (primary->drained || primary->bar != BAR_NONE || primary->report->role == ROLE_REPLICA)
        return;
    if (renews_lineage(primary, &memory->lineage))
        memory->lineage = *claimed;
    if (!primary->claims)
        return;
    if (primary->instance)
        primary->remembered_instance = primary->instance;
    primary->past |= lineage_is_known(claimed) ? PAST_HOLDER : 0;
    memory->host = primary->lead->place.host;

    /* The remembered voters become the present ones while both agree, but never fewer. */
    if (primary == contest->named && contest->all->ballot.present_agree &&
        contest->all->ballot.present.count >= memory->seats.count)
        take_seats(contest);
}

/* Step 9, for an address of the primary. It leaves when it says no. While it is only unknown it
 * stays, unless another address of the same server passes, or the owner has asked for "empty". */
static struct choice choose_address(const struct contest *contest, const struct server *primary,
                                    const struct candidate *one)
{
    const struct observation *seen = one->seen;
    const bool is_current = candidate_is_current(one);
    const bool keeps = contest->settings->all_down != ALL_DOWN_EMPTY && !primary->can_serve;
    const bool stays =
        !is_current || (!candidate_said_no(one) && (seen->up || seen->passing || keeps));
    const bool enters =
        is_current && seen->up && observation_passes(seen) && !contest->is_first_round;
    struct choice choice = { .ready = one->eligible && (one->was_ready ? stays : enters) };

    choice.serving =
        choice.ready || (one->winds_down && one->was_serving && stays && !one->drained);
    if (choice.ready != seen->up && is_current)
        choice.rule = !choice.ready ? REASON_WAITING : seen->passing ? REASON_OK : REASON_ALL_DOWN;
    return choice;
}

/* Why an address of any other server is not ready, if its own probes do not tell. */
static enum reason why_not_primary(const struct server *server, const struct candidate *one,
                                   size_t claimants)
{
    if (server->bar != BAR_NONE && observation_passes(one->seen))
        return server->bar == BAR_NOT_NAMED ? REASON_NOT_MASTER
               : server->bar == BAR_RIVAL   ? REASON_TWO_PRIMARIES
                                            : REASON_STALE_PRIMARY;
    if (!one->seen->up)
        return REASON_OK;
    if (!server->passes && server->past & PAST_FORMER)
        return REASON_SUPERSEDED;
    return server->passes && claimants > 1 ? REASON_TWO_PRIMARIES : REASON_WAITING;
}

/* In a switchover the new primary may be probed before the old. So a claim that is older than the
 * latest promotion does not show that there are two primaries. */
static bool contends(const struct contest *contest, const struct server *claimant)
{
    FOR_EACH_SERVER(server, &contest->servers)
        if (server != claimant && server->claims && server->lead->seen->was_promoted &&
            server->lead->seen->passing_since_ms > claimant->lead->seen->passed_ms)
            return false;
    return claimant->claims;
}

/* Whether a server that is published, but is not remembered as the primary, stays until probes show
 * which is. That is so when a Service gets its role, for example. */
static bool is_undecided(const struct contest *contest, const struct server *primary,
                         const struct server *server, size_t claimants)
{
    if (!server->was_ready || server->past & PAST_BARS)
        return false;
    return primary ? !primary->was_ready && !primary->claims && !(server->past & PAST_PRIMARY)
                   : contest->is_first_round || claimants == 0;
}

/* A majority that names another server withdraws the primary, even a silent one. A bar is not
 * reported during the first round, which may yet lift it. */
static void publish(const struct contest *contest, const struct server *primary,
                    struct decision *decision)
{
    const bool is_withheld = is_disputed(contest);
    size_t claimants = 0;

    FOR_EACH_SERVER(server, &contest->servers)
        claimants += server->claims;
    for (size_t i = 0; i < contest->all->count; i++) {
        const struct candidate *one = &contest->all->items[i];
        const struct server *own = contest->servers.of_candidate[i];
        const struct server *server = may_be_primary_too(primary, own) ? primary : own;
        struct choice *choice = &decision->choices[i];

        if ((server == primary || is_undecided(contest, primary, server, claimants)) &&
            server->bar == BAR_NONE && !is_withheld &&
            (!contest->has_majority || server == contest->named)) {
            *choice = choose_address(contest, server, one);
        } else if (contest->is_first_round && server->passes && !one->was_ready) {
            choice->rule = REASON_WAITING;
        } else {
            choice->rule = why_not_primary(server, one, claimants);
            choice->bar = observation_passes(one->seen) ? server->bar : BAR_NONE;
        }
        choice->contends = one == server->first_claim && contends(contest, server);
    }
}

void primary_decide(const struct check *settings, const struct observations *all,
                    bool is_first_round, struct decision *decision)
{
    struct contest contest = { settings, all, is_first_round,
                               servers_identify(all, &decision->memory), decision->memory };
    struct server *primary, *successor;

    start_from_published(&contest);
    primary = last_primary(&contest);
    hear_authority(&contest, primary);
    bars_learn_from_replicas(&contest); /* step 3 */
    bars_judge_claims(&contest, primary);
    successor = hear_owner(&contest);
    if (!successor && !is_disputed(&contest))
        successor = choose_successor(&contest, primary);
    if (successor)
        install(&contest, primary = successor);
    if (primary)
        follow_primary(&contest, primary);
    if (successor)
        bars_judge_claims(&contest, primary);
    servers_remember(&contest.servers, all, &contest.memory);
    publish(&contest, primary, decision);
    decision->memory = contest.memory;
    decision->primary_passes = primary && primary->passes;
}
