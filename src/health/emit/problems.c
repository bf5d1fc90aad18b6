#include "health/emit/problems.h"

#include "health/decide/acceptance.h"
#include "health/emit/unverified.h"

enum { MAX_DRAIN_ITEMS_CHECKED = 20, MAX_CLAIMS_NAMED = 4 };

static void add(struct findings *findings, struct found_problem finding)
{
    if (findings->count < MAX_FINDINGS)
        findings->items[findings->count++] = finding;
}

void findings_add(struct findings *findings, enum problem_type type, const char *message)
{
    add(findings, (struct found_problem){ { type, message } });
}

static bool has_trouble(const struct backend *backend, enum reason trouble)
{
    return trouble == REASON_UNTRUSTED ? backend->seen.latest == trouble
                                       : observation_trouble(&backend->seen) == trouble;
}

/* The prefix is put before a backend's address in the message. */
static void find_troubles(struct findings *findings, const struct group *group, const char *prefix)
{
    static const struct {
        enum reason reason;
        enum problem_type type;
        const char *outcome;
    } troubles[] = {
        { REASON_PROFILE, PROBLEM_BAD_PROFILE, "it stays as it is" },
        { REASON_UNTRUSTED, PROBLEM_BAD_PROFILE, "it leaves only if another target can be ready" },
        { REASON_AUTH, PROBLEM_LOGIN_REFUSED, "it stays as it is" },
        { REASON_LOCAL, PROBLEM_CANNOT_PROBE, "it stays as it is" },
    };

    for (size_t i = 0; i < COUNT_OF(troubles); i++) {
        const struct backend *backend = group->backends.table;
        const char *why;

        while (backend && !has_trouble(backend, troubles[i].reason))
            backend = backend->hh.next;
        if (!backend)
            continue;
        why = result_describe(&(struct result_summary){ .reason = troubles[i].reason,
                                                        .note = backend->seen.trouble_note },
                              0);
        /* After a password is corrected, the targets recover one by one. The message then names
         * another target each time, which deserves no new Event. */
        add(findings, (struct found_problem){
                          { troubles[i].type,
                            scratch_printf("%s%s is not being checked: %s; %s", prefix,
                                           backend_title(backend), why, troubles[i].outcome) },
                          .cause = scratch_printf("%s%s", prefix, why) });
    }
}

/* The prefix is empty for targets, which have Events of their own. Sentinels have none. */
static void find_in_group(struct findings *findings, const struct group *group, const char *prefix)
{
    const struct backend *backend = group->backends.table;
    const struct host *host = group->names.hosts;

    find_troubles(findings, group, prefix);
    while (host && !host->error)
        host = host->hh.next;
    if (host)
        add(findings, (struct found_problem){
                          { PROBLEM_LOOKUP_FAILED,
                            scratch_printf("%s cannot be resolved: %s", host->name, host->error) },
                          !*prefix });
    while (backend && backend->refusal == REASON_OK)
        backend = backend->hh.next;
    if (backend)
        add(findings,
            (struct found_problem){ { PROBLEM_TARGET_REFUSED,
                                      scratch_printf("%s%s is %s", prefix, backend_title(backend),
                                                     allow_explain(&backend->addr)) },
                                    !*prefix });
}

static void find_in_health(struct findings *findings, const struct problems_input *input)
{
    const struct group *group = input->targets;
    const struct check *check = &group->spec->check;
    size_t asked = 0, troubled = 0, down = 0, others = 0, kept = 0, flapping = 0;

    for (const struct backend *one = group->backends.table; one; one = one->hh.next) {
        if (one->refusal != REASON_OK)
            continue;
        asked += one->request.id != 0;
        troubled += observation_trouble(&one->seen) != REASON_OK;
        flapping += one->seen.cause.reason == REASON_FLAPPING;
        kept += one->choice.ready;
        if (one->seen.probed && !verdict_of(one).healthy)
            down++;
        else
            others += backend_is_eligible(one);
    }
    if (asked + HASH_COUNT(group->names.hosts) > 0 && input->is_prober_down) {
        findings_add(findings, PROBLEM_PROBER_DOWN,
                     "endpipe's prober keeps failing, so nothing is being checked; the endpoints "
                     "stay as they are");
        findings->is_checked = false;
    }
    if ((asked > 0 && troubled == asked) || (down + others + asked == 0 && findings->count > 0))
        findings->is_checked = false;
    if (down > 0 && others == 0 && input->is_decided)
        add(findings,
            (struct found_problem){
                { PROBLEM_ALL_TARGETS_DOWN, check->role == ROLE_PRIMARY ? "no target is the primary"
                                                                        : "no target is healthy" },
                kept > 0 || (check->role == ROLE_NONE && check->all_down != ALL_DOWN_EMPTY) });
    if (flapping > 0)
        findings_add(findings, PROBLEM_FLAPPING,
                     "a target keeps failing and passing, so it must pass for longer before it "
                     "returns");
}

static const char *refusal_of(const struct backend *claimant, const char *why,
                              const struct problems_input *input)
{
    const struct observed_backend observed = group_observed_backend(input->targets, claimant);

    return scratch_printf("%s gets no traffic: %s. If it is the true primary, run: kubectl "
                          "annotate --overwrite -n %s "
                          "service %s '" OUR_PREFIX "accept-primary=%s'",
                          backend_title(claimant), why, input->outlet->namespace,
                          input->outlet->name, acceptance_for(&observed, input->context.memory));
}

/* The Sentinels are probed separately from the targets, so they may name a new master a moment
 * late. A claimant is therefore reported only after its second pass. */
static bool is_stale(const struct backend *claimant, bool has_rival)
{
    if (claimant->choice.bar == BAR_NOT_NAMED)
        return claimant->seen.passed_ms > claimant->seen.passing_since_ms;
    return claimant->choice.bar != BAR_NONE && !(claimant->choice.bar == BAR_RIVAL && has_rival);
}

static void find_in_claim(struct findings *findings, const struct backend *claimant,
                          const struct problems_input *input)
{
    const struct backend *other = NULL, *first;
    const char *why = bar_sentence(claimant->choice.bar, &input->context);

    for (const struct backend *one = input->targets->backends.table; one; one = one->hh.next)
        if (one != claimant && one->choice.contends && (!other || one->choice.ready))
            other = one;
    if (other) {
        first = other->listings->rank < claimant->listings->rank ? other : claimant;
        findings_add(
            findings, PROBLEM_TWO_PRIMARIES,
            scratch_printf("%s and %s both claim to be the primary. %s", backend_title(first),
                           backend_title(first == other ? claimant : other),
                           refusal_of(claimant,
                                      why                   ? why
                                      : other->choice.ready ? "a primary that keeps passing is kept"
                                                            : "neither is known to be the true one",
                                      input)));
    }
    if (is_stale(claimant, other != NULL))
        findings_add(findings, PROBLEM_STALE_PRIMARY, refusal_of(claimant, why, input));
}

static void find_in_claims(struct findings *findings, const struct problems_input *input)
{
    bool lacks_timeline = false;
    size_t named = 0;

    findings->primaries = 0;
    for (const struct backend *one = input->targets->backends.table; one; one = one->hh.next) {
        const struct self_report *report = one->seen.report;

        if (!one->choice.contends)
            continue;
        findings->primaries++;
        lacks_timeline |= report && report->role == ROLE_PRIMARY && !report->lineage.timeline;
        if (!one->choice.ready && one->choice.rule != REASON_WAITING && named++ < MAX_CLAIMS_NAMED)
            find_in_claim(findings, one, input);
    }
    if (lacks_timeline && input->context.check->type->has_timelines)
        findings_add(
            findings, PROBLEM_TIMELINE_UNKNOWN,
            "the primary does not tell its timeline, so a stale one could get traffic; Aurora "
            "never does, and elsewhere let the profile's user call pg_control_system() and "
            "pg_current_wal_flush_lsn()");
}

static void find_missing_grant(struct findings *findings, const struct group *group)
{
    const struct backend *one = group->backends.table;

    while (one && !(one->seen.cause.lacks_grant && one->seen.cause.note))
        one = one->hh.next;
    if (one)
        findings_add(findings, PROBLEM_MISSING_GRANT,
                     scratch_printf("on %s, %s; no target is withdrawn for that",
                                    backend_title(one), one->seen.cause.note));
}

static void find_in_drain(struct findings *findings, const struct group *group)
{
    char *words = scratch_printf("%s", group->spec->drain), *rest, *word;

    for (int n = 0; n < MAX_DRAIN_ITEMS_CHECKED && (word = strtok_r(words, " ", &rest));
         n++, words = NULL) {
        const char *alone = scratch_printf(" %s ", word);
        const struct backend *backend = group->backends.table;

        while (backend && !(backend->drained && backend_is_named_in(backend, alone)))
            backend = backend->hh.next;
        if (backend)
            continue;
        findings_add(findings, PROBLEM_NOTHING_TO_DRAIN,
                     scratch_printf(
                         OUR_PREFIX "drain: \"%.100s\" names none of the Service's targets", word));
        return;
    }
}

struct findings problems_find(const struct problems_input *input)
{
    const struct group *targets = input->targets;
    struct findings findings = { .is_partial = !input->is_decided,
                                 .is_checked = true,
                                 .primaries = -1,
                                 .role = input->context.check->role,
                                 .interval_ms = input->context.check->interval_ms,
                                 .timeout_ms = input->context.check->timeout_ms };
    const char *unverified = unverified_warning(targets, input->sentinels);

    find_in_group(&findings, targets, "");
    if (input->sentinels)
        find_in_group(&findings, input->sentinels, "the Sentinel ");
    if (unverified)
        findings_add(&findings, PROBLEM_UNVERIFIED_SERVER, unverified);
    if (targets->listed.overflows)
        findings_add(
            &findings, PROBLEM_LIMIT_EXCEEDED,
            scratch_printf("only the first %zu addresses are used: that is the limit%s",
                           targets->spec->address_limit,
                           targets->spec->address_limit == MAX_TARGETS
                               ? ""
                               : ", given its ports and what else its namespace asks for"));
    find_missing_grant(&findings, targets);
    find_in_health(&findings, input);
    if (targets->spec->check.role == ROLE_PRIMARY)
        find_in_claims(&findings, input);
    if (targets->spec->drain && input->is_decided)
        find_in_drain(&findings, targets);
    return findings;
}
