#include "health/run/recording.h"

/* A record may come before the CHECK that it belongs to, so each is kept under its key. */
struct recorded {
    UT_hash_handle hh;
    char *record;             /* JSON */
    int64_t passing_since_ms; /* these two as in struct observation */
    bool was_promoted;
    char key[];
};

static const char *verdict_key(const char *service, const char *address, int64_t port,
                               const char *uid)
{
    return scratch_printf("%s %s %d %s", service, address, (int)port, uid ? uid : "");
}

static const char *name_key(const char *service, const char *name)
{
    return scratch_printf("%s %s", service, name);
}

static struct recorded *find(const struct recorded_results *recording, const char *key)
{
    struct recorded *recorded;

    HASH_FIND_STR(recording->records, key, recorded);
    return recorded;
}

static const cJSON *json_of(const struct recorded *recorded)
{
    return recorded ? json_tree(span_of(recorded->record)) : NULL;
}

static void forget(struct recorded_results *recording, struct recorded *recorded)
{
    HASH_DEL(recording->records, recorded);
    free(recorded->record);
    free(recorded);
}

void recording_free(struct recorded_results *recording)
{
    while (recording->records)
        forget(recording, recording->records);
}

/* What the probes added up to, whatever a policy made of that. */
static enum reason cause_in(const cJSON *verdict)
{
    const char *word = json_filled(verdict, "cause");
    const enum reason cause = reason_named(word ? word : json_text(verdict, "reason"));

    if (cause <= REASON_FALLING)
        return cause;
    return cause == REASON_STALE_PRIMARY || cause == REASON_NOT_MASTER ||
                   json_tristate(verdict, "healthy") == TRI_TRUE
               ? REASON_OK
               : REASON_TIMEOUT;
}

static enum reason latest_in(const cJSON *verdict, enum reason cause)
{
    const char *word = json_filled(verdict, "latest") ? json_filled(verdict, "latest")
                                                      : json_text(verdict, "failing");

    if (reason_ends_a_probe(reason_named(word)))
        return reason_named(word);
    if (reason_ends_a_probe(cause) || cause == REASON_UNPROBED)
        return cause;
    return cause == REASON_RISING ? REASON_OK : REASON_TIMEOUT;
}

/* The observation that a VERDICT stands for, without its texts. A VERDICT holds until the next one,
 * so it counts as a probe of this moment.
 *
 * A recording does not show when each probe began, so missed probes cannot be counted. The replay
 * follows what the live run concluded instead: a failing target has missed none if it was still
 * ready, or healthy and not superseded. Any other failing target has missed enough. */
static struct observation observation_in(const cJSON *verdict, int64_t now_ms)
{
    const enum tristate healthy = json_tristate(verdict, "healthy");
    const enum reason cause = cause_in(verdict),
                      failing = reason_named(json_text(verdict, "failing"));
    const bool is_superseded = reason_named(json_text(verdict, "reason")) == REASON_SUPERSEDED;
    const bool is_ready = text_equal(json_string(verdict, "state"), "ready");
    struct observation seen = {
        .known = healthy != TRI_UNSET,
        .up = healthy == TRI_TRUE || cause == REASON_OK,
        .probed = cause != REASON_UNPROBED && !reason_is_our_fault(cause),
        .latest = latest_in(verdict, cause),
        .failing = reason_ends_a_probe(failing) ? failing : REASON_OK,
        .local_failures = UINT8_MAX,
        .cause = { .reason = cause,
                   .has_height = json_get(verdict, "height") != NULL,
                   .height = json_int(verdict, "height", 0),
                   .timeline = (uint32_t)json_int(verdict, "timeline", 0) },
    };

    seen.passing = seen.latest == REASON_OK ||
                   (seen.up && seen.probed && seen.failing == REASON_OK && cause != REASON_FALLING);
    seen.said_no = json_tristate(verdict, "saidNo") == TRI_TRUE ||
                   (!seen.up && !seen.passing && reason_is_answer(cause));
    seen.counted_ms = seen.probed && !reason_is_our_fault(seen.latest) ? now_ms : 0;
    seen.denied_ms = seen.said_no ? now_ms : 0;
    if (observation_passes(&seen)) {
        seen.passed_ms = now_ms;
    } else if (seen.latest != REASON_UNPROBED) {
        seen.missed_ms = now_ms;
        seen.misses = is_ready || (seen.up && !is_superseded) ? 0 : UINT8_MAX;
    }
    return seen;
}

void recording_add(struct recorded_results *recording, struct monitor *monitor,
                   const struct record *record)
{
    const cJSON *said = record_extras(record);
    const char *service_key = table_key(json_text(said, "namespace"), json_text(said, "service"));
    const char *key = record->type == RECORD_DNS
                          ? name_key(service_key, json_text(said, "name"))
                          : verdict_key(service_key, json_text(said, "address"),
                                        json_int(said, "port", 0), json_text(said, "uid"));
    struct recorded *recorded = find(recording, key);
    const struct observation before = observation_in(json_of(recorded), 0),
                             now = observation_in(said, 0);

    if (!recorded) {
        recorded = xcalloc(1, sizeof *recorded + strlen(key) + 1);
        stpcpy(recorded->key, key);
        TABLE_ADD(recording->records, recorded->key, recorded);
    }
    if (!now.up && !now.passing) {
        recorded->passing_since_ms = 0;
    } else if (!recorded->passing_since_ms && now.passing) {
        recorded->passing_since_ms = monitor->context.now_ms;
        recorded->was_promoted = observation_answers_no(&before);
    }
    free(recorded->record);
    recorded->record = span_dup(record->line);
    if (text_equal(json_string(said, "state"), "gone"))
        forget(recording, recorded);
    monitor_review(monitor, service_key);
}

static void recall_names(const struct recorded_results *recording, const char *service,
                         struct names *names)
{
    for (struct host *host = names->hosts; host; host = host->hh.next) {
        const cJSON *dns = json_of(find(recording, name_key(service, host->name)));

        if (!dns)
            continue;
        host_set_records(names, host, srv_records_from(json_array(dns, "records")));
        host_set_answer(names, host, answer_read(json_array(dns, "addresses")),
                        json_string(dns, "error"));
    }
}

static void recall_verdict(struct backend *backend, const struct recorded *recorded, int64_t now_ms)
{
    const cJSON *verdict = json_of(recorded);
    const struct self_report report = self_report_read(verdict);
    struct observation *seen = &backend->seen;

    observation_clear(seen);
    *seen = observation_in(verdict, now_ms);
    seen->passing_since_ms = recorded->passing_since_ms;
    seen->was_promoted = recorded->was_promoted;
    if (report.role != ROLE_NONE || lineage_is_known(&report.lineage))
        observation_keep_report(seen, &report);
    if (reason_named(json_text(verdict, "reason")) == seen->cause.reason)
        seen->recorded_detail = xstrdup(json_string(verdict, "detail"));
}

/* The name that the majority gave must have led to the target that is ready, so that target's
 * address becomes an alias. If a VERDICT does not say whom the Sentinels name, it is that
 * target. */
static void recall_ballot(const struct backend *backend, const cJSON *verdict, bool has_sentinels,
                          struct ballot *ballot)
{
    if (json_filled(verdict, "master"))
        ballot->master = json_filled(verdict, "master");
    ballot->is_of_replication_group |=
        json_filled(verdict, "member") && reason_is_answer(backend->seen.latest);
    if (!has_sentinels || !text_equal(json_string(verdict, "state"), "ready"))
        return;
    ballot->aliases = scratch_array(ballot->alias_count = 1, sizeof *ballot->aliases);
    ballot->aliases[0] = backend_address(backend);
    if (!ballot->master)
        ballot->master = ballot->aliases[0];
}

/* Returns false until there is a verdict, because the recorded run wrote nothing before its first,
 * and the names of slices depend on what is written first. */
static bool recall(struct recorded_source *source, const char *service, struct group *targets,
                   const struct group_surroundings *around, struct ballot *ballot)
{
    const struct recorded_results *recording = OWNER_OF(source, struct recorded_results, source);
    bool has_verdict = false, needs_verdict;

    for (recall_names(recording, service, &targets->names); targets->names.moved;
         recall_names(recording, service, &targets->names))
        group_update(targets, around); /* SRV records may lead to further names */
    needs_verdict = !names_are_known(&targets->names);
    ballot->at_ms = around->now_ms;
    for (struct backend *backend = targets->backends.table; backend; backend = backend->hh.next) {
        const struct listing *listing = backend->listings;
        const struct recorded *recorded =
            find(recording, verdict_key(service, ip_format(&backend->addr).text, listing->own_port,
                                        listing_endpoint(listing).target.uid));
        const cJSON *verdict = json_of(recorded);
        const bool was_refused = reason_named(json_text(verdict, "reason")) == REASON_NOT_ALLOWED;

        has_verdict |= recorded != NULL;
        needs_verdict |= backend->request.id || (!listing->endpoint && recording->has_refusals);
        if (was_refused && recording->has_refusals) {
            backend->refusal = REASON_NOT_ALLOWED;
            backend->choice = (struct choice){ 0 };
        } else if (recorded && !was_refused && backend->request.id) {
            recall_verdict(backend, recorded, around->now_ms);
        }
        if (recorded)
            recall_ballot(backend, verdict, targets->spec->check.sentinel_master != NULL, ballot);
        backend_touch(&targets->backends, backend);
    }
    return has_verdict || !needs_verdict;
}

struct recorded_results recording_source(bool has_refusals)
{
    return (struct recorded_results){ { recall }, has_refusals };
}
