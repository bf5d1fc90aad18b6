#include "health/decide/bars.h"

#include "base/mem.h"

static bool answers_as_replica(const struct server *server)
{
    return observation_answers_no(server->best_address->seen) &&
           observed_is_current(server->best_address) &&
           reason_evidence(server->best_address->seen->latest) == EVIDENCE_OTHER_ROLE;
}

static bool is_of_other_cluster(const struct contest *contest, const struct server *server)
{
    return lineage_is_of_other_cluster(&server->report->lineage, &contest->memory.lineage);
}

static const struct server *named_source(const struct contest *contest,
                                         const struct server *replica)
{
    return answers_as_replica(replica) && replica->report->replicating == TRI_TRUE
               ? servers_find(&contest->servers, contest->all, replica->report->source)
               : NULL;
}

/* A replica that names no listed source is assumed to follow the passing server of its cluster, if
 * there is exactly one. */
static const struct server *only_possible_source(const struct contest *contest,
                                                 const struct server *replica)
{
    const struct server *source = NULL;

    FOR_EACH_SERVER(server, &contest->servers) {
        if (!server->passes ||
            lineage_is_of_other_cluster(&replica->report->lineage, &server->report->lineage))
            continue;
        if (source)
            return NULL;
        source = server;
    }
    return source;
}

/* A replica that cannot tell whether it replicates counts as following only if its history reaches
 * the primary's, or if it tells no history either. */
static bool follows_primary(const struct contest *contest, const struct server *replica)
{
    const struct self_report *report = replica->report;
    const struct server *source = named_source(contest, replica);

    if (!answers_as_replica(replica) || report->replicating == TRI_FALSE)
        return false;
    if (!source)
        source = only_possible_source(contest, replica);
    return source && source->past & PAST_PRIMARY &&
           (report->replicating == TRI_TRUE || !lineage_has_history(&report->lineage) ||
            lineage_reaches(&report->lineage, &contest->memory.lineage));
}

/* An agent such as Patroni knows more than endpipe does, so under its check any no ends a rival's
 * bar. A refused connection does not show that a former primary has become a replica, so that takes
 * an answer from the server. */
static unsigned bars_lifted(const struct contest *contest, const struct server *server)
{
    if (server_is_database(server, contest->settings))
        return follows_primary(contest, server) ? PAST_BARS : 0;
    if (!observed_said_no(server->best_address))
        return 0;
    return observation_answers_no(server->best_address->seen) ? PAST_BARS
                                                              : PAST_RIVAL | PAST_PASSED_OVER;
}

void bars_learn_from_replicas(struct contest *contest)
{
    FOR_EACH_SERVER(server, &contest->servers) {
        const struct server *source = named_source(contest, server);

        server->past &= ~bars_lifted(contest, server);
        if (source && source->past & PAST_PRIMARY)
            server->past |= PAST_FOLLOWER;
        else if (source && !source->passes)
            server->past &= ~(unsigned)PAST_FOLLOWER;
        if (!lineage_is_known(&server->report->lineage))
            continue;
        if (is_of_other_cluster(contest, server))
            server->past &= ~(unsigned)PAST_HOLDER;
        else if (lineage_is_known(&contest->memory.lineage))
            server->past |= PAST_HOLDER;
    }
}

/* For how long two backends have both been seen to pass. The result is above 0 only if the earlier
 * claimant has passed again since the later one began to. */
static int64_t overlap_ms(const struct observation *a, const struct observation *b)
{
    if (a->passed_ms == INT64_MAX && b->passed_ms == INT64_MAX)
        return 0; /* neither is probed */
    return (a->passed_ms < b->passed_ms ? a->passed_ms : b->passed_ms) -
           (a->passing_since_ms > b->passing_since_ms ? a->passing_since_ms : b->passing_since_ms);
}

/* While a host name that has moved is looked up again, both its old and its new address are
 * listed. */
static bool may_be_old_address_of_name(const struct contest *contest, const struct server *server,
                                       const struct server *primary)
{
    const char *host = server->best_address->location.host;

    return contest->all->new_names_pending && host &&
           text_equal(host, primary->best_address->location.host);
}

static void mark_rivals(struct contest *contest, const struct server *primary)
{
    FOR_EACH_SERVER(server, &contest->servers) {
        const int64_t allowed_ms = server->past & PAST_FORMER ? 0 : HANDOVER_MS;

        if (server == primary || !server->claims || is_of_other_cluster(contest, server) ||
            may_be_old_address_of_name(contest, server, primary) ||
            overlap_ms(server->best_address->seen, primary->best_address->seen) <= allowed_ms)
            continue;
        server->past |= PAST_RIVAL;
        server->remembered_instance = server->instance;
    }
}

/* Whether every server has said yes or no to a probe that began after that time. */
static bool all_are_heard_since(const struct contest *contest, int64_t since_ms)
{
    FOR_EACH_SERVER(server, &contest->servers) {
        const struct observation *seen = server->best_address->seen;

        if (reason_says(seen->latest) == SAYS_UNKNOWN ||
            !observed_is_current(server->best_address) || seen->counted_ms < since_ms)
            return false;
    }
    return true;
}

/* Whether the source has all that the replica has copied. The replica's word is not enough: its
 * answer may be from before the source was rebuilt, and its link may look alive long after the
 * source has gone. */
static bool could_be_source_of(const struct server *source, const struct server *replica)
{
    const struct lineage *has = &source->report->lineage, *copied = &replica->report->lineage;

    return !lineage_has_history(has) || !lineage_has_history(copied) ||
           lineage_reaches(has, copied);
}

/* Whether the last primary, or a replica that followed it directly, now follows the claimant. In a
 * drill, neither of them follows the promoted copy. A source that is only inferred counts once
 * every server has answered a newer probe, because a silent server could be the true source. */
static bool has_taken_over(const struct contest *contest, const struct server *claimant)
{
    if (claimant->past & PAST_PRIMARY)
        return false; /* a replica may not have noticed yet that its source has been replaced */
    FOR_EACH_SERVER(server, &contest->servers) {
        const struct server *source;

        if (!(server->past & (PAST_PRIMARY | PAST_FOLLOWER)) || !answers_as_replica(server) ||
            server->report->replicating != TRI_TRUE ||
            lineage_is_of_other_cluster(&server->report->lineage, &claimant->report->lineage))
            continue;
        source = named_source(contest, server);
        if (!source && server->past & PAST_PRIMARY &&
            all_are_heard_since(contest, server->best_address->seen->report_since_ms))
            source = only_possible_source(contest, server);
        if (source == claimant && could_be_source_of(claimant, server))
            return true;
    }
    return false;
}

/* Whether another listed server held the remembered cluster at its last answer, with writes that
 * the claimant is not known to have. That is assumed until every server has been probed and every
 * name has been looked up. */
static bool another_holds_more(const struct contest *contest, const struct server *claimant)
{
    FOR_EACH_SERVER(server, &contest->servers)
        if (server != claimant && server->past & PAST_HOLDER &&
            !lineage_reaches(&claimant->report->lineage, &server->report->lineage))
            return true;
    return contest->is_first_round || contest->all->new_names_pending;
}

/* Whether the host name that led to the last primary now leads to this server in its place. */
static bool has_taken_the_name(const struct contest *contest, const struct server *claimant)
{
    const char *host = contest->memory.host;

    FOR_EACH_SERVER(server, &contest->servers)
        if (server->past & PAST_PRIMARY && text_equal(server->best_address->location.host, host))
            return false;
    return host && text_equal(claimant->best_address->location.host, host);
}

bool claim_wins_by_timeline(const struct contest *contest, const struct server *server)
{
    const struct lineage *claimed = &server->report->lineage, *last = &contest->memory.lineage;

    return contest->settings->two_primaries == TWO_PRIMARIES_NEWEST &&
           !(server->past & PAST_PASSED_OVER) && last->cluster &&
           claimed->cluster == last->cluster && claimed->timeline > last->timeline;
}

/* The bars that follow from the history that a database reports. */
static enum bar bar_by_lineage(const struct contest *contest, const struct server *server)
{
    const struct lineage *claimed = &server->report->lineage, *last = &contest->memory.lineage;
    const bool can_compare = lineage_has_history(claimed) && lineage_has_history(last);
    const bool has_restarted = server->instance && server->remembered_instance &&
                               server->instance != server->remembered_instance;

    if (claimed->timeline && claimed->timeline < last->timeline)
        return BAR_LOWER_TIMELINE;
    if (server->past & PAST_ROLLED_BACK)
        return server->past & PAST_FORMER ? BAR_FORMER_PRIMARY : BAR_LOST_WRITES;
    if (lineage_reaches(claimed, last))
        return BAR_NONE;
    if (server->past & PAST_FORMER && (can_compare || !has_taken_the_name(contest, server)))
        return BAR_FORMER_PRIMARY;
    if (server->past & PAST_PRIMARY && can_compare && has_restarted &&
        another_holds_more(contest, server))
        return BAR_LOST_WRITES;
    /* A probe passes even if the server cancels the query for its history. Such a pass does not
     * show that the server has regained the writes that it lacked. */
    if (server->lacking_instance && !lineage_has_history(claimed) &&
        (!server->instance || server->instance == server->lacking_instance))
        return BAR_HISTORY_UNREAD;
    return BAR_NONE;
}

static enum bar bar_of(const struct contest *contest, const struct server *server)
{
    const bool is_database = server_is_database(server, contest->settings);
    enum bar bar = BAR_NONE;

    if (contest->has_majority)
        return server == contest->named ? BAR_NONE : BAR_NOT_NAMED;
    if ((contest->settings->sentinel_master || contest->all->ballot.is_of_replication_group) &&
        !(server->past & PAST_PRIMARY))
        return BAR_NOT_NAMED;
    if (is_database && has_taken_over(contest, server))
        return BAR_NONE;
    if (is_of_other_cluster(contest, server))
        return another_holds_more(contest, server) ? BAR_OTHER_CLUSTER : BAR_NONE;
    if (is_database)
        bar = bar_by_lineage(contest, server);
    if (bar == BAR_NONE && server->past & PAST_RIVAL && !claim_wins_by_timeline(contest, server))
        return BAR_RIVAL;
    return bar;
}

/* Whether a former primary has won a later term without having restarted. It still has its data, so
 * its set elected it only after it had caught up. */
static bool was_elected_again(const struct contest *contest, const struct server *server)
{
    return server->instance == server->remembered_instance && !(server->past & PAST_RIVAL) &&
           lineage_is_of_elected_term(&server->report->lineage) &&
           server->report->lineage.timeline > contest->memory.lineage.timeline;
}

/* A server's own writes advance its log too. So a server that lacked writes, has gone on as a
 * primary, and now reaches the remembered history, has other writes in place of the lost ones. */
static bool has_written_over_lost_writes(const struct contest *contest, const struct server *server)
{
    return server->claims && server->instance && server->instance == server->lacking_instance &&
           lineage_reaches(&server->report->lineage, &contest->memory.lineage) &&
           !was_elected_again(contest, server);
}

/* Remembers which instance has claimed the role while it lacked writes.
 *
 * A former primary with GTIDs is left out: a GTID names the server that wrote it, so that server's
 * own writes cannot be mistaken for its successor's. A server that was rebuilt under its old id is
 * not left out, since it reuses the lost GTIDs.
 *
 * The note is dropped when the server follows a source, and not as soon as it is a replica. A
 * rebuilt MongoDB learns the set's term, steps down, and elects itself in a higher term without
 * having copied anything. */
static void note_lacking_writes(const struct contest *contest, struct server *server)
{
    const struct lineage *claimed = &server->report->lineage;

    if ((answers_as_replica(server) && server->report->replicating != TRI_FALSE) ||
        (server->claims && server->bar == BAR_NONE))
        server->lacking_instance = 0;
    if (contest->is_first_round)
        return;
    /* PostgreSQL's log grows by itself, even in a restart. */
    if (server->bar == BAR_LOST_WRITES && claimed->cluster)
        server->past |= PAST_ROLLED_BACK;
    else if (server->claims && lineage_has_history(claimed) &&
             (server->bar == BAR_LOST_WRITES || server->bar == BAR_OTHER_CLUSTER ||
              server->bar == BAR_LOWER_TIMELINE ||
              (server->bar == BAR_FORMER_PRIMARY && !claimed->gtids)))
        server->lacking_instance = server->instance;
}

void bars_judge_claims(struct contest *contest, const struct server *primary)
{
    FOR_EACH_SERVER(server, &contest->servers)
        if (has_written_over_lost_writes(contest, server))
            server->past |= PAST_ROLLED_BACK;
    if (primary && !primary->drained && (!primary->passes || bar_of(contest, primary) == BAR_NONE))
        mark_rivals(contest, primary);
    FOR_EACH_SERVER(server, &contest->servers) {
        server->bar = server->passes ? bar_of(contest, server) : BAR_NONE;
        note_lacking_writes(contest, server);
    }
}
