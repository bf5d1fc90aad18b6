#include "bars.h"

#include "facts.h"

/* The rule says "about ten seconds", so a rival may be barred a little sooner or later. */
enum { RIVAL_MAY_MS = 8000, RIVAL_MUST_MS = 13000, FORMER_RIVAL_MUST_MS = 3 * INTERVAL_MS };

enum { IS_RIVAL, WAS_SUCCEEDED, WAS_OUTRUN, HOLDS_CLUSTER, FACTS };

struct past {
    struct fact facts[FACTS];
    struct data outrun_by; /* as seen on its successor */
    int cluster, disk;     /* as they are now */
    int64_t clean_ms;      /* when something last could have lifted its bars */
    int64_t overlap_ms;    /* for how long it has claimed beside the last primary */
    uint64_t sources;      /* that it has followed */
};

/* The sets are of servers, and last until the next calm. */
static struct {
    int primary; /* the last that was served */
    struct fact served;
    struct reply seen; /* on that primary; its address is 0 while the judge cannot be sure of it */
    struct past of[MAX_SERVERS];
    uint64_t pardoned, doubtful, once_served, accepted;
} memory;

int last_primary(void)
{
    return memory.primary;
}

int last_primary_known_to(const struct replica *replica)
{
    return fact_binds(&memory.served, replica) ? memory.primary : NOBODY;
}

bool may_be_barred(int server)
{
    return is_in(memory.doubtful, server);
}

bool owner_has_spoken(void)
{
    return memory.accepted != 0;
}

/* As far as a probe can tell: PostgreSQL reports only a timeline and a position. */
static bool reaches(const struct data *data, const struct data *goal)
{
    if (setup.sort == SORT_MYSQL)
        return data_contains(data, goal);
    return data->cluster == goal->cluster && data->timeline >= goal->timeline &&
           data_position(data) >= data_position(goal);
}

static struct bar bar_from(const struct fact *fact, const struct replica *replica,
                           enum invariant invariant)
{
    return (struct bar){ fact_binds(fact, replica), invariant,
                         !is_in(fact->witnesses, replica->index) };
}

static struct bar bar_on_former(const struct replica *replica, const struct past *past,
                                const struct data *data)
{
    if (setup.sort == SORT_AGENT || (has_lineage() && reaches(data, &past->outrun_by)))
        return (struct bar){ 0 };
    return bar_from(&past->facts[has_lineage() ? WAS_OUTRUN : WAS_SUCCEEDED], replica,
                    FORMER_PRIMARY_IS_BARRED);
}

static bool another_holds_cluster(const struct replica *replica, int server, int cluster)
{
    FOR_EACH_IN(other, servers_at(knowledge_of(replica)->eligible) & ~bit_of(server))
        if (memory.of[other].cluster == cluster &&
            fact_binds(&memory.of[other].facts[HOLDS_CLUSTER], replica))
            return true;
    return false;
}

static struct bar bar_on_lineage(const struct replica *replica, int server, const struct data *data)
{
    const struct data *served = &memory.seen.server.data;

    if (!has_lineage() || !memory.seen.address || is_in(memory.pardoned, server))
        return (struct bar){ 0 };
    if (data->cluster != served->cluster && data_size(served) > 0 &&
        another_holds_cluster(replica, server, served->cluster))
        return bar_from(&memory.served, replica, OTHER_CLUSTER_IS_BARRED);
    if (setup.sort == SORT_POSTGRES && data->cluster == served->cluster &&
        data->timeline < served->timeline)
        return bar_from(&memory.served, replica, LOWER_TIMELINE_IS_BARRED);
    return (struct bar){ 0 };
}

struct bar bar_on(const struct replica *replica, int server)
{
    const struct findings *evidence = evidence_of_server(replica, server);
    const struct past *past = &memory.of[server];
    struct bar bar = { 0 };

    if (!evidence || evidence->pass.began_ms < past->clean_ms)
        return bar;
    bar = bar_on_lineage(replica, server, &evidence->pass.server.data);
    if (!bar.holds)
        bar = bar_on_former(replica, past, &evidence->pass.server.data);
    if (!bar.holds)
        bar = bar_from(&past->facts[IS_RIVAL], replica, RIVAL_IS_BARRED);
    return bar;
}

static int64_t later_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For how long the replica has seen this server and the primary both pass, with no break. */
static int64_t seen_overlap_ms(const struct replica *replica, int server)
{
    const int primary = last_primary_known_to(replica);
    const struct findings *own = evidence_of_server(replica, server), *other;
    int64_t began_ms;

    if (primary == NOBODY || primary == server || may_be_barred(primary))
        return 0;
    other = evidence_of_server(replica, primary);
    if (!own || !other || !own->claim_ms || !other->claim_ms)
        return 0;
    began_ms =
        later_of(later_of(own->claim_ms, other->claim_ms),
                 later_of(memory.served.learnt_ms[replica->index], memory.of[server].clean_ms));
    return (own->pass.began_ms < other->pass.began_ms ? own : other)->pass.began_ms - began_ms;
}

bool is_watched_rival(const struct replica *replica, int server)
{
    return seen_overlap_ms(replica, server) >= RIVAL_MUST_MS;
}

static void look_for_rivals(const struct replica *replica)
{
    FOR_EACH_IN(server, setup.two_primaries == ON_RIVAL_NEWEST ? 0 : all_servers()) {
        struct fact *facts = memory.of[server].facts;

        if (seen_overlap_ms(replica, server) >=
            (fact_binds(&facts[WAS_SUCCEEDED], replica) ? FORMER_RIVAL_MUST_MS : RIVAL_MUST_MS))
            fact_witness(&facts[IS_RIVAL], replica);
    }
}

/* The first sight of the successor that a former primary falls short of is the one that counts. */
static void look_for_outrun(const struct replica *replica, const struct data *seen)
{
    FOR_EACH_IN(server, has_lineage() ? all_servers() : 0) {
        struct past *past = &memory.of[server];

        if (!fact_binds(&past->facts[WAS_SUCCEEDED], replica) ||
            reaches(&servers[server].data, seen))
            continue;
        if (!past->outrun_by.cluster)
            past->outrun_by = *seen;
        if (reaches(seen, &past->outrun_by))
            fact_witness(&past->facts[WAS_OUTRUN], replica);
    }
}

static void take_pass_of_primary(const struct replica *replica, const struct reply *pass)
{
    const struct server *seen = &memory.seen.server;

    if (pass->server.disk != seen->disk || pass->server.data.timeline != seen->data.timeline) {
        if (!bar_on(replica, memory.primary).holds)
            memory.seen.address = 0;
    } else if (last_primary_known_to(replica) != NOBODY && !may_be_barred(memory.primary)) {
        look_for_outrun(replica, &pass->server.data);
    }
}

void bars_weigh_claims(const struct replica *replica)
{
    const struct knowledge *knowledge = knowledge_of(replica);

    FOR_EACH_IN(address, setup.two_primaries == ON_RIVAL_KEEP ? 0 : knowledge->eligible) {
        const int server = network.server_at[address];
        const struct bar bar = bar_on(replica, server);

        if (evidence_passes(&knowledge->of[address]) &&
            (!bar.holds || bar.invariant == RIVAL_IS_BARRED) &&
            (server != last_primary_known_to(replica) || setup.two_primaries == ON_RIVAL_NONE))
            evidence_displace_others(replica, server, history.now_ms);
    }
}

void bars_take_reply(const struct replica *replica, const struct reply *reply)
{
    const int server = network.server_at[reply->address];

    if (reply->is_of_sentinel || !reply_is_answer(reply) ||
        !is_in(knowledge_of(replica)->eligible, reply->address))
        return;
    if (reply->server.data.cluster == memory.of[server].cluster)
        fact_witness(&memory.of[server].facts[HOLDS_CLUSTER], replica);
    if (reply->reason != REASON_OK)
        return;
    if (server == memory.primary)
        take_pass_of_primary(replica, reply);
    look_for_rivals(replica);
}

static void clear_bars(int server)
{
    struct past *past = &memory.of[server];

    past->facts[IS_RIVAL] = past->facts[WAS_SUCCEEDED] = past->facts[WAS_OUTRUN] =
        (struct fact){ 0 };
    past->outrun_by.cluster = 0;
    past->clean_ms = history.now_ms;
}

/* Whether an authority, a name or the last primary's followers speak for the server. */
static bool is_vouched_for(int server)
{
    if ((setup.sort == SORT_SENTINEL && majority_of(sentinel_votes) == server) ||
        (setup.listing == LISTING_ONE_NAME && network.named_server == server))
        return true;
    FOR_EACH_IN(follower, memory.primary == NOBODY ? 0 : all_servers())
        if (servers[follower].source == server &&
            (follower == memory.primary || is_in(memory.of[follower].sources, memory.primary)))
            return true;
    return false;
}

void bars_note_served(int server, const struct reply *pass, const struct replica *writer)
{
    const int before = memory.primary;
    const bool knew_before = writer && last_primary_known_to(writer) != NOBODY;

    if (server == before)
        return;
    clear_bars(server);
    memory.primary = server;
    memory.served = fact_on_slices(writer);
    memory.seen = *pass;
    memory.pardoned &= ~bit_of(server);
    memory.once_served |= bit_of(server);
    /* The new primary may already follow another server, which can be served in this same tick. */
    FOR_EACH_IN(other, all_servers() & ~bit_of(server))
        if (is_vouched_for(other))
            memory.pardoned |= bit_of(other);
    if (knew_before && !is_in(memory.pardoned, before))
        memory.of[before].facts[WAS_SUCCEEDED] = memory.served;
    FOR_EACH_IN(other, all_servers()) {
        struct past *past = &memory.of[other];
        const bool is_outrun = writer && pass->address &&
                               !reaches(&servers[other].data, &pass->server.data) &&
                               fact_binds(&past->facts[WAS_SUCCEEDED], writer);

        past->facts[WAS_OUTRUN] = is_outrun ? memory.served : (struct fact){ 0 };
        past->outrun_by = is_outrun ? pass->server.data : (struct data){ 0 };
    }
}

/* Whether a probe could now find the server doing what lifts its own bars. */
static bool could_be_seen_to_yield(int server)
{
    if (setup.sort == SORT_AGENT)
        return !server_claims(server);
    if (hides_replication())
        return !servers[server].is_primary;
    return server_is_replicating(server);
}

static bool is_open_to_doubt(int server)
{
    const struct server *seen = &memory.seen.server;
    struct past *past = &memory.of[server];

    if (!server_claims(server) || memory.primary == NOBODY)
        return false;
    if (server == memory.primary)
        return servers[server].disk != seen->disk;
    past->overlap_ms += server_claims(memory.primary) ? TICK_MS : 0;
    return past->overlap_ms >= RIVAL_MAY_MS || is_in(memory.once_served, server) ||
           !reaches(&servers[server].data, &seen->data);
}

static void follow_world(int server)
{
    struct past *past = &memory.of[server];
    const bool yields = could_be_seen_to_yield(server);
    const bool is_vouched =
        is_in(memory.accepted, server) || (server != memory.primary && is_vouched_for(server));

    if (servers[server].source != NOBODY)
        past->sources |= bit_of(servers[server].source);
    if (yields || is_vouched || past->disk != servers[server].disk)
        clear_bars(server);
    if (is_vouched || (server == memory.primary && server_is_replicating(server)))
        memory.pardoned |= bit_of(server);
    if (past->cluster != servers[server].data.cluster)
        past->facts[HOLDS_CLUSTER] = (struct fact){ 0 };
    if (is_open_to_doubt(server))
        memory.doubtful |= bit_of(server);
    past->cluster = servers[server].data.cluster;
    past->disk = servers[server].disk;
}

static struct fact *fact_number(int number)
{
    return number == 0 ? &memory.served
                       : &memory.of[(number - 1) / FACTS].facts[(number - 1) % FACTS];
}

#define FOR_EACH_FACT(number) for (int(number) = 0; (number) <= setup.servers * FACTS; (number)++)

/* A primary whose disk has changed is served as it is now, if a settled leader leaves it ready. */
static void look_at_primary_again(const struct replica *leader)
{
    const struct findings *evidence;

    if (memory.seen.address || !is_in(servers_at(api.published.ready), memory.primary))
        return;
    evidence = evidence_of_server(leader, memory.primary);
    if (!evidence || !evidence_passes(evidence))
        return;
    memory.seen = evidence->pass;
    memory.served = (struct fact){ 0 };
    fact_witness(&memory.served, leader);
}

void bars_follow_world(void)
{
    FOR_EACH_IN(server, has_primary() ? all_servers() : 0)
        follow_world(server);
}

void bars_spread(const struct replica *settled_leader)
{
    if (settled_leader)
        look_at_primary_again(settled_leader);
    FOR_EACH_FACT(number) {
        fact_spread(fact_number(number), settled_leader);
        if (!declared.exists || !declared.is_enabled)
            fact_number(number)->witnesses = 0;
    }
}

void bars_restart(const struct replica *replica)
{
    FOR_EACH_FACT(number)
        fact_restart(fact_number(number), replica);
}

void bars_lose_slices(void)
{
    FOR_EACH_FACT(number)
        fact_lose_slices(fact_number(number));
}

void bars_forget(void)
{
    memset(&memory, 0, sizeof memory);
    memory.primary = NOBODY;
}

void bars_note_accepted(uint64_t claimants)
{
    memory.accepted = claimants;
}

void bars_note_unrecorded_writes(uint64_t readied)
{
    if (readied & ~bit_of(memory.primary))
        memory.doubtful |= bit_of(memory.primary);
}

void bars_note_calm(void)
{
    memory.pardoned = memory.doubtful = memory.accepted = 0;
    FOR_EACH_IN(server, all_servers()) {
        memory.of[server].sources = 0;
        if (servers[server].condition != RUNNING || !server_is_replicating(server))
            continue;
        memory.of[server].overlap_ms = 0;
        memory.once_served &= ~bit_of(server);
    }
    if (memory.primary != NOBODY)
        memory.of[memory.primary].overlap_ms = 0;
}
