#include "why/path/rows.h"

#include "why/model/checks.h"
#include "why/path/pod_trouble.h"
#include "why/path/wording.h"

/* One mention of a pod or a target: in a slice, in a verdict, or in the Service's annotation.
 * Exactly one of the first three members is set. */
struct evidence_item {
    const struct listed_endpoint *listed;
    const struct check_finding *finding;
    const struct target *target;
    const struct item *holder; /* of the listed address */
    enum listing_side side;
    bool is_backup;
    struct evidence_item *prev, *next;
};

/* All that is known of one pod, address or host name. */
struct endpoint_facts {
    UT_hash_handle hh;
    const char *key, *name;
    bool is_pod;
    const struct item *pod;
    struct evidence_item *evidence;
    struct endpoint_row *rows;
};

/* Whether the rows are made from slices or from Endpoints, and what the stream wants of them. */
struct row_basis {
    enum api_kind kind;
    bool has_wants[2]; /* it wants objects of [0] other jobs, or [1] the targets job */
};

struct drafting {
    const struct model *model;
    const struct row_scope *scope;
    const struct service *service; /* NULL while there is none */
    struct request request;
    bool borrows;
    struct row_basis basis;
    struct endpoint_facts *all_facts;
};

/* A row that is being made, with the state that its reason implies. */
struct row_draft {
    struct endpoint_row row;
    enum presence expected;
    bool is_probed;
    bool by_rule;                 /* only the rules of membership decide its state */
    bool follows_from_pod;        /* the pod's own trouble explains it */
    const struct item *listed_in; /* an object that has it, on either side */
    const struct item *failed;    /* such an object whose write failed */
};

static const enum api_kind published_kinds[] = { API_SLICE, API_ENDPOINTS };

static bool has_kind(const struct model *model, enum api_kind kind, const char *namespace)
{
    const struct coverage coverage =
        view_of(&model->view, kind_by_resource(api_kinds[kind].resource), namespace);

    return model->has_kind[kind] || (model->view.has_resources && coverage_is_whole(coverage));
}

/* Slices carry the traffic, so Endpoints count only where no slice is wanted, or there is none. */
static struct row_basis choose_basis(const struct model *model, const char *namespace,
                                     const char *name, bool is_checked_alone)
{
    struct row_basis basis = { API_ENDPOINTS };
    bool present[SIDES][COUNT_OF(published_kinds)] = { 0 };
    const bool *deciding;

    for (size_t i = 0; i < COUNT_OF(published_kinds); i++) {
        for (const struct item_link *l =
                 model_children(model, published_kinds[i], "Service", namespace, name);
             l; l = l->next) {
            const struct slice_state *p = l->item->publication;

            present[SIDE_WANTED][i] |= p->wanted != NULL;
            present[SIDE_CONFIRMED][i] |= l->item->text != NULL;
            /* A pod that registers itself says nothing of the others. The cosmos preset's Endpoints
             * carry no label of ours. */
            if (p->wanted && !p->is_registered)
                basis.has_wants[p->is_checked || is_checked_alone] = true;
        }
    }
    deciding =
        present[present[SIDE_WANTED][0] || present[SIDE_WANTED][1] ? SIDE_WANTED : SIDE_CONFIRMED];
    if (deciding[0] || (!deciding[1] && has_kind(model, API_SLICE, namespace)))
        basis.kind = API_SLICE;
    return basis;
}

unsigned rows_basis(const struct model *model, const char *namespace, const char *service)
{
    const struct row_basis basis = choose_basis(model, namespace, service, false);

    return (unsigned)basis.kind << 2 | (unsigned)basis.has_wants[0] << 1 | basis.has_wants[1];
}

static struct endpoint_facts *add_facts(struct drafting *d, const char *key)
{
    struct endpoint_facts *facts = scratch_array(1, sizeof *facts);

    facts->key = key;
    facts->name = strchr(key, '/') + 1;
    facts->is_pod = strcmp(key, endpoint_key(facts->name, true)) == 0;
    facts->pod =
        facts->is_pod ? model_find(d->model, API_POD, d->scope->namespace, facts->name) : NULL;
    if (facts->pod && facts->pod->is_template)
        facts->pod = NULL;
    TABLE_ADD(d->all_facts, facts->key, facts);
    return facts;
}

/* NULL if the key is not in question. */
static struct endpoint_facts *facts_for(struct drafting *d, const char *key)
{
    struct endpoint_facts *facts;

    HASH_FIND_STR(d->all_facts, key, facts);
    return facts || d->scope->keys ? facts : add_facts(d, key);
}

static void add_evidence(struct drafting *d, const char *key, struct evidence_item item)
{
    struct endpoint_facts *facts = facts_for(d, key);
    struct evidence_item *copy;

    if (!facts)
        return;
    copy = scratch_alloc(sizeof *copy);
    *copy = item;
    DL_APPEND(facts->evidence, copy);
}

static const char *target_address(const struct target *target)
{
    return target->name ? "" : scratch_printf("%s", ip_format(&target->addr).text);
}

static void gather_pods(struct drafting *d, const struct selector *selector)
{
    const struct pod_list pods =
        pods_matching(&d->model->cluster.pods, d->scope->namespace, selector);

    for (size_t i = 0; i < pods.count; i++)
        facts_for(d, endpoint_key(pods.items[i]->name, true));
}

static void gather_published(struct drafting *d, const struct item *holder)
{
    for (enum listing_side side = SIDE_WANTED; side < SIDES; side++) {
        const struct listed_endpoints *list = listed_endpoints_of(holder, side);

        for (size_t i = 0; i < list->count; i++)
            add_evidence(d, list->items[i].key,
                         (struct evidence_item){
                             .listed = &list->items[i], .holder = holder, .side = side });
    }
}

static void gather(struct drafting *d)
{
    const struct row_scope *scope = d->scope;
    const struct check_state *state =
        check_state_of(d->model->checks, scope->namespace, scope->service);
    const struct target *target;

    for (size_t i = 0; i < scope->key_count; i++)
        add_facts(d, scope->keys[i]);
    if (!scope->keys && d->service && service_selects_pods(d->service))
        gather_pods(d, scope->has_misses ? &(struct selector){ 0 } : &d->service->selector);
    if (!scope->keys && d->request.mode == REQUEST_WANT && d->request.selector.count)
        gather_pods(d, scope->has_misses ? &(struct selector){ 0 } : &d->request.selector);
    for (const struct check_finding *f = state ? state->findings : NULL; f; f = f->hh.next)
        add_evidence(d, f->endpoint, (struct evidence_item){ .finding = f });
    for (size_t i = 0; d->request.mode == REQUEST_WANT && (target = request_target(&d->request, i));
         i++) {
        d->borrows |= target->service != NULL;
        if (!target->service)
            add_evidence(d,
                         endpoint_key(target->name ? target->name : target_address(target), false),
                         (struct evidence_item){ .target = target,
                                                 .is_backup = i >= d->request.targets.count });
    }
    for (size_t i = 0; i < COUNT_OF(published_kinds); i++)
        for (const struct item_link *l = model_children(d->model, published_kinds[i], "Service",
                                                        scope->namespace, scope->service);
             l; l = l->next)
            gather_published(d, l->item);
}

/* A port of -1 stands for any. */
static struct row_draft *find(const struct endpoint_facts *facts, const char *address, int32_t port)
{
    for (struct endpoint_row *row = facts->rows; row; row = row->next)
        if ((port < 0 || row->port == port) && strcmp(row->address, address) == 0)
            return OWNER_OF(row, struct row_draft, row);
    return NULL;
}

static struct row_draft *draft_for(struct endpoint_facts *facts, const char *address, int32_t port)
{
    struct row_draft *draft = find(facts, address, port);

    if (draft)
        return draft;
    draft = scratch_array(1, sizeof *draft);
    draft->row = (struct endpoint_row){ .key = facts->key,
                                        .name = facts->name,
                                        .address = address,
                                        .port = port,
                                        .presence = { PRESENCE_ABSENT, PRESENCE_ABSENT },
                                        .is_pod = facts->is_pod,
                                        .verdict = REASON_COUNT,
                                        .failing = REASON_COUNT };
    DL_APPEND(facts->rows, &draft->row);
    return draft;
}

static void give(struct row_draft *draft, const char *word, const char *detail)
{
    draft->row.reason = word;
    draft->row.detail = detail;
}

static void give_verdict(struct row_draft *draft, const char *word, const char *detail)
{
    const enum reason reason = reason_named(word);

    give(draft, word,
         detail && *detail        ? detail
         : reason == REASON_COUNT ? word
                                  : reason_sentence(reason));
    draft->row.verdict = reason;
    draft->row.has_verdict = draft->row.is_checked = true;
    draft->follows_from_pod = reason == REASON_POD_NOT_READY;
}

static const char *address_of(const struct pod *pod, enum family family)
{
    return pod->families & FAMILY_BIT(family)
               ? scratch_printf("%s", ip_format(&pod->ips[family]).text)
               : "";
}

static bool is_listed(const struct endpoint_facts *facts, const char *address)
{
    for (const struct evidence_item *e = facts->evidence; e; e = e->next)
        if (e->listed && (!address || strcmp(e->listed->address, address) == 0))
            return true;
    return false;
}

/* A dump with neither slices nor Endpoints is judged as for slices. */
static bool judges_endpoints(const struct drafting *d)
{
    return d->basis.kind == API_ENDPOINTS &&
           (has_kind(d->model, API_ENDPOINTS, d->scope->namespace) || d->basis.has_wants[0]);
}

/* The families in which the pod's absence is worth a row. */
static unsigned families_of(const struct drafting *d, const struct pod *pod)
{
    if (judges_endpoints(d))
        return FAMILY_BIT(member_legacy_family(&(struct member){ d->service, pod }));
    if (d->service->first_family != FAMILY_COUNT)
        return pod->families ? d->service->families : FAMILY_BIT(d->service->first_family);
    return pod->families ? pod->families : FAMILY_BIT(FAMILY_IPV4);
}

static bool draft_masked(struct endpoint_facts *facts)
{
    const struct pod *pod = facts->pod->pod;
    const cJSON *json = pod->families ? NULL : item_json(facts->pod);
    struct row_draft *draft;

    if (!pod_unreadable_address(json))
        return false;
    draft = draft_for(facts, json_text(json_get(json, "status"), "podIP"), 0);
    give(draft, "unreadable",
         scratch_printf("the pod is %sready, and its address cannot be read",
                        pod->ready ? "" : "not "));
    draft->expected = pod->ready ? PRESENCE_READY : PRESENCE_NOT_READY;
    draft->follows_from_pod = !pod->ready;
    return true;
}

static void draft_member(struct drafting *d, struct endpoint_facts *facts, bool checked)
{
    const struct pod *pod = facts->pod->pod;
    const struct member member = member_of(&d->model->cluster, d->service, pod);
    const bool legacy = !checked && judges_endpoints(d);
    const bool needs_node = !checked && !legacy && has_kind(d->model, API_NODE, NULL);

    if (draft_masked(facts))
        return;
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        const enum membership membership =
            (needs_node ? member_status : member_status_ignoring_nodes)(&member, family);
        const bool lone_other = !(pod->families & d->service->families) && !facts->rows;
        struct explanation why;
        struct row_draft *draft;

        if (!(families_of(d, pod) & FAMILY_BIT(family)))
            continue;
        why = explain_membership(&member, membership, family);
        draft = draft_for(facts, address_of(pod, lone_other ? pod->first_family : family), 0);
        give(draft, why.word, why.detail);
        draft->row.is_checked = checked;
        draft->by_rule = !checked && !missing_ports(&member);
        draft->follows_from_pod = !pod->ready && !pod->terminating && membership <= MEMBER_NO_IP;
        draft->expected = !membership_is_listed(membership) ? PRESENCE_ABSENT
                          : membership != MEMBER_READY      ? PRESENCE_NOT_READY
                          : checked                         ? PRESENCE_UNKNOWN
                                                            : PRESENCE_READY;
        if (legacy && membership_is_listed(membership) &&
            !member_in_legacy(&member, family, member_ports(&member))) {
            draft->expected = PRESENCE_ABSENT;
            draft->row.detail = scratch_printf("%s, so Endpoints leave it out", draft->row.detail);
        }
        if (membership == MEMBER_READY || membership == MEMBER_NOT_READY)
            draft->row.since_ms = pod->ready_since_ms;
    }
}

static void draft_miss(struct drafting *d, struct endpoint_facts *facts,
                       const struct selector *selector)
{
    const struct pod *pod = facts->pod->pod;
    const struct explanation why = explain_miss(pod, selector);
    unsigned families = families_of(d, pod) & pod->families;

    families = families ? families : FAMILY_BIT(pod->first_family);
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        struct row_draft *draft;

        if (!(families & FAMILY_BIT(family)))
            continue;
        draft = draft_for(facts, address_of(pod, family), 0);
        give(draft, why.word, why.detail);
        draft->expected = PRESENCE_ABSENT;
        draft->row.is_checked = selector == &d->request.selector;
        draft->row.standing = is_listed(facts, NULL)                           ? STANDING_MEMBER
                              : is_near_miss(pod, selector, d->scope->service) ? STANDING_NEAR
                                                                               : STANDING_FAR;
    }
}

static bool checks_pods(const struct drafting *d)
{
    return d->request.mode == REQUEST_WANT && d->request.selector.count;
}

static void draft_pod(struct drafting *d, struct endpoint_facts *facts)
{
    const struct pod *pod = facts->pod->pod;
    const bool selects = service_selects_pods(d->service);

    if (selects && !pod_first_miss(pod, &d->service->selector))
        draft_member(d, facts, false);
    else if (checks_pods(d) && !pod_first_miss(pod, &d->request.selector))
        draft_member(d, facts, true);
    else if ((checks_pods(d) || selects) && !(d->borrows && is_listed(facts, NULL)))
        draft_miss(d, facts, checks_pods(d) ? &d->request.selector : &d->service->selector);
}

/* While endpipe's own trouble keeps a server from being asked, its last answer is out of date. */
static void note_latest_probe(struct row_draft *draft, const cJSON *verdict)
{
    const enum reason latest = reason_named(json_text(verdict, "latest"));
    const enum reason failing = reason_named(json_text(verdict, "failing"));

    if (draft->expected == PRESENCE_NOT_READY && reason_is_our_fault(latest) &&
        draft->row.verdict != REASON_DRAINED && draft->row.verdict != latest) {
        give_verdict(draft, reason_name(latest), NULL);
    } else if (draft->expected == PRESENCE_READY && failing != REASON_COUNT) {
        draft->row.failing = failing;
        draft->row.trouble = 1 + (uint64_t)failing;
        draft->row.detail =
            scratch_printf("it is still ready, but a probe failed (%s)", reason_sentence(failing));
    }
}

static void draft_verdict(struct drafting *d, struct endpoint_facts *facts,
                          const struct check_finding *finding)
{
    const cJSON *json = json_tree(span_of(finding->line));
    const char *address = json_text(json, "address"), *state = json_text(json, "state");
    const char *from = json_filled(json, "from"), *node = json_filled(json, "node");
    const char *target = node && !facts->is_pod ? node : json_filled(json, "target");
    struct row_draft *draft;

    /* A verdict outlives a restart only while its address is published, as its readiness does. */
    if (finding->run != d->model->runs && !is_listed(facts, address))
        return;
    if (facts->is_pod && !from &&
        (!facts->pod || strcmp(json_text(json, "uid"), facts->pod->pod->uid) != 0))
        return;
    draft = draft_for(facts, address, (int32_t)json_int(json, "port", 0));
    draft->expected = strcmp(state, "ready") == 0       ? PRESENCE_READY
                      : strcmp(state, "not-ready") == 0 ? PRESENCE_NOT_READY
                                                        : PRESENCE_ABSENT;
    if (!text_equal(draft->row.reason, "no-port") || draft->expected != PRESENCE_READY)
        give_verdict(draft, json_text(json, "reason"), json_text(json, "detail"));
    note_latest_probe(draft, json);
    if (from)
        draft->row.detail = scratch_printf("borrowed from %s: %s", from, draft->row.detail);
    draft->row.name = target ? target : draft->row.name;
    draft->row.since_ms = finding->time_ms;
    draft->row.standing = STANDING_MEMBER;
    draft->row.is_borrowed = from != NULL;
    draft->is_probed = true;
    draft->by_rule = false;
}

static const cJSON *dns_answer(const struct endpoint_facts *facts)
{
    for (const struct evidence_item *e = facts->evidence; e; e = e->next)
        if (e->finding && e->finding->type == RECORD_DNS)
            return json_tree(span_of(e->finding->line));
    return NULL;
}

/* A name that has resolved has a row for each of its addresses instead. */
static void draft_unprobed(struct endpoint_facts *facts, const struct evidence_item *item)
{
    const cJSON *answer = dns_answer(facts);
    const char *error = json_filled(answer, "error"), *address = target_address(item->target);
    const bool resolved = !json_is_empty(json_array(answer, "addresses"));
    struct row_draft *draft;

    if (find(facts, address, item->target->port) || (resolved && !error))
        return;
    draft = draft_for(facts, address, item->target->port);
    draft->row.name = target_format(item->target);
    draft->row.is_checked = true;
    give(draft, "unprobed",
         item->is_backup ? "it is listed as a backup" : "it is listed as a target");
    if (error) {
        draft->expected = PRESENCE_ABSENT;
        give(draft, "dns",
             scratch_printf("the name does not resolve: %s%s", error,
                            resolved ? "; its last answer is kept" : ""));
    }
}

static void take_published_reason(const struct drafting *d, const struct endpoint_facts *facts,
                                  struct row_draft *draft, const struct listed_endpoint *listed)
{
    give_verdict(draft, listed->reason, listed->detail);
    draft->row.is_borrowed = d->borrows && !(facts->pod && checks_pods(d));
}

static void take_listed(const struct drafting *d, struct endpoint_facts *facts,
                        const struct evidence_item *item)
{
    const struct listed_endpoint *listed = item->listed;
    const struct slice_state *p = item->holder->publication;
    const enum presence presence = listed->ready ? PRESENCE_READY : PRESENCE_NOT_READY;
    struct row_draft *draft = find(facts, listed->address, listed->port);

    draft = draft ? draft : find(facts, listed->address, 0);
    draft = draft ? draft : find(facts, listed->address, -1);
    draft = draft ? draft : draft_for(facts, listed->address, 0);
    if (draft->row.presence[item->side] < presence)
        draft->row.presence[item->side] = presence;
    if (listed->reason && !draft->is_probed && !draft->follows_from_pod)
        take_published_reason(d, facts, draft, listed);
    else if (p->is_checked && !facts->is_pod &&
             (!draft->row.reason || text_equal(draft->row.reason, "unprobed")))
        give(draft, "unprobed",
             listed->ready ? "endpipe publishes it as ready" : "endpipe publishes it as not ready");
    if (listed->node_name)
        draft->row.name = listed->node_name;
    draft->listed_in = item->holder;
    draft->row.is_checked |= p->is_checked;
    draft->row.is_registered |= p->is_registered;
    if (p->failure)
        draft->failed = item->holder;
}

/* Hand-made Endpoints carry traffic only through the slices that mirror them. */
static void take_hand_made(const struct drafting *d, struct endpoint_facts *facts,
                           const struct evidence_item *item)
{
    const struct slice_state *p = item->holder->publication;
    struct row_draft *draft = find(facts, item->listed->address, -1);
    const char *says =
        item->listed->ready ? "the Endpoints list it" : "the Endpoints list it as not ready";

    if (item->holder->kind != API_ENDPOINTS || item->side != SIDE_CONFIRMED || p->is_registered ||
        p->is_checked || !d->service || d->service->selector.count ||
        d->request.mode != REQUEST_OFF)
        return;
    if (!draft)
        give(draft_for(facts, item->listed->address, 0), "not-mirrored",
             scratch_printf("%s, but no slice does", says));
    else if (!draft->row.reason)
        give(draft, "listed", says);
}

const char *row_going_text(const struct model *model, const struct row_scope *scope,
                           const struct endpoint_row *row)
{
    if (!model_find(model, API_SERVICE, scope->namespace, scope->service))
        return "the Service does not exist";
    if (row->is_registered)
        return "its registration was withdrawn, or taken over";
    if (!row->is_pod)
        return "it is no longer a target";
    if (!model_find(model, API_POD, scope->namespace, row->name))
        return "the pod was deleted";
    return "the Service no longer takes this address of the pod";
}

/* Explains an address that only a slice or an Endpoints object mentions. */
static void explain_leftover(const struct drafting *d, struct row_draft *draft)
{
    const struct slice_state *p = draft->listed_in->publication;
    const bool selects = checks_pods(d) || (d->service && service_selects_pods(d->service));

    draft->row.is_checked |= d->request.mode != REQUEST_OFF && !draft->row.is_pod;
    if (draft->row.presence[SIDE_WANTED] == PRESENCE_ABSENT &&
        (p->wanted || p->is_removing ||
         (selects && !d->borrows && draft->row.is_pod &&
          has_kind(d->model, API_POD, d->scope->namespace)))) {
        give(draft, "gone", row_going_text(d->model, d->scope, &draft->row));
        draft->expected = PRESENCE_ABSENT;
    } else {
        give(draft, "listed", scratch_printf("%s lists it", item_title(draft->listed_in)));
    }
}

static void add_pod_trouble(const struct endpoint_facts *facts, struct endpoint_row *row)
{
    const struct pod_trouble trouble = pod_trouble_of(item_json(facts->pod));

    if (!trouble.type)
        return;
    row->detail = trouble.summary;
    row->trouble = hash_text(0, trouble.summary);
}

static void finish(const struct drafting *d, const struct endpoint_facts *facts,
                   struct row_draft *draft)
{
    struct endpoint_row *row = &draft->row;
    enum presence *wanted = &row->presence[SIDE_WANTED],
                  *confirmed = &row->presence[SIDE_CONFIRMED];

    if (row->is_registered) {
        give(draft, "self-registered", "the pod registered itself");
        draft->expected = PRESENCE_READY;
        draft->by_rule = false;
        row->since_ms = 0;
    } else if (!row->reason) {
        explain_leftover(d, draft);
    } else if (draft->follows_from_pod && facts->pod) {
        add_pod_trouble(facts, row);
    }
    if (!d->basis.has_wants[row->is_checked] && *wanted == PRESENCE_ABSENT)
        *wanted = draft->expected;
    else if (draft->by_rule && (*wanted == PRESENCE_READY) != (draft->expected == PRESENCE_READY))
        give(
            draft, "overridden",
            scratch_printf("%s, but a limit or another stage changed what is wanted", row->detail));
    if (!has_kind(d->model, d->basis.kind, d->scope->namespace) && *confirmed == PRESENCE_ABSENT)
        *confirmed = PRESENCE_UNKNOWN;
    if (draft->failed && *wanted != *confirmed) {
        const struct slice_state *p = draft->failed->publication;

        give(draft, p->is_refused ? "write-rejected" : "write-failed",
             scratch_printf("%s, but the write %s: %s", row->detail,
                            p->is_refused ? "was rejected" : "failed", p->failure));
    }
}

static void draft_rows(struct drafting *d, struct endpoint_facts *facts)
{
    const struct evidence_item *e;

    if (facts->pod && d->service)
        draft_pod(d, facts);
    DL_FOREACH(facts->evidence, e)
        if (e->finding && e->finding->type == RECORD_VERDICT)
            draft_verdict(d, facts, e->finding);
    DL_FOREACH(facts->evidence, e)
        if (e->target)
            draft_unprobed(facts, e);
    DL_FOREACH(facts->evidence, e)
        if (e->listed && e->holder->kind == d->basis.kind)
            take_listed(d, facts, e);
    DL_FOREACH(facts->evidence, e)
        if (e->listed && d->basis.kind == API_SLICE)
            take_hand_made(d, facts, e);
    for (struct endpoint_row *row = facts->rows; row; row = row->next)
        finish(d, facts, OWNER_OF(row, struct row_draft, row));
}

struct endpoint_row *rows_of(const struct model *model, const struct row_scope *scope)
{
    struct drafting d = { model, scope,
                          cluster_service(&model->cluster, scope->namespace, scope->service) };
    struct endpoint_row *rows = NULL;

    if (d.service)
        d.request = request_read(d.service, model->preset);
    d.basis =
        choose_basis(model, scope->namespace, scope->service,
                     d.service && d.request.mode != REQUEST_OFF && !d.service->selector.count);
    gather(&d);
    for (struct endpoint_facts *facts = d.all_facts; facts; facts = facts->hh.next) {
        draft_rows(&d, facts);
        DL_CONCAT(rows, facts->rows);
    }
    HASH_CLEAR(hh, d.all_facts);
    request_free(&d.request);
    return rows;
}

enum presence row_state(const struct endpoint_row *row)
{
    return row->presence[row->presence[SIDE_WANTED] ? SIDE_WANTED : SIDE_CONFIRMED];
}

const char *presence_name(enum presence presence)
{
    static const char *const names[] = { [PRESENCE_UNKNOWN] = "unknown",
                                         [PRESENCE_ABSENT] = "absent",
                                         [PRESENCE_NOT_READY] = "not-ready",
                                         [PRESENCE_READY] = "ready" };

    return names[presence];
}
