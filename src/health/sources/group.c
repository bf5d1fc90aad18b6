#include "health/sources/group.h"

#include "health/sources/selected.h"

void group_set_spec(struct group *group, const struct group_spec *spec, const cJSON *want,
                    bool lists_changed)
{
    group->spec = spec;
    group->is_edited = true;
    selected_set(&group->backends, spec, want, lists_changed);
    for (struct backend *backend = group->backends.table; backend; backend = backend->hh.next)
        backend_touch(&group->backends, backend);
}

void group_clear(struct group *group)
{
    while (group->backends.table)
        backend_remove(&group->backends, group->backends.table);
    names_free(&group->names);
    *group = (struct group){ .requester = group->requester, .backends = group->backends };
}

/* A pod that is not probed needs no --allow: any spec.selector would publish it. */
static enum reason refusal_of(const struct ip *addr, struct target_ref owner, bool is_probed,
                              const struct allow *allow)
{
    const enum reason verdict = allow_verdict(allow, addr);

    return verdict == REASON_NOT_ALLOWED && !is_probed && text_equal(owner.kind, "Pod") ? REASON_OK
                                                                                        : verdict;
}

bool group_refuses_offer(const struct group *group, const struct offer *offer,
                         const struct allow *allow)
{
    const struct backend *backend = backend_of_offer(&group->backends, offer);
    const struct listing *listing =
        backend ? backend_best_listing(backend, &group->spec->check) : NULL;
    const bool is_probed = listing && listing_is_probed(listing, &group->spec->check);
    struct ip addr;

    return ip_parse(offer->endpoint.address, &addr) &&
           refusal_of(&addr, offer->endpoint.target, is_probed, allow) != REASON_OK;
}

/* A new backend starts from what an earlier run or another ep-health has published for it. */
static void inherit(struct backend *backend, const struct group_surroundings *around)
{
    const struct published_state state = around->published.list
                                             ? backend_published(backend, around->published)
                                             : (struct published_state){ 0 };

    backend->joined_ms = around->now_ms;
    backend->newcomer = !around->is_starting;
    backend->choice.connections = backend->newcomer ? CONNECTIONS_CLOSE : CONNECTIONS_KEEP;
    if (state.listed &&
        (around->is_starting || (state.series && state.series != around->own_series)))
        backend_inherit(backend, state);
}

/* A hash of everything that can change the result of a probe. The host name is part of that, since
 * it is sent as Host and SNI. */
static uint64_t probe_hash_of(const struct group *group, const struct backend *backend)
{
    const struct listing *listing = backend->listings;
    const struct check *check = &group->spec->check;
    uint64_t hash = hash_text(hash_text(check->port, check->type->name), check->port_name);

    hash = hash_text(hash_number(hash, listing->ports->hash), group->spec->probe_settings);
    hash = hash_text(hash, listing->source == SOURCE_LISTED ? listing->name : NULL);
    return hash_number(hash_number(hash, backend->refusal), listing_is_probed(listing, check)) | 1;
}

/* Starts a new or changed check. As after a restart, the published state is kept and everything
 * else is forgotten. */
static void begin_check(struct group *group, struct backend *backend, bool is_probed)
{
    backend_stop_probing(backend);
    if (backend->refusal != REASON_OK) {
        observation_clear(&backend->seen);
        backend->choice = (struct choice){ 0 };
        return;
    }
    if (backend->seen.known)
        observation_assume(&backend->seen, backend->seen.up && backend->choice.serving);
    else
        observation_clear(&backend->seen);
    if (!is_probed)
        return;
    if (group->spec->check.type->reads_height)
        backend->height = xcalloc(1, sizeof *backend->height);
    if (check_measures_lag(&group->spec->check))
        backend->lag = xcalloc(1, sizeof *backend->lag);
    request_open(&backend->request, &group->requester, false);
}

/* Returns whether a probe has been asked for. */
static bool prepare(struct group *group, struct backend *backend,
                    const struct group_surroundings *around)
{
    const struct check *check = &group->spec->check;
    const bool is_probed = listing_is_probed(backend->listings, check);
    const bool drained = group->spec->drain && backend_is_named_in(backend, group->spec->drain);
    const uint64_t hash_before = backend->probe_hash;

    if (backend->drained && !drained)
        observation_begin_claim(&backend->seen, around->now_ms);
    backend->drained = drained;
    backend->refusal = refusal_of(&backend->addr, listing_endpoint(backend->listings).target,
                                  is_probed, around->allow);
    if (!hash_before)
        inherit(backend, around);
    backend->probe_hash = probe_hash_of(group, backend);
    if (backend->probe_hash != hash_before)
        begin_check(group, backend, is_probed);
    if (!is_probed && backend->refusal == REASON_OK)
        observation_take_from_source(&backend->seen,
                                     check->role != ROLE_PRIMARY || backend->listings->ready,
                                     around->now_ms);
    return is_probed && backend->probe_hash != hash_before;
}

/* A ready backend that an edit has replaced stays until the new backends have verdicts, so that the
 * Service is not empty in between. */
static bool may_stay(struct group *group, struct backend *backend, int64_t now_ms)
{
    if (backend->listings->state != LISTING_REPLACED || !backend->choice.ready)
        return false;
    if (!backend->leaves_ms)
        backend->leaves_ms = now_ms + EDIT_GRACE_MS + group->spec->check.timeout_ms;
    if (!group->leave_ms)
        group->leave_ms = backend->leaves_ms;
    return true;
}

static bool awaits_newcomers(const struct group *group, int64_t now_ms)
{
    for (const struct backend *one = group->backends.table; one; one = one->hh.next)
        if (one->request.id && !one->seen.known &&
            (one->seen.latest == REASON_UNPROBED || one->joined_ms >= now_ms - EDIT_GRACE_MS))
            return true;
    return names_are_awaited(&group->names, now_ms - EDIT_GRACE_MS);
}

/* Removes the replaced backends once the new ones have verdicts, or their time is up. That time
 * does not run while the prober is down. */
static void dismiss_replaced(struct group *group, const struct group_surroundings *around)
{
    const bool is_awaited = awaits_newcomers(group, around->now_ms);
    struct backend *backend, *next;

    group->leave_ms = 0;
    HASH_ITER(hh, group->backends.table, backend, next) {
        if (!backend->leaves_ms)
            continue;
        if (!around->can_probe)
            backend->leaves_ms = around->now_ms + EDIT_GRACE_MS;
        if (!is_awaited || around->now_ms >= backend->leaves_ms)
            backend_remove(&group->backends, backend);
        else if (!group->leave_ms || backend->leaves_ms < group->leave_ms)
            group->leave_ms = backend->leaves_ms;
    }
}

/* After an edit of the interval or the timeout, each probe is asked for again. The backends keep
 * their verdicts. */
static void retime(struct group *group)
{
    const struct check *check = &group->spec->check;
    const uint64_t timing = hash_number((uint64_t)check->interval_ms, (uint64_t)check->timeout_ms);

    for (struct backend *one = group->backends.table; one && timing != group->timing;
         one = one->hh.next)
        if (one->request.id)
            request_open(&one->request, &group->requester, false);
    group->timing = timing;
}

/* Returns whether the result calls for a decision. The choice of a primary depends on the age of
 * each claim and of each missed probe, so those always do. Any other result does only if it changes
 * something. */
static bool add_to_observation(struct group *group, struct backend *backend,
                               const struct result *result, int64_t now_ms)
{
    const struct check *check = &group->spec->check;
    const struct observation before = backend->seen, *now = &backend->seen;
    const bool age_matters = (check->role == ROLE_PRIMARY || check->sentinel_master) &&
                             !observation_is_repeated_by(now, result);

    group->requester.requests->outcomes[result->reason]++;
    observation_add(&backend->seen, result, check, now_ms);
    if (!age_matters && before.up == now->up && before.latest == now->latest &&
        before.cause.reason == now->cause.reason && before.said_no == now->said_no &&
        before.settled == now->settled && before.needs_consent == now->needs_consent &&
        before.cause.lacks_grant == now->cause.lacks_grant &&
        before.report_since_ms == now->report_since_ms && !reason_is_our_fault(now->latest) &&
        before.counted_ms >= backend->adopted_ms)
        return false;
    backend_touch(&group->backends, backend);
    return true;
}

static void judge_heights(struct group *group, bool even_if_incomplete, int64_t now_ms)
{
    struct backend *backend;
    struct heights all = { scratch_array(HASH_COUNT(group->backends.table) + 1,
                                         sizeof(struct height *)) };

    for (backend = group->backends.table; backend; backend = backend->hh.next)
        if (backend->height)
            all.items[all.count++] = backend->height;
    if (!even_if_incomplete && !heights_are_complete(all))
        return;
    heights_judge(all, &group->spec->check);
    for (backend = group->backends.table; backend; backend = backend->hh.next) {
        if (backend->height && backend->height->pending) {
            const struct result result = height_take(backend->height, &group->spec->check);

            add_to_observation(group, backend, &result, now_ms);
        }
    }
}

size_t group_update(struct group *group, const struct group_surroundings *around)
{
    const struct scratch_mark mark = scratch_mark();
    struct backends *backends = &group->backends;
    size_t asked = 0;

    if (group->is_edited || group->names.moved) {
        retime(group);
        names_follow(&group->names, group->spec, &group->requester,
                     around->published.list ? published_summary(around->published).answers : NULL,
                     around->now_ms);
        group->listed = listed_set(backends, group->spec, &group->names, around->published);
        group->is_edited = group->names.moved = false;
    }
    for (size_t i = 0; i < backends->changed.count; i++, scratch_release(mark)) {
        struct backend *backend = backends->changed.items[i];

        if (backend->gone)
            continue;
        if (backend_settle(backends, backend, &group->spec->check)) {
            backend->leaves_ms = 0;
        } else if (!may_stay(group, backend, around->now_ms)) {
            backend_remove(backends, backend);
            continue;
        }
        asked += prepare(group, backend, around);
    }
    if (group->spec->check.type->reads_height)
        judge_heights(group, false, around->now_ms);
    if (group->leave_ms)
        dismiss_replaced(group, around);
    return asked;
}

static bool add_replica_result(struct group *group, struct backend *backend, struct result result,
                               int64_t now_ms)
{
    struct lag_input input = { &group->spec->check, &backend->seen, backend->choice.ready,
                               .now_ms = now_ms };
    const int64_t seconds_before = lag_seconds(backend->lag);

    for (const struct backend *other = group->backends.table; other; other = other->hh.next)
        if (other != backend)
            lag_peers_add(&input.peers, &other->seen);
    result = lag_judge(backend->lag, result, &input);
    if (!add_to_observation(group, backend, &result, now_ms) &&
        lag_seconds(backend->lag) == seconds_before)
        return false;
    backend_touch(&group->backends, backend);
    return true;
}

bool group_add_result(struct group *group, struct backend *backend,
                      const struct probe_report *report, int64_t now_ms)
{
    if (backend->lag)
        return add_replica_result(group, backend, report->result, now_ms);
    if (!backend->height)
        return add_to_observation(group, backend, &report->result, now_ms);
    if (backend->height->pending) /* a whole interval has passed: wait no longer */
        judge_heights(group, true, now_ms);
    height_set(backend->height, report, &group->spec->check);
    if (!backend->height->pending)
        add_to_observation(group, backend, &report->result, now_ms);
    return true;
}

void group_suspend(struct group *group)
{
    for (struct backend *backend = group->backends.table; backend; backend = backend->hh.next) {
        observation_suspend(&backend->seen);
        backend_touch(&group->backends, backend);
    }
}

bool group_has_results(const struct group *group)
{
    for (const struct backend *one = group->backends.table; one; one = one->hh.next)
        if (one->request.id && one->seen.latest == REASON_UNPROBED)
            return false;
    return names_are_known(&group->names);
}

bool group_is_settled(const struct group *group)
{
    const struct check *check = &group->spec->check;

    for (const struct backend *one = group->backends.table; one; one = one->hh.next)
        if (one->request.id && (!one->seen.settled || (check->role == ROLE_PRIMARY &&
                                                       observation_is_in_doubt(&one->seen, check))))
            return false;
    return names_are_answered(&group->names);
}

static bool can_probe(const struct check *check, const struct port *port)
{
    return strcmp(port->protocol, check->type->is_datagram ? "UDP" : "TCP") == 0 &&
           port->number > 0 && port->number <= UINT16_MAX;
}

/* A tcp check that names no port needs all ports to be open. Any other check runs on the first
 * port. A database's check also needs the other ports to be open, since they often lead to its
 * pooler. */
struct probe_request group_probe_request(const struct group *group, const struct backend *backend)
{
    const struct check *check = &group->spec->check;
    const struct listing *listing = backend->listings;
    const struct ports ports = backend_ports(backend);
    uint16_t *numbers = scratch_array(ports.count, sizeof *numbers);
    struct probe_request request = { .addr = backend->addr,
                                     .name =
                                         listing->source == SOURCE_LISTED ? listing->name : NULL,
                                     .port = check->port,
                                     .open_ports = numbers,
                                     .check = check->type->name,
                                     .settings = span_of(group->spec->probe_settings),
                                     .interval_ms = check->interval_ms,
                                     .timeout_ms = check->timeout_ms,
                                     .lenient = check->lenient };
    size_t count = 0;

    for (const struct port *port = ports.items; port < ports.items + ports.count; port++) {
        if (!can_probe(check, port))
            continue;
        numbers[count++] = (uint16_t)port->number;
        if (!request.port && (!check->port_name || strcmp(port->name, check->port_name) == 0))
            request.port = (uint16_t)port->number;
    }
    if (!request.port && check->type->is_datagram)
        request.port = listing->own_port;
    if (check->all_ports_open) {
        request.open_port_count = count;
    } else if (check->type->connects_only && !check->port && !check->port_name && count > 0) {
        request.open_port_count = count - 1;
        request.port = numbers[count - 1];
    } else if (check->type->role_source == ROLE_FROM_SERVER && !check->port && !check->port_name) {
        for (size_t i = 0; i < count; i++)
            if (numbers[i] != request.port)
                numbers[request.open_port_count++] = numbers[i];
    }
    return request;
}

static const char *remembered_name(const struct backend *backend)
{
    const struct target_ref owner = listing_endpoint(backend->listings).target;

    if (text_equal(owner.kind, "Pod"))
        return scratch_printf("pod/%s/%s", owner.namespace ? owner.namespace : "",
                              backend->listings->name);
    if (text_equal(owner.kind, "Node"))
        return scratch_printf("node/%s", backend->listings->name);
    return backend_address(backend);
}

struct observed_backend group_observed_backend(const struct group *group,
                                               const struct backend *backend)
{
    const struct listing *listing = backend->listings;
    const struct endpoint endpoint = listing_endpoint(listing);
    struct observed_backend observed = {
        .seen = &backend->seen,
        .server = listing->server,
        .backup = backend->backup,
        .drained = backend->drained,
        .eligible = backend_is_eligible(backend),
        .terminating = endpoint.terminating == TRI_TRUE,
        .source_connections = listing->connections,
        .serves_while_terminating =
            endpoint.terminating == TRI_TRUE && endpoint.serving == TRI_TRUE,
        .newcomer = backend->newcomer,
        .was_ready = backend->choice.ready,
        .was_serving = backend->choice.serving,
        .connections = backend->choice.connections,
        .adopted_ms = backend->adopted_ms,
    };

    if (group->spec->check.role == ROLE_PRIMARY)
        observed.location =
            (struct location){ .addr = backend->addr,
                               .port = first_port(backend_ports(backend)),
                               .probe_port = group_probe_request(group, backend).port,
                               .host = listing->source == SOURCE_LISTED ? listing->name : NULL,
                               .pod =
                                   text_equal(endpoint.target.kind, "Pod") ? listing->name : NULL,
                               .name = remembered_name(backend) };
    return observed;
}

static uint64_t voter_at(const struct backend *backend)
{
    return backend->listings->server ? backend->listings->server
                                     : hash_text(0, remembered_name(backend));
}

/* A Sentinel that is down or has no address still counts as a member. A silent Sentinel keeps its
 * vote until it has missed "fall" probes. */
struct ballot group_count_sentinel_votes(const struct group *group, struct seats seats)
{
    struct vote *votes = scratch_array(
        HASH_COUNT(group->backends.table) + HASH_COUNT(group->names.hosts) + 1, sizeof *votes);
    size_t count = 0;
    struct ballot ballot;

    for (const struct backend *one = group->backends.table; one; one = one->hh.next) {
        const bool has_vote = one->seen.up && !reason_is_our_fault(one->seen.latest);

        votes[count++] =
            (struct vote){ voter_at(one), has_vote ? one->seen.master : NULL, one->seen.passed_ms };
    }
    for (const struct host *host = group->names.hosts; host; host = host->hh.next)
        if (host->answer.count == 0 && !host->records)
            votes[count++] = (struct vote){ hash_text(0, host->name) };
    ballot = ballot_count(votes, count, seats);
    ballot.has_new_names = !names_are_known(&group->names);
    return ballot;
}

static bool votes_as_member(const struct backend *backend)
{
    const struct observation *seen = &backend->seen;

    return (seen->latest == REASON_OK || seen->latest == REASON_REPLICA) && seen->report &&
           seen->report->member;
}

/* A server counts as a member unless it has said that it is not one. */
struct ballot group_count_member_votes(const struct group *group, struct seats seats)
{
    struct vote *votes = scratch_array(HASH_COUNT(group->backends.table) + 1, sizeof *votes);
    size_t count = 0;
    bool is_heard = false;
    struct ballot ballot;

    for (const struct backend *one = group->backends.table; one; one = one->hh.next)
        is_heard |= votes_as_member(one);
    if (!is_heard)
        return (struct ballot){ 0 };
    for (const struct backend *one = group->backends.table; one; one = one->hh.next) {
        const struct self_report *report = one->seen.report;

        if (!report || report->member)
            votes[count++] = (struct vote){ report ? hash_text(0, report->member) : voter_at(one),
                                            votes_as_member(one) ? one->seen.master : NULL,
                                            one->seen.counted_ms };
    }
    ballot = ballot_count(votes, count, seats);
    ballot.has_new_names = !names_are_known(&group->names);
    ballot.is_of_replication_group = true;
    return ballot;
}
