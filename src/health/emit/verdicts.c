#include "health/emit/verdicts.h"

#include <inttypes.h>

#include "check/allow.h"
#include "check/target.h"
#include "health/emit/slices.h"
#include "health/published/gist.h"

struct printed_verdict {
    uint64_t backend; /* its id */
    uint64_t hash;    /* of everything whose change causes a VERDICT */
    uint64_t gist;    /* this and the next are its part of the sums in printed_verdicts */
    bool is_unsettled;
    enum reason cause : 8;
    struct backend_verdict announced; /* in the last Event, or as it was published at the start */
    char identity[]; /* the members of the VERDICT that say which endpoint it is about */
};

/* How many Events one change may cause: normal ones, and warnings. */
static const size_t max_events[2] = { 5, 10 };

static const char *const state_names[] = {
    [VERDICT_READY] = "ready", [VERDICT_NOT_READY] = "not-ready", [VERDICT_REFUSED] = "refused"
};

static enum reason why_source_withholds(const struct listing *listing)
{
    if (listing_endpoint(listing).terminating == TRI_TRUE)
        return REASON_TERMINATING;
    if (listing->source == SOURCE_BORROWED)
        return REASON_NOT_READY_AT_SOURCE;
    return listing->source == SOURCE_NODE ? REASON_NODE_NOT_READY : REASON_POD_NOT_READY;
}

struct backend_verdict verdict_of(const struct backend *backend)
{
    const struct choice *choice = &backend->choice;
    struct backend_verdict verdict = { choice->ready ? VERDICT_READY : VERDICT_NOT_READY,
                                       backend->seen.cause.reason,
                                       backend->seen.up && choice->bar == BAR_NONE &&
                                           choice->rule != REASON_SUPERSEDED };

    if (backend->refusal != REASON_OK)
        return (struct backend_verdict){ VERDICT_REFUSED, backend->refusal, false };
    if (!backend->listings->ready)
        verdict.reason = why_source_withholds(backend->listings);
    else if (backend->drained && (verdict.healthy || verdict.reason == REASON_RISING))
        verdict.reason = REASON_DRAINED;
    else if (choice->rule != REASON_OK)
        verdict.reason = choice->rule;
    return verdict;
}

static const char *ballot_sentence(const struct ballot *ballot)
{
    const char *voters = ballot->is_of_replication_group ? "the group's members" : "the Sentinels";

    if (!ballot->master)
        return scratch_printf("too few of %s answer, or they disagree", voters);
    return scratch_printf(
        "%s name %s%s", voters, ballot->master,
        ballot->is_unresolved && !ballot->awaits_lookup ? ", which cannot be resolved" : "");
}

const char *bar_sentence(enum bar bar, const struct verdict_context *context)
{
    switch (bar) {
    case BAR_OTHER_CLUSTER:
        return "it belongs to another cluster, or is empty, and a listed server has the data";
    case BAR_LOWER_TIMELINE:
        return scratch_printf("timeline %" PRIu32 " has been served",
                              context->memory->lineage.timeline);
    case BAR_LOST_WRITES:
        return "it has come back with fewer writes than it had, and a listed server has more";
    case BAR_FORMER_PRIMARY:
        return "another primary has been served after it, and it is not known to have those writes";
    case BAR_HISTORY_UNREAD:
        return "it lacked writes when its history was last read, and that cannot be read now";
    case BAR_RIVAL:
        return "it has claimed the role while the primary was still serving";
    case BAR_NOT_NAMED:
        return ballot_sentence(context->ballot);
    case BAR_NONE:
        break;
    }
    return NULL;
}

const char *verdict_detail(const struct backend *backend, const struct verdict_context *context)
{
    const enum reason reason = verdict_of(backend).reason;
    const struct observation *seen = &backend->seen;
    const char *cause = seen->recorded_detail
                            ? seen->recorded_detail
                            : result_describe(&seen->cause, context->check->max_lag);

    if (backend->refusal != REASON_OK)
        return allow_explain(&backend->addr);
    if (backend->choice.bar != BAR_NONE && reason == backend->choice.rule)
        return result_describe(
            &(struct result_summary){ .reason = reason,
                                      .timeline = seen->cause.timeline,
                                      .note = bar_sentence(backend->choice.bar, context) },
            0);
    if (reason == REASON_ALL_DOWN)
        return scratch_printf("%s (%s)", reason_sentence(reason), cause);
    return reason == seen->cause.reason ? cause : reason_sentence(reason);
}

static const char *identity_of(const struct backend *backend)
{
    const struct listing *listing = backend->listings;
    const struct target_ref owner = listing_endpoint(listing).target;
    struct buf out = { 0 };

    json_put_string(&out, "address", ip_format(&backend->addr).text);
    if (listing->own_port)
        json_put_int(&out, "port", listing->own_port);
    json_put_string(&out, "target",
                    target_format(&(struct target){ listing->name, backend->addr, listing->own_port,
                                                    listing->hostname }));
    if (listing->endpoint) {
        json_put_string(&out, "pod", text_equal(owner.kind, "Pod") ? listing->name : NULL);
        json_put_string(&out, "node", listing->source == SOURCE_NODE ? listing->name : NULL);
        json_put_string(&out, "from", listing->from);
        json_put_string(&out, "uid", owner.uid ? owner.uid : "");
    }
    if (backend->backup)
        json_put_bool(&out, "backup", true);
    return buf_to_scratch(&out);
}

static struct printed_verdict *find(const struct printed_verdicts *printed, uint64_t backend)
{
    struct printed_verdict *last;

    for (size_t at = 0; (last = hashset_find(&printed->by_backend, backend, &at));)
        if (last->backend == backend)
            break;
    return last;
}

static void put_gone(const struct outlet *outlet, const char *identity, const char *why)
{
    struct buf *out = outlet_begin(outlet, RECORD_VERDICT);

    json_add_raw(out, span_of(identity));
    json_put_bool(out, "healthy", false);
    json_put_string(out, "state", "gone");
    json_put_string(out, "reason", reason_name(REASON_REMOVED));
    json_put_string(out, "detail", why);
    emit_end(outlet->emitter);
}

static void forget(struct printed_verdicts *printed, struct printed_verdict *last)
{
    printed->gist -= last->gist;
    printed->unsettled -= last->is_unsettled;
    hashset_remove(&printed->by_backend, last->backend, last);
    free(last);
}

void verdicts_emit_gone(struct printed_verdicts *printed, const struct outlet *outlet,
                        struct backend_list backends, const char *why)
{
    for (size_t i = 0; i < backends.count; i++) {
        struct printed_verdict *last =
            backends.items[i]->gone ? find(printed, backends.items[i]->id) : NULL;

        if (last) {
            put_gone(outlet, last->identity, why);
            forget(printed, last);
        }
    }
}

/* Readers know an endpoint by its address, its own port and its uid. */
static bool is_same_endpoint(const char *identity, const char *other)
{
    const cJSON *a = json_tree(span_of(scratch_printf("{%s}", identity)));
    const cJSON *b = json_tree(span_of(scratch_printf("{%s}", other)));

    return json_int(a, "port", 0) == json_int(b, "port", 0) &&
           strcmp(json_text(a, "uid"), json_text(b, "uid")) == 0;
}

/* What was last printed about the backend. If its identity has changed, the entry is replaced. */
static struct printed_verdict *last_of(struct printed_verdicts *printed,
                                       const struct outlet *outlet, const struct backend *backend)
{
    const char *identity = identity_of(backend);
    struct printed_verdict *last = find(printed, backend->id), *fresh;

    if (last && strcmp(last->identity, identity) == 0)
        return last;
    fresh = xcalloc(1, sizeof *fresh + strlen(identity) + 1);
    *fresh = (struct printed_verdict){ backend->id, .cause = REASON_UNPROBED };
    stpcpy(fresh->identity, identity);
    if (last && backend->seen.known)
        fresh->announced = last->announced;
    else if (backend->joined_ready != TRI_UNSET)
        fresh->announced =
            (struct backend_verdict){ backend->joined_ready == TRI_TRUE ? VERDICT_READY
                                                                        : VERDICT_NOT_READY };
    if (last && !is_same_endpoint(last->identity, identity))
        put_gone(outlet, last->identity, reason_sentence(REASON_REMOVED));
    if (last)
        forget(printed, last);
    hashset_add(&printed->by_backend, fresh->backend, fresh);
    return fresh;
}

static bool awaits_result(enum reason reason)
{
    return reason == REASON_UNPROBED || reason_is_our_fault(reason);
}

/* A position in a log changes all the time, and so is no reason for another VERDICT. */
static uint64_t hash_of(const struct backend *backend, struct backend_verdict now,
                        enum reason latest, const struct verdict_context *context)
{
    const struct observation *seen = &backend->seen;
    const struct self_report *report = observation_report(seen);
    const uint64_t numbers[] = { now.state,
                                 now.reason,
                                 now.healthy,
                                 seen->cause.reason,
                                 seen->failing,
                                 latest,
                                 report->instance,
                                 report->lineage.timeline,
                                 report->replicating,
                                 context->check->role && seen->said_no,
                                 (uint64_t)lag_seconds(backend->lag) };

    return hash_text(hash_text(hash_bytes(0, numbers, sizeof numbers), report->source),
                     context->ballot->master);
}

static void put_verdict(struct buf *out, const struct backend *backend, struct backend_verdict now,
                        const struct verdict_context *context)
{
    const struct observation *seen = &backend->seen;

    if (backend->seen.known || !awaits_result(now.reason))
        json_put_bool(out, "healthy", now.healthy);
    json_put_string(out, "state", state_names[now.state]);
    json_put_string(out, "reason", reason_name(now.reason));
    if (now.state != VERDICT_REFUSED && now.reason != seen->cause.reason)
        json_put_string(out, "cause", reason_name(seen->cause.reason));
    json_put_string(out, "detail", verdict_detail(backend, context));
    if (seen->cause.has_height)
        json_put_int(out, "height", seen->cause.height);
    if (lag_seconds(backend->lag) >= 0)
        json_put_int(out, "lagSeconds", lag_seconds(backend->lag));
    if (seen->failing != REASON_OK)
        json_put_string(out, "failing", reason_name(seen->failing));
    if (reason_ends_a_probe(seen->latest))
        json_put_string(out, "latest", reason_name(seen->latest));
    if (context->check->role != ROLE_NONE && seen->said_no)
        json_put_bool(out, "saidNo", true);
    if (seen->report)
        self_report_put(out, seen->report);
    json_put_string(out, "master", context->ballot->master);
}

/* Kubernetes itself reports what pods do, and a restart of endpipe that finds nothing changed
 * causes no Event. */
static bool deserves_event(const struct backend *backend, struct backend_verdict now,
                           const struct printed_verdict *last)
{
    const struct listing *listing = backend->listings;

    if (now.reason == REASON_DRAINED)
        return last->announced.reason != REASON_DRAINED &&
               (last->announced.state != VERDICT_NOT_READY || last->announced.reason != REASON_OK);
    if (listing->endpoint &&
        (now.reason == REASON_UNCHECKED || (listing->source != SOURCE_NODE && !listing->ready)))
        return false;
    return now.state != last->announced.state ||
           (now.healthy != last->announced.healthy && last->cause != REASON_RISING &&
            last->cause != REASON_UNPROBED);
}

static struct event_text event_of(const struct backend *backend, struct backend_verdict now,
                                  const char *detail)
{
    const struct listing *listing = backend->listings;
    const char *name = listing->hostname ? listing->hostname : listing->name;
    const char *who =
        name ? scratch_printf("%s (%s)", backend_title(backend), name) : backend_title(backend);
    const bool is_ready = now.state == VERDICT_READY;

    if (now.state == VERDICT_REFUSED || now.reason == REASON_ALL_DOWN)
        return (struct event_text){ !now.healthy,
                                    problem_name(is_ready ? PROBLEM_ALL_TARGETS_DOWN
                                                          : PROBLEM_TARGET_REFUSED),
                                    scratch_printf("%s is %s", who, detail) };
    if (now.reason == REASON_DRAINED)
        return (struct event_text){
            false, "TargetDrained",
            scratch_printf("%s is drained: it is still probed, and gets no new connections", who)
        };
    return (struct event_text){ !now.healthy, is_ready ? "TargetReady" : "TargetNotReady",
                                scratch_printf("%s is %s: %s", who,
                                               is_ready ? "ready" : "not ready", detail) };
}

/* The reason that the slices give for an endpoint, or REASON_OK for none. While a refused login or
 * a bad profile keeps a server from being asked, that is the reason, and not the server's last
 * answer. */
static enum reason reason_to_publish(const struct backend *backend, struct backend_verdict now)
{
    const enum reason latest = backend->seen.latest;

    if (now.state == VERDICT_READY)
        return now.reason == REASON_ALL_DOWN ? now.reason : REASON_OK;
    if (reason_is_our_fault(latest) && latest != REASON_LOCAL && !backend->drained &&
        backend->listings->ready)
        return latest;
    return now.reason == REASON_UNPROBED ? REASON_OK : now.reason;
}

static void explain(struct printed_verdicts *printed, struct printed_verdict *last,
                    const struct backend *backend, const char *detail, struct slice_set *slices)
{
    const struct backend_verdict now = verdict_of(backend);
    const enum reason reason =
        backend_is_published(backend) ? reason_to_publish(backend, now) : REASON_OK;

    printed->gist -= last->gist;
    printed->unsettled -= last->is_unsettled;
    last->gist = reason == REASON_OK ? 0 : gist_of_reason(ip_format(&backend->addr).text, reason);
    last->is_unsettled = !reason_is_our_fault(backend->seen.latest) &&
                         ((backend->request.id && backend->seen.latest == REASON_UNPROBED) ||
                          now.reason == REASON_RISING || now.reason == REASON_WAITING);
    printed->gist += last->gist;
    printed->unsettled += last->is_unsettled;
    slice_set_explain(
        slices, backend->id,
        reason == REASON_OK
            ? NULL
            : scratch_printf("%s: %s", reason_name(reason),
                             reason == now.reason ? detail : reason_sentence(reason)));
}

void verdicts_emit(struct printed_verdicts *printed, const struct outlet *outlet,
                   struct backend_list backends, const struct verdict_context *context,
                   struct slice_set *slices)
{
    const struct scratch_mark mark = scratch_mark();
    size_t events[2] = { 0 };

    for (size_t i = 0; i < backends.count; i++, scratch_release(mark)) {
        const struct backend *backend = backends.items[i];
        const struct backend_verdict now = verdict_of(backend);
        struct printed_verdict *last = last_of(printed, outlet, backend);
        const enum reason latest =
            observation_is_flapping(&backend->seen) && !reason_is_our_fault(backend->seen.latest)
                ? REASON_FLAPPING
                : backend->seen.latest;
        const uint64_t hash = hash_of(backend, now, latest, context);
        const char *detail;

        if (hash == last->hash)
            continue;
        detail = verdict_detail(backend, context);
        json_add_raw(outlet_begin(outlet, RECORD_VERDICT), span_of(last->identity));
        put_verdict(outlet->emitter->out, backend, now, context);
        emit_end(outlet->emitter);
        if (slices)
            explain(printed, last, backend, detail, slices);
        if (!awaits_result(now.reason) && now.reason != REASON_WAITING) {
            const struct event_text event = event_of(backend, now, detail);

            if (deserves_event(backend, now, last) &&
                events[event.warning]++ < max_events[event.warning])
                outlet_event(outlet, event);
            last->announced = now;
        }
        last->hash = hash;
        last->cause = backend->seen.cause.reason;
    }
    for (size_t bad = 0; bad < COUNT_OF(events); bad++)
        if (events[bad] > max_events[bad])
            outlet_event(
                outlet, (struct event_text){
                            bad, "MoreTargets",
                            scratch_printf("%zu more targets are %s", events[bad] - max_events[bad],
                                           bad ? "unhealthy or refused" : "healthy") });
}
