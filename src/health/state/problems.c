#include "health/state/problems.h"

#include "health/state/backends.h"
#include "health/state/primary.h"

enum { MAX_DRAIN_ITEMS_CHECKED = 20 };

static void add(struct problems *problems, struct own_problem problem)
{
    if (problems->count < MAX_OWN_PROBLEMS)
        problems->items[problems->count++] = problem;
}

static void note_faults(struct problems *problems, const struct checked_service *service)
{
    static const struct {
        enum reason fault;
        const char *reason;
    } faults[] = { { REASON_PROFILE, "BadProfile" },
                   { REASON_AUTH, "LoginRefused" },
                   { REASON_LOCAL, "CannotProbe" } };

    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const struct backend *backend = service->backends;

        while (backend && backend->fault != faults[i].fault)
            backend = backend->hh.next;
        if (backend)
            add(problems,
                (struct own_problem){
                    faults[i].reason,
                    scratch_printf("%s%s is not being checked: %s; it stays as it is",
                                   service->voted_on ? "the Sentinel " : "", backend_place(backend),
                                   result_describe(&(struct result){ .reason = backend->fault,
                                                                     .note = backend->fault_note },
                                                   0)) });
    }
}

static void note_names(struct problems *problems, const struct checked_service *service)
{
    const struct host *host = service->hosts;

    while (host && !host->error)
        host = host->hh.next;
    if (host)
        add(problems, (struct own_problem){
                          "LookupFailed",
                          scratch_printf("%s cannot be resolved: %s", host->name, host->error),
                          !service->voted_on });
}

static void note_refusal(struct problems *problems, const struct checked_service *service)
{
    const struct backend *backend = service->backends;

    while (backend && backend->refusal == REASON_OK)
        backend = backend->hh.next;
    if (backend)
        add(problems, (struct own_problem){
                          "TargetRefused",
                          scratch_printf("%s%s is %s", service->voted_on ? "the Sentinel " : "",
                                         backend_place(backend), allow_explain(&backend->addr)),
                          !service->voted_on });
}

static void note_limit(struct problems *problems, const struct checked_service *service)
{
    if (!service->overflows)
        return;
    add(problems,
        (struct own_problem){
            "LimitExceeded",
            scratch_printf("only the first %zu addresses are used: that is the limit%s",
                           service->address_limit,
                           service->address_limit == MAX_TARGETS
                               ? ""
                               : scratch_printf(", since addresses times ports may be %d for a "
                                                "Service and %d for a namespace",
                                                MAX_TARGET_PORTS, MAX_TARGET_PORTS_A_NAMESPACE)) });
}

static void note_health(struct problems *problems, const struct checked_service *service)
{
    size_t asked = 0, faults = 0, down = 0, others = 0;
    bool flaps = false;

    for (const struct backend *backend = service->backends; backend; backend = backend->hh.next) {
        const struct health health = backend->candidate.health;

        if (backend->refusal != REASON_OK)
            continue;
        asked += backend_is_probed(backend);
        faults += backend->fault != REASON_OK;
        flaps |= backend->cause.reason == REASON_FLAPPING;
        if (health.probed && !health.up)
            down++;
        else
            others += backend_may_serve(backend);
    }
    if (asked + HASH_COUNT(service->hosts) > 0 && service->all->prober_state == PROBER_DOWN) {
        add(problems, (struct own_problem){ "ProberDown",
                                            "endpipe's prober keeps failing, so nothing is being "
                                            "checked; the endpoints stay as they are" });
        problems->is_checked = false;
    }
    if ((asked > 0 && faults == asked) || (down + others + asked == 0 && problems->count > 0))
        problems->is_checked = false;
    if (down > 0 && others == 0)
        add(problems,
            (struct own_problem){ "AllTargetsDown",
                                  service->check.role == ROLE_PRIMARY ? "no target is the primary"
                                                                      : "no target is healthy",
                                  service->check.all_down != ALL_DOWN_EMPTY });
    if (flaps)
        add(problems, (struct own_problem){ "Flapping", "a target keeps failing and passing, so it "
                                                        "must pass for longer before it returns" });
}

/* In a switchover the new primary may be probed before the old. So two have claimed the role at
 * once only if the first has repeated its claim since the second began. */
static void note_claims(struct problems *problems, struct checked_service *service)
{
    const struct backend *newest = NULL, *rival = NULL, *stale = NULL, *backend;
    uint64_t last_server = 0;

    backends_sort(service);
    for (backend = service->backends; backend; backend = backend->hh.next)
        if (backend_claims_role(backend) &&
            (!newest || backend->claim->since > newest->claim->since))
            newest = backend;
    for (backend = service->backends; backend && newest; backend = backend->hh.next) {
        const uint64_t server = backend->candidate.server;

        if (!backend_claims_role(backend) ||
            (backend->claim->last < newest->claim->since &&
             service->all->first_write == WRITE_SOON) ||
            (server && server == last_server))
            continue;
        last_server = server;
        problems->primaries++;
        if (!rival && backend != newest && (!server || server != newest->candidate.server))
            rival = backend;
        if (!stale && backend->claim->objection == REASON_STALE_PRIMARY)
            stale = backend;
    }
    if (newest && newest->claim->latest.server.role == ROLE_PRIMARY &&
        newest->claim->timeline.number == 0 && service->check.type->has_timelines)
        add(problems, (struct own_problem){
                          "TimelineUnknown",
                          "the primary does not tell its timeline, so a stale one could get "
                          "traffic; let the profile's user call pg_control_system()" });
    if (rival)
        add(problems,
            (struct own_problem){
                "TwoPrimaries",
                scratch_printf("%s and %s both claim to be the primary",
                               backend_place(rival->rank < newest->rank ? rival : newest),
                               backend_place(rival->rank < newest->rank ? newest : rival)) });
    if (stale)
        add(problems, (struct own_problem){
                          "StalePrimary",
                          scratch_printf("%s gets no traffic: %s. If it is the true primary, as "
                                         "after a restore, set " OUR_PREFIX
                                         "forget-timeline: \"%u\" until it is ready",
                                         backend_place(stale), result_describe(&stale->cause, 0),
                                         service->timeline.number) });
}

static void note_drain(struct problems *problems, const struct checked_service *service)
{
    char *words = scratch_copy(service->drain, strlen(service->drain)), *rest, *word;

    for (int n = 0; n < MAX_DRAIN_ITEMS_CHECKED && (word = strtok_r(words, " ", &rest));
         n++, words = NULL) {
        const char *alone = scratch_printf(" %s ", word);
        const struct backend *backend = service->backends;

        while (backend && !(backend->drained && backend_is_named_in(backend, alone)))
            backend = backend->hh.next;
        if (backend)
            continue;
        add(problems,
            (struct own_problem){
                "NothingToDrain",
                scratch_printf(OUR_PREFIX "drain: \"%.100s\" names none of the Service's targets",
                               word) });
        return;
    }
}

struct problems problems_of(struct checked_service *service)
{
    struct problems problems = { .is_checked = service->mode == SERVICE_WANTED };

    if (service->halt.reason)
        add(&problems, (struct own_problem){ service->halt.reason, service->halt.message });
    if (!problems.is_checked)
        return problems;
    for (const struct checked_service *part = service; part; part = part->sentinels) {
        note_faults(&problems, part);
        note_names(&problems, part);
        note_refusal(&problems, part);
    }
    note_limit(&problems, service);
    note_health(&problems, service);
    if (service->check.role == ROLE_PRIMARY)
        note_claims(&problems, service);
    if (service->drain && !service->held)
        note_drain(&problems, service);
    if (service->slowed_until_ms > service->all->now_ms)
        add(&problems,
            (struct own_problem){
                "ProbesSlowed",
                "its probes or lookups come late, because it or its namespace asks for more than a "
                "fair share; list fewer targets, or set a longer interval or a shorter timeout" });
    return problems;
}
