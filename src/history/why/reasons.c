/* Drafts the rows of one pod or target. It decides nothing: a pod's membership comes from the jobs'
 * own membership rules, a target's from ep-health's verdict, and what is wanted from the stream. */
#include "history/diagnosis/wording.h"
#include "history/why/history.h"

/* A row, and what its reason leads one to expect. */
struct draft {
    struct row row;
    enum presence expected;
    bool has_verdict;
    bool registered;                  /* the self-register job lists it */
    bool by_rule;                     /* the pod's membership is all that there is to it */
    const struct document *listed_in; /* one that has it, on either side */
    const struct document *failed;    /* one of those whose write failed */
};

struct drafting {
    const struct history *history;
    const struct endpoint_history *endpoint;
    const struct pod *pod;
    struct row *rows;
};

static struct draft *find(const struct drafting *d, const char *address, int32_t port)
{
    for (struct row *row = d->rows; row; row = row->next)
        if ((port < 0 || row->port == port) && strcmp(row->address, address) == 0)
            return OWNER_OF(row, struct draft, row);
    return NULL;
}

static struct draft *draft_for(struct drafting *d, const char *address, int32_t port)
{
    struct draft *draft = find(d, address, port);

    if (draft)
        return draft;
    draft = scratch_array(1, sizeof *draft);
    draft->row = (struct row){ .name = (char *)d->endpoint->name,
                               .address = scratch_printf("%s", address),
                               .port = port,
                               .presence = { PRESENCE_ABSENT, PRESENCE_ABSENT },
                               .is_pod = d->endpoint->is_pod };
    DL_APPEND(d->rows, &draft->row);
    return draft;
}

static void give(struct draft *draft, struct explanation reason)
{
    draft->row.reason = (char *)reason.word;
    draft->row.detail = (char *)reason.detail;
}

static const char *address_of(const struct pod *pod, enum family family)
{
    if (!(pod->families & FAMILY_BIT(family)))
        return "";
    return scratch_printf("%s", ip_format(&pod->ips[family]).text);
}

static enum presence presence_of(enum membership membership)
{
    if (!membership_is_listed(membership))
        return PRESENCE_ABSENT;
    return membership == MEMBER_READY ? PRESENCE_READY : PRESENCE_NOT_READY;
}

/* A dump with neither slices nor Endpoints is judged as for slices. */
static bool judges_endpoints(const struct history *history)
{
    return history->source_kind.kind == KIND_ENDPOINTS &&
           (history->kinds & KIND_BIT(KIND_ENDPOINTS) || history->source_kind.wants[0]);
}

/* The families in which the pod's absence is worth a row. */
static unsigned families_of(const struct drafting *d)
{
    const struct service *service = d->history->service;
    const struct member member = { service, d->pod, NULL };

    if (judges_endpoints(d->history))
        return FAMILY_BIT(member_legacy_family(&member));
    if (service->first_family != FAMILY_COUNT)
        return d->pod->families ? service->families : FAMILY_BIT(service->first_family);
    return d->pod->families ? d->pod->families : FAMILY_BIT(FAMILY_IPV4);
}

static void draft_member(struct drafting *d, bool checked)
{
    const struct history *history = d->history;
    const struct member member = member_of(&history->cluster, history->service, d->pod);
    const bool legacy = !checked && judges_endpoints(history);
    const bool needs_node = !checked && !legacy && history->kinds & KIND_BIT(KIND_NODE);

    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        const enum membership membership =
            (needs_node ? member_status : member_status_ignoring_nodes)(&member, family);
        const bool lone_other = !(d->pod->families & history->service->families) && !d->rows;
        struct draft *draft;

        if (!(families_of(d) & FAMILY_BIT(family)))
            continue;
        draft = draft_for(d, address_of(d->pod, lone_other ? d->pod->first_family : family), 0);
        give(draft, explain_membership(&member, membership, family));
        draft->row.checked = checked;
        draft->by_rule = !checked && !missing_ports(&member);
        draft->expected = presence_of(membership);
        if (legacy && membership_is_listed(membership) &&
            !member_in_legacy(&member, family, member_ports(&member))) {
            draft->expected = PRESENCE_ABSENT;
            draft->row.detail = scratch_printf("%s, so Endpoints leave it out", draft->row.detail);
        }
        if (checked && membership == MEMBER_READY)
            draft->expected = PRESENCE_UNKNOWN;
        if (membership == MEMBER_READY || membership == MEMBER_NOT_READY)
            draft->row.since_ms = d->pod->ready_since_ms;
    }
}

/* A pod that is or was in the Service is near, however its labels have changed. */
static void draft_miss(struct drafting *d, const struct selector *selector)
{
    const struct endpoint_history *endpoint = d->endpoint;
    const struct row *old = endpoint->rows;
    const bool remote = !endpoint->listings && !(old && !old->remote && !old->gone) &&
                        !is_near_miss(d->pod, selector, d->history->name);
    unsigned families = families_of(d) & d->pod->families;

    if (remote && !d->history->keeps_remote)
        return;
    families = families ? families : FAMILY_BIT(d->pod->first_family);
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        struct draft *draft;

        if (!(families & FAMILY_BIT(family)))
            continue;
        draft = draft_for(d, address_of(d->pod, family), 0);
        give(draft, explain_miss(d->pod, selector));
        draft->expected = PRESENCE_ABSENT;
        draft->row.checked = selector == &d->history->checked_pods;
        draft->row.remote = remote;
    }
}

static void draft_pod(struct drafting *d)
{
    const struct service *service = d->history->service;
    const struct selector *checked = &d->history->checked_pods;

    if (service_selects_pods(service) && !pod_first_miss(d->pod, &service->selector))
        draft_member(d, false);
    else if (checked->count && !pod_first_miss(d->pod, checked))
        draft_member(d, true);
    else if ((checked->count || service_selects_pods(service)) &&
             !(d->history->borrows && d->endpoint->listings))
        draft_miss(d, checked->count ? checked : &service->selector);
}

static bool is_listed(const struct endpoint_history *endpoint, const char *address)
{
    for (const struct published_address *listing = endpoint->listings; listing;
         listing = listing->next)
        if (strcmp(listing->address, address) == 0)
            return true;
    return false;
}

static void draft_verdict(struct drafting *d, const struct check_result *claim)
{
    struct draft *draft;

    /* A verdict outlives a restart only while its address is published, as its readiness does. */
    if (claim->generation != d->history->runs && !is_listed(d->endpoint, claim->address))
        return;
    if (d->endpoint->is_pod && !claim->is_borrowed &&
        (!d->pod || !text_equal(claim->uid ? claim->uid : "", d->pod->uid)))
        return;
    draft = draft_for(d, claim->address, claim->port);
    if (!text_equal(draft->row.reason, "no-port") || claim->presence != PRESENCE_READY)
        give(draft, (struct explanation){ claim->reason, claim->detail });
    draft->row.name = claim->target ? claim->target : draft->row.name;
    draft->row.since_ms = claim->time_ms;
    draft->row.trouble = claim->is_failing;
    draft->has_verdict = true;
    draft->expected = claim->presence;
    draft->row.checked = true;
    draft->by_rule = false;
}

static void draft_unprobed(struct drafting *d, const struct check_result *claim)
{
    const struct endpoint_history *endpoint = d->endpoint;
    struct draft *draft;

    if (claim->generation != d->history->edits || find(d, claim->address, claim->port) ||
        (endpoint->resolved && !endpoint->dns_error))
        return;
    draft = draft_for(d, claim->address, claim->port);
    draft->row.name = claim->target;
    draft->row.checked = true;
    give(draft, (struct explanation){ claim->reason, claim->detail });
    if (endpoint->dns_error) {
        draft->expected = PRESENCE_ABSENT;
        give(draft,
             (struct explanation){
                 "dns", scratch_printf("the name does not resolve: %s%s", endpoint->dns_error,
                                       endpoint->resolved ? "; its last answer is kept" : "") });
    }
}

static void take_listing(struct drafting *d, const struct published_address *listing)
{
    const enum presence presence = listing->ready ? PRESENCE_READY : PRESENCE_NOT_READY;
    struct draft *draft = find(d, listing->address, listing->port);

    if (!draft)
        draft = find(d, listing->address, 0);
    if (!draft)
        draft = find(d, listing->address, -1);
    if (!draft)
        draft = draft_for(d, listing->address, 0);
    if (draft->row.presence[listing->side] < presence)
        draft->row.presence[listing->side] = presence;
    if (listing->reason && !draft->has_verdict && !d->endpoint->trouble) {
        give(draft, (struct explanation){ listing->reason, listing->detail });
        draft->row.checked = true;
    } else if (listing->ready && listing->document->checked &&
               text_equal(draft->row.reason, "unprobed")) {
        draft->row.detail = "it is published as ready";
    }
    if (listing->name)
        draft->row.name = listing->name;
    draft->listed_in = listing->document;
    draft->registered = draft->registered || listing->document->registered;
    if (listing->document->failure)
        draft->failed = listing->document;
}

/* Hand-made Endpoints carry traffic only through the slices that mirror them. */
static void take_hand_made(struct drafting *d, const struct published_address *listing)
{
    struct draft *draft = find(d, listing->address, -1);
    const char *says =
        listing->ready ? "the Endpoints list it" : "the Endpoints list it as not ready";

    if (!draft)
        give(draft_for(d, listing->address, 0),
             (struct explanation){ "not-mirrored", scratch_printf("%s, but no slice does", says) });
    else if (!draft->row.reason)
        give(draft, (struct explanation){ "listed", says });
}

static bool is_hand_made(const struct history *history, const struct published_address *listing)
{
    return listing->document->kind == KIND_ENDPOINTS && history->source_kind.kind == KIND_SLICE &&
           listing->side == SIDE_CONFIRMED && !listing->document->registered &&
           !listing->document->checked && history->service && !history->service->selector.count &&
           !history->checked;
}

const char *reasons_for_going(const struct history *history,
                              const struct endpoint_history *endpoint)
{
    if (!history->service)
        return "the Service does not exist";
    if (!endpoint->is_pod)
        return "it is no longer a target";
    if (!pods_find(&history->cluster.pods, history->namespace, endpoint->name))
        return "the pod was deleted";
    return "the Service no longer takes this address of the pod";
}

/* For an address that only a slice or an Endpoints object speaks of. */
static void explain_leftover(const struct drafting *d, struct draft *draft)
{
    const struct history *history = d->history;
    const struct document *document = draft->listed_in;
    const bool selects =
        history->checked_pods.count || (history->service && service_selects_pods(history->service));
    const bool dropped = document->present[SIDE_WANTED] || document->removing;

    draft->row.checked = document->checked || (history->checked && !d->endpoint->is_pod);
    if (draft->row.presence[SIDE_WANTED] == PRESENCE_ABSENT &&
        (dropped || (selects && !history->borrows && d->endpoint->is_pod &&
                     history->kinds & KIND_BIT(KIND_POD)))) {
        give(draft, (struct explanation){ "gone", reasons_for_going(history, d->endpoint) });
        draft->expected = PRESENCE_ABSENT;
    } else {
        give(draft,
             (struct explanation){ "listed", scratch_printf("%s lists it", document->title) });
    }
}

static void add_trouble(const struct endpoint_history *endpoint, struct row *row)
{
    static const char *const follow_from_it[] = { "not-ready", "pod-not-ready", "no-ip", "finished",
                                                  "publish-not-ready" };

    for (size_t i = 0; endpoint->trouble && i < COUNT_OF(follow_from_it); i++) {
        if (strcmp(row->reason, follow_from_it[i]) != 0)
            continue;
        row->detail = endpoint->is_unreadable
                          ? endpoint->trouble
                          : scratch_printf("%s: %s", row->detail, endpoint->trouble);
        row->trouble = endpoint->trouble_kind;
    }
}

static void finish(const struct drafting *d, struct draft *draft)
{
    const struct history *history = d->history;
    struct row *row = &draft->row;
    enum presence *wanted = &row->presence[SIDE_WANTED];

    if (draft->registered) {
        give(draft, (struct explanation){ REASON_REGISTERED, "the pod registered itself" });
        draft->expected = PRESENCE_READY;
        draft->by_rule = false;
        row->since_ms = 0;
    } else if (!row->reason) {
        explain_leftover(d, draft);
    }
    add_trouble(d->endpoint, row);
    if (!history->source_kind.wants[draft->row.checked] && *wanted == PRESENCE_ABSENT)
        *wanted = draft->expected;
    else if (draft->by_rule && (*wanted == PRESENCE_READY) != (draft->expected == PRESENCE_READY))
        give(draft, (struct explanation){ "overridden",
                                          scratch_printf("%s, but a limit or another stage changed "
                                                         "what is wanted",
                                                         row->detail) });
    if (!(history->kinds & KIND_BIT(history->source_kind.kind)) &&
        row->presence[SIDE_CONFIRMED] == PRESENCE_ABSENT)
        row->presence[SIDE_CONFIRMED] = PRESENCE_UNKNOWN;
    if (draft->failed && *wanted != row->presence[SIDE_CONFIRMED])
        give(draft, (struct explanation){
                        draft->failed->refused ? "write-rejected" : "write-failed",
                        scratch_printf("%s, but the write %s: %s", row->detail,
                                       draft->failed->refused ? "was rejected" : "failed",
                                       draft->failed->failure) });
}

struct row *reasons_draft(const struct history *history, const struct endpoint_history *endpoint)
{
    struct drafting d = { .history = history, .endpoint = endpoint };
    const struct check_result *claim;

    if (endpoint->is_pod)
        d.pod = pods_find(&history->cluster.pods, history->namespace, endpoint->name);
    if (d.pod && history->service)
        draft_pod(&d);
    LL_FOREACH(endpoint->claims, claim)
        if (claim->probed)
            draft_verdict(&d, claim);
    LL_FOREACH(endpoint->claims, claim)
        if (!claim->probed)
            draft_unprobed(&d, claim);
    for (const struct published_address *listing = endpoint->listings; listing;
         listing = listing->next)
        if (listing->document->kind == history->source_kind.kind)
            take_listing(&d, listing);
    for (const struct published_address *listing = endpoint->listings; listing;
         listing = listing->next)
        if (is_hand_made(history, listing))
            take_hand_made(&d, listing);
    for (struct row *row = d.rows; row; row = row->next)
        finish(&d, OWNER_OF(row, struct draft, row));
    return d.rows;
}
