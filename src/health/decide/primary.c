#include "health/decide/primary.h"

#include "base/hash.h"
#include "health/decide/acceptance.h"
#include "health/decide/bars.h"

/* A single run stops waiting after this many missed probes, because a claimant that flaps keeps
 * restarting its claim. */
enum { MAX_AWAITED_MISSES = 10 };

static bool remembers_a_primary(const struct memory *memory)
{
    for (size_t i = 0; i < memory->server_count; i++)
        if (memory->servers[i].past & PAST_PRIMARY)
            return true;
    return false;
}

/* Step 1. If no primary is remembered and exactly one server is published as ready, that server is
 * the last primary. If the memory has a cluster but no servers, every listed server is assumed to
 * hold that cluster until it answers. */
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

/* The last primary that was served, if it is listed. Two servers have PAST_PRIMARY only if
 * addresses that led to one server now lead to two. If both claim the role, neither counts as the
 * last primary. */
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

/* Step 2. The authority's majority counts, unless its votes are older than an adopted decision, or
 * the owner has overruled this very choice. A host name that DNS has not answered for may still be
 * the primary's, so a majority for such a name does not count yet. */
static void apply_authority(struct contest *contest, const struct server *primary)
{
    const struct ballot *ballot = &contest->all->ballot;

    if (!ballot->master || hash_text(0, ballot->master) == contest->memory.overruled ||
        (primary && ballot->at_ms < primary->best_address->adopted_ms))
        return;
    contest->memory.overruled = 0;
    contest->named = servers_find(&contest->servers, contest->all, ballot->master);
    for (size_t i = 0; i < ballot->alias_count && !contest->named; i++)
        contest->named = servers_find(&contest->servers, contest->all, ballot->aliases[i]);
    contest->has_majority = contest->named || !ballot->is_unresolved;
}

/* The last primary will have none of the writes that the accepted server takes, however far its own
 * history goes. So it is barred even if it is silent or not listed. */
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

/* Step 4. Returns the server whose claim accept-primary names, or NULL. The value is used up when
 * that claim is accepted, and also when the server is seen to have given the claim up. */
static struct server *apply_acceptance(struct contest *contest)
{
    const char *value = contest->settings->accept_primary;

    for (size_t i = 0; i < contest->all->count && acceptance_is_unused(value, &contest->memory);
         i++) {
        const struct observed_backend *one = &contest->all->items[i];
        struct server *server = contest->servers.of_backend[i];
        const bool is_named = observation_passes(one->seen) && acceptance_names_claim(value, one);

        if (!acceptance_names_address(value, one))
            continue;
        if (is_named && server->claims) {
            overrule_others(contest, server);
            return server;
        }
        if (!is_named && (observation_passes(one->seen) || one->seen->said_no) &&
            one->seen->counted_ms > contest->all->settings_ms)
            acceptance_use_up(value, &contest->memory);
    }
    return NULL;
}

/* Behind two poolers, a server that has just restarted looks like two servers until it has been
 * probed through both. */
static bool may_have_restarted_as_another(const struct contest *contest,
                                          const struct server *claimant)
{
    FOR_EACH_SERVER(server, &contest->servers)
        if (server != claimant && server->claims && server->best_address->seen->has_restarted &&
            server->best_address->seen->passing_since_ms >= claimant->best_address->seen->passed_ms)
            return true;
    return false;
}

/* Step 5. Under "two-primaries: none", nobody is ready while two servers claim the role. A rival
 * counts as a claimant here, but a server whose data is known to be stale does not. */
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

/* Whether the old primary has missed a probe that began after the claim. If endpipe's own network
 * fails, the primary's probe may end before the claimant's. So a single miss counts only if the
 * claimant has answered since that probe began. */
static bool has_missed_since_claim(const struct observation *old, const struct observation *claim)
{
    return old->missed_ms >= claim->passing_since_ms &&
           (old->misses > 1 || claim->passed_ms >= old->missed_ms);
}

/* Whether this claimant may replace the last primary. A primary that keeps passing stays, unless it
 * is drained or barred, or the authority or "two-primaries: newest" prefers the claimant. A primary
 * that has only missed probes is replaced at once by a server that was promoted after its last
 * pass. Any other claimant must wait until the primary has missed "fall" probes, the last of them
 * begun after the claim, so that the outcome does not depend on who answers first. */
static bool gives_way(const struct contest *contest, const struct server *primary,
                      const struct server *claimant)
{
    const struct observation *old = primary->best_address->seen,
                             *claim = claimant->best_address->seen;

    if (primary->drained || primary->bar != BAR_NONE || claimant == contest->named ||
        claim_wins_by_timeline(contest, claimant))
        return true;
    if (primary->passes || !observed_is_current(primary->best_address))
        return false;
    if (observation_answers_no(old) || (claimant->was_ready && !primary->was_ready) ||
        (old->misses > 0 && claim->was_promoted && claim->passing_since_ms >= old->passed_ms))
        return true;
    return old->misses >= contest->settings->fall && has_missed_since_claim(old, claim);
}

static bool is_well_served(const struct observations *all)
{
    bool has_ready = false;

    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].was_ready && !observation_passes(all->items[i].seen))
            return false;
        has_ready |= all->items[i].was_ready;
    }
    return has_ready;
}

bool primary_awaits_miss(const struct observations *all)
{
    if (is_well_served(all))
        return false;
    for (size_t i = 0; i < all->count; i++) {
        const struct observation *old = all->items[i].seen;

        if (old->misses == 0 || old->misses >= MAX_AWAITED_MISSES || observation_answers_no(old))
            continue;
        for (size_t k = 0; k < all->count; k++)
            if (observation_passes(all->items[k].seen) &&
                !has_missed_since_claim(old, all->items[k].seen))
                return true;
    }
    return false;
}

/* Two poolers in front of the last primary look like two servers while they do not answer. */
static bool may_be_primary_too(const struct server *primary, const struct server *server)
{
    return primary && server->past & PAST_PRIMARY && !server->passes && primary->bar == BAR_NONE &&
           !(observation_answers_no(primary->best_address->seen) &&
             observed_is_current(primary->best_address));
}

/* Whether the last primary gives way, and so does each silent server that may be the same one
 * behind another pooler. True if there is no last primary. */
static bool all_give_way(const struct contest *contest, const struct server *primary,
                         const struct server *claimant)
{
    FOR_EACH_SERVER(server, &contest->servers)
        if ((server == primary || may_be_primary_too(primary, server)) &&
            !gives_way(contest, server, claimant))
            return false;
    return true;
}

/* Whether the choice of this claimant could still depend on who answers first. That is so in three
 * cases: the claimant is new and another server is still unprobed; another claimant has missed
 * fewer than "fall" probes; or the claimant is a backup, there has been no primary yet, and a main
 * target has missed fewer than "fall" probes. */
static bool must_wait_for_others(const struct contest *contest, const struct server *claimant)
{
    const bool is_first_backup = claimant->backup && !remembers_a_primary(&contest->memory);

    for (size_t i = 0; i < contest->all->count; i++) {
        const struct observed_backend *one = &contest->all->items[i];
        const struct server *server = contest->servers.of_backend[i];

        if (claimant->best_address->newcomer && observed_is_unprobed(one))
            return true;
        if (!one->eligible || server->passes || server->past & (PAST_PRIMARY | PAST_BARS) ||
            !observation_is_in_doubt(one->seen, contest->settings))
            continue;
        if (one->seen->passing_since_ms || (is_first_backup && !one->backup))
            return true;
    }
    return claimant->best_address->newcomer && contest->all->new_names_pending;
}

/* Ranks a claimant: first by timeline if the owner has asked for "newest", then a published server
 * before others, then a main target before a backup. */
static uint64_t precedence(const struct contest *contest, const struct server *server)
{
    const bool by_timeline =
        contest->settings->two_primaries == TWO_PRIMARIES_NEWEST &&
        !lineage_is_of_other_cluster(&server->report->lineage, &contest->memory.lineage);

    return (by_timeline ? (uint64_t)server->report->lineage.timeline << 2 : 0) |
           (uint64_t)server->was_ready << 1 | !server->backup;
}

/* Step 6. Returns the server that replaces the last primary now, or NULL. A tie chooses nobody. */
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
    return all_give_way(contest, primary, best) ? best : NULL;
}

static unsigned past_after_move(unsigned past, bool is_new_cluster)
{
    const unsigned ended = PAST_PRIMARY | PAST_FOLLOWER | (is_new_cluster ? PAST_HOLDER : 0);

    return (past & ~ended) | (past & PAST_PRIMARY ? PAST_FORMER : 0);
}

static void remember_seats(struct contest *contest)
{
    if (contest->all->ballot.has_new_names)
        return;
    contest->memory.seats = contest->all->ballot.present;
    if (contest->memory.seats.count > MAX_SEATS_REMEMBERED)
        contest->memory.seats.count = 0;
}

/* Step 7. The new primary's past is cleared, and the last primary becomes a former one. An unused
 * value of accept-primary was meant for the state before this move, so it is used up. */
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
    if (acceptance_is_unused(contest->settings->accept_primary, memory))
        acceptance_use_up(contest->settings->accept_primary, memory);
    successor->past = PAST_PRIMARY;
    successor->bar = BAR_NONE;
    successor->lacking_instance = 0;
    memory->moves++;
    /* If the new primary tells no history, no other server can show that it has that primary's
     * writes. So only the cluster is kept. */
    memory->lineage = lineage_is_known(&successor->report->lineage)
                          ? successor->report->lineage
                          : (struct lineage){ .cluster = memory->lineage.cluster };
    remember_seats(contest);
}

/* A probe passes even if the server cancels the query for its history. Such a report must erase
 * neither the remembered history nor the remembered instance, because the next complete report is
 * compared with both. */
static bool omits_history(const struct lineage *claimed, const struct lineage *remembered)
{
    return !lineage_has_history(claimed) && lineage_has_history(remembered) &&
           !lineage_is_of_other_cluster(claimed, remembered);
}

/* Whether the primary's report replaces the remembered history. A report that is merely older than
 * the memory does not, and neither does an old report from another instance. */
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
    const bool is_complete = !omits_history(claimed, &memory->lineage);

    if (primary->drained || primary->bar != BAR_NONE || primary->report->role == ROLE_REPLICA)
        return;
    if (is_complete && renews_lineage(primary, &memory->lineage))
        memory->lineage = *claimed;
    if (!primary->claims)
        return;
    if (is_complete && primary->instance)
        primary->remembered_instance = primary->instance;
    primary->past |= lineage_is_known(claimed) ? PAST_HOLDER : 0;
    memory->host = primary->best_address->location.host;

    /* The present voters replace the remembered ones if both name the primary, and there are no
     * fewer of them. */
    if (primary == contest->named && contest->all->ballot.present_agree &&
        contest->all->ballot.present.count >= memory->seats.count)
        remember_seats(contest);
}

/* Step 9, for one address of the primary. The address leaves when it says no. While its state is
 * only unknown it stays, unless another address of the same server passes, or the owner has set
 * "all-down: empty". */
static struct choice choose_address(const struct contest *contest, const struct server *primary,
                                    const struct observed_backend *one)
{
    const struct observation *seen = one->seen;
    const bool is_current = observed_is_current(one);
    const bool keeps = contest->settings->all_down != ALL_DOWN_EMPTY && !primary->can_serve;
    const bool stays =
        !is_current || (!observed_said_no(one) && (seen->up || seen->passing || keeps));
    const bool enters =
        is_current && seen->up && observation_passes(seen) && !contest->is_first_round;
    struct choice choice = { .ready = one->eligible && (one->was_ready ? stays : enters) };

    choice.serving = choice.ready ||
                     (one->serves_while_terminating && one->was_serving && stays && !one->drained);
    if (choice.ready != seen->up && is_current)
        choice.rule = !choice.ready ? REASON_WAITING : seen->passing ? REASON_OK : REASON_ALL_DOWN;
    return choice;
}

/* Why an address of a server other than the primary is not ready, or REASON_OK if its own probes
 * explain that. */
static enum reason why_not_primary(const struct server *server, const struct observed_backend *one,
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
        if (server != claimant && server->claims && server->best_address->seen->was_promoted &&
            server->best_address->seen->passing_since_ms > claimant->best_address->seen->passed_ms)
            return false;
    return claimant->claims;
}

/* Whether a server that is published as ready, but is not the remembered primary, stays until
 * probes show which server is the primary. This happens when a Service is first given the role, for
 * example. */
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
        const struct observed_backend *one = &contest->all->items[i];
        const struct server *own = contest->servers.of_backend[i];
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

    start_from_published(&contest); /* step 1 */
    primary = last_primary(&contest);
    apply_authority(&contest, primary); /* step 2 */
    bars_learn_from_replicas(&contest); /* step 3 */
    bars_judge_claims(&contest, primary);
    successor = apply_acceptance(&contest);              /* step 4 */
    if (!successor && !is_disputed(&contest))            /* step 5 */
        successor = choose_successor(&contest, primary); /* step 6 */
    if (successor)
        install(&contest, primary = successor); /* step 7 */
    if (primary)
        follow_primary(&contest, primary); /* step 8 */
    if (successor) /* the other claims must now be measured against the new primary */
        bars_judge_claims(&contest, primary);
    servers_remember(&contest.servers, all, &contest.memory);
    publish(&contest, primary, decision); /* step 9 */
    decision->memory = contest.memory;
    decision->primary_passes = primary && primary->passes;
}
