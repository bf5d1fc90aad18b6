#include "health/state/primary.h"

#include "health/state/backends.h"
#include "health/state/published.h"

static bool claims_timeline(const struct backend *backend)
{
    return backend_claims_role(backend) && backend->claim->timeline.number > 0;
}

/* A first round that is not over may yet find it, and so may the next probe of one that is still
 * up. */
static bool cluster_may_be_there(const struct checked_service *service)
{
    for (const struct backend *backend = service->backends; backend; backend = backend->hh.next) {
        const struct claim *claim = backend->claim;

        if (!claim && backend->request.id && !backend->candidate.excused)
            return true;
        if (backend->candidate.health.up && backend_is_probed(backend) &&
            (!claim || !claim->timeline.cluster_id))
            return true;
        if (claim && claim->timeline.cluster_id == service->timeline.cluster_id &&
            (backend->candidate.health.up || claim->latest.server.lineage.cluster))
            return true;
    }
    return false;
}

/* The first cluster that is seen, or one that has taken the place of the remembered one. */
static void adopt_cluster(struct checked_service *service)
{
    const bool remembers = service->timeline.number > 0;
    const struct backend *chosen = NULL;

    if (remembers && cluster_may_be_there(service))
        return;
    for (const struct backend *backend = service->backends; backend; backend = backend->hh.next)
        if (claims_timeline(backend) && !(remembers && backend->claim->is_stranger) &&
            (!chosen || backend->candidate.incumbent))
            chosen = backend;
    if (!chosen ||
        (remembers && chosen->claim->timeline.cluster_id == service->timeline.cluster_id))
        return;
    service->cluster_is_new |= remembers;
    service->timeline = chosen->claim->timeline;
}

static void raise_to(struct timeline *highest, struct timeline other)
{
    if (other.cluster_id == highest->cluster_id && other.number > highest->number)
        *highest = other;
}

void primary_remember(struct checked_service *service)
{
    const struct timeline before = service->timeline, published = published_timeline(service);
    struct timeline *highest = &service->timeline;
    struct backend *backend;
    bool has_primary = false;

    if (highest->number == service->check.forget_timeline)
        *highest = (struct timeline){ 0 };
    if (published.number != service->check.forget_timeline) {
        if (highest->number == 0)
            *highest = published;
        raise_to(highest, published);
    }
    adopt_cluster(service);
    for (backend = service->backends; backend; backend = backend->hh.next) {
        if (!claims_timeline(backend))
            continue;
        raise_to(highest, backend->claim->timeline);
        has_primary |= backend->claim->timeline.cluster_id == highest->cluster_id;
    }
    for (backend = service->backends; backend && has_primary; backend = backend->hh.next)
        if (claims_timeline(backend))
            backend->claim->is_stranger =
                backend->claim->timeline.cluster_id != highest->cluster_id;
    service->template_changed |=
        before.cluster_id != highest->cluster_id || before.number != highest->number;
}

static const char *vote_of(const struct backend *sentinel)
{
    return sentinel->candidate.health.up && sentinel->fault == REASON_OK ? sentinel->vote : NULL;
}

/* The only name that can have a majority, by Boyer and Moore's vote. */
static const char *front_runner(const struct checked_service *sentinels)
{
    const char *leader = NULL;
    size_t lead = 0;

    for (const struct backend *one = sentinels->backends; one; one = one->hh.next) {
        if (lead == 0)
            leader = vote_of(one);
        lead = text_equal(leader, vote_of(one)) ? lead + 1 : lead - 1;
    }
    return leader;
}

/* A Sentinel that is down or has no address still counts among those of which a majority is needed.
 */
struct ballot primary_ballot(const struct checked_service *service)
{
    const struct checked_service *sentinels = service->sentinels;
    const bool can_wait = service->all->first_write == WRITE_SOON; /* for DNS, or for --allow */
    struct ballot ballot = { 0 };
    size_t total = 0, votes = 0;
    const char *leader;

    if (!sentinels)
        return ballot;
    leader = front_runner(sentinels);
    ballot.is_open = sentinels->targets_changed || sentinels->dirty.count > 0;
    for (const struct host *host = sentinels->hosts; host; host = host->hh.next) {
        total += host->answer.count == 0 && !host->records;
        ballot.is_open |= !host->known || (can_wait && host->error && host->answer.count == 0);
    }
    for (const struct backend *one = sentinels->backends; one; one = one->hh.next) {
        total++;
        votes += leader && text_equal(leader, vote_of(one));
        if (one->fault != REASON_OK)
            ballot.fault = one;
        else
            ballot.is_open |= one->refusal == REASON_OK ? !one->candidate.health.probed : can_wait;
    }
    return votes * 2 > total ? (struct ballot){ .master = leader } : ballot;
}

static bool is_named(const struct backend *backend, const char *master)
{
    const struct ports ports = backend_ports(backend);
    const uint16_t probed = backend->claim->latest.port;
    struct target named;

    if (target_parse(master, &named) ||
        (named.port != probed && (ports.count == 0 || named.port != ports.items[0].number)))
        return false;
    if (!named.name)
        return memcmp(&named.addr, &backend->addr, sizeof named.addr) == 0;
    if (backend->origin) /* a pod announces itself as POD.SERVICE.NAMESPACE.svc... */
        return span_is((struct span){ named.name, strcspn(named.name, ".") }, backend->name);
    return text_equal(named.name, backend->name);
}

static struct result refuse(struct result claim, enum reason reason, const char *note)
{
    claim.passed = false;
    claim.reason = reason;
    claim.note = note;
    return claim;
}

static struct result judge_by_ballot(const struct backend *backend, const struct ballot *ballot)
{
    const struct result claim = backend->claim->latest;

    if (ballot->master && is_named(backend, ballot->master))
        return claim;
    if (ballot->master)
        return refuse(claim, REASON_NOT_MASTER, "they name another");
    if (ballot->is_open)
        return refuse(claim, REASON_UNPROBED, NULL);
    if (ballot->fault)
        return refuse(claim, ballot->fault->fault,
                      scratch_printf("at the Sentinel %s", backend_place(ballot->fault)));
    return refuse(claim, REASON_NOT_MASTER, "too few of them answer, or they disagree");
}

struct result primary_judge(const struct backend *backend, const struct ballot *ballot)
{
    const struct checked_service *service = backend->service;
    const struct claim *claim = backend->claim;
    const bool is_other_cluster = claim->timeline.cluster_id != service->timeline.cluster_id;

    if (service->sentinels)
        return judge_by_ballot(backend, ballot);
    if (claim->timeline.number == 0 ||
        (!is_other_cluster && claim->timeline.number >= service->timeline.number))
        return claim->latest;
    if (!is_other_cluster)
        return refuse(claim->latest, REASON_STALE_PRIMARY,
                      scratch_printf("timeline %u has been seen", service->timeline.number));
    if (service->check.two_primaries == TWO_PRIMARIES_NONE)
        for (const struct backend *other = service->backends; other; other = other->hh.next)
            if (claims_timeline(other) && !other->claim->is_stranger && other != backend)
                return claim->latest; /* timelines cannot decide, so the policy does */
    return refuse(claim->latest, REASON_STALE_PRIMARY, "it belongs to another cluster");
}

bool primary_is_superseded(const struct backend *backend)
{
    const uint64_t last = backend->claim ? backend->claim->last : 0;

    for (const struct backend *other = backend->service->backends; other; other = other->hh.next)
        if (backend_claims_role(other) && other->candidate.health.up &&
            other->claim->objection == REASON_OK && !other->claim->pending &&
            other->claim->since > last &&
            (!other->candidate.server || other->candidate.server != backend->candidate.server))
            return true;
    return false;
}
