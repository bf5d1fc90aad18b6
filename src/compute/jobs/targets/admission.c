#include "compute/jobs/targets/admission.h"

#include "compute/jobs/targets/check_record.h"
#include "compute/jobs/targets/pod_services.h"

/* Pricing a candidate takes time, and after a few refusals the rest would be refused too. */
enum { MAX_REFUSALS = 8 };

/* By how much edits may raise the cost of a published Service, in total, before that counts as
 * growth. So a small edit, such as draining a target, does not stop the checks in a namespace that
 * is full. */
enum { EDIT_TOLERANCE_BYTES = 4096 };

/* In the order in which candidates are served. */
enum candidate_rank { RANK_PUBLISHED, RANK_READY, RANK_REST };

/* One run through the candidates. */
struct admission_round {
    struct admission *admission;
    struct selection_candidate *candidates;
    size_t refusals; /* of the present rank */
    bool has_refused;
    struct cost least_refused;
};

void admission_open(struct admission *admission, struct admission_setup setup)
{
    *admission = (struct admission){ .published = setup.published,
                                     .selection = setup.selection,
                                     .service_key = setup.service_key,
                                     .roster.account = &admission->account };
    account_open(&admission->account, setup.budget, setup.namespace);
}

static void refund_all(struct admission *admission)
{
    roster_clear(&admission->roster);
    account_refund(&admission->account, admission->account.used);
    admission->listed = (struct listed_items){ 0 };
    admission->address_limit = admission->left_out = 0;
    admission->lacks_addresses = false;
    admission->cut = REFUSED_NOTHING;
}

void admission_close(struct admission *admission)
{
    refund_all(admission);
    account_close(&admission->account);
}

static struct published_size measure(struct admission *admission)
{
    return live_objects_measure(admission->published, admission->service_key);
}

static size_t bytes_of(const cJSON *json)
{
    struct buf text = { 0 };
    size_t bytes;

    json_add_tree(&text, json);
    bytes = text.len;
    buf_free(&text);
    return bytes;
}

/* Sets the prices for this Service, and returns what it costs with no endpoints. */
static struct cost set_prices(struct admission *admission, const struct service *service,
                              const struct request *request)
{
    struct roster *roster = &admission->roster;
    const bool asks_own_hosts = request->check.sentinel_master && request->sentinels.count == 0;
    struct cost cost;

    roster->tariff =
        (struct tariff){ .label_bytes = bytes_of(service_endpoint_labels(service)),
                         .endpoints_a_slice = admission->published->context->max_endpoints,
                         .probes = asks_own_hosts ? 2 : 1 };
    roster->service_ports = port_size_of(check_ports(service, false));
    admission->listed = listed_targets(request, &roster->tariff, roster->service_ports);
    cost = cost_of_service(bytes_of(request->settings) + roster->tariff.label_bytes +
                           roster->service_ports.bytes);
    cost = cost_sum(cost, admission->listed.of_items);
    if (request->check.sentinel_master) /* the Sentinels may name their master by a host name */
        cost = cost_sum(cost, cost_sum(pod_services_cost(), cost_of_items(0, 1)));
    return cost_sum(cost, listed_sentinels_cost(request, &roster->tariff));
}

/* The memory that the Service and its published endpoints cost at these prices. */
static size_t published_cost(struct admission *admission, const struct prices *prices)
{
    return prices->base +
           live_objects_cost(admission->published, admission->service_key, &prices->tariff);
}

void admission_reserve(struct admission *admission, const struct service *service,
                       const struct request *request)
{
    const struct cost base = set_prices(admission, service, request);
    const struct prices prices = { base.memory, admission->roster.tariff };

    account_reserve(&admission->account, published_cost(admission, &prices));
    if (request->mode == REQUEST_WANT)
        admission->granted = prices;
}

/* Pays for the Service itself. If that is refused, the Service is left unchecked and waits for
 * room. Published endpoints have priority only at the prices that were granted. If an edit has
 * raised the prices, the Service and those endpoints must fit in what the account holds or may grow
 * to. */
static enum refusal spend_base(struct admission *admission, struct cost base, bool is_published)
{
    const struct prices prices = { base.memory, admission->roster.tariff };
    const size_t now = published_cost(admission, &prices);
    const size_t before =
        admission->granted.base ? published_cost(admission, &admission->granted) : now;
    const bool is_new = !is_published || now > before + EDIT_TOLERANCE_BYTES;
    const struct cost needed = { is_new ? now : base.memory, base.record };
    const enum refusal refusal =
        account_spend(&admission->account, needed, is_new ? FOR_NEW : FOR_PUBLISHED);

    if (refusal != REFUSED_NOTHING) {
        admission_leave(admission);
        account_wait(&admission->account, needed);
        return refusal;
    }
    /* The room for the endpoints stays held, and they are paid for one by one. */
    account_refund(&admission->account, (struct cost){ needed.memory - base.memory, 0 });
    if (is_new || now <= before)
        admission->granted = prices;
    return REFUSED_NOTHING;
}

static void note_refusal(struct admission_round *round, struct cost cost)
{
    if (!round->has_refused || cost.memory < round->least_refused.memory)
        round->least_refused = cost;
    round->has_refused = true;
}

static bool grant_addresses(struct admission *admission, size_t count, enum spending spending)
{
    for (; admission->address_limit < count; admission->address_limit++)
        if (account_spend(&admission->account,
                          listed_next_cost(&admission->listed, admission->address_limit),
                          spending) != REFUSED_NOTHING)
            return false;
    return true;
}

/* While the budget has plenty of room, host names get all the addresses that they could need, so
 * that no DNS answer is cut short. */
static void grant_spare_addresses(struct admission *admission)
{
    const size_t ceiling = admission->account.used.memory + account_spare(&admission->account);

    while (admission->address_limit < admission->listed.most &&
           admission->account.used.memory < ceiling)
        if (!grant_addresses(admission, admission->address_limit + 1, FOR_NEW))
            break;
}

static bool is_ready(const struct admission *admission, const struct selection_candidate *candidate)
{
    const struct element element = selection_endpoints(admission->selection, candidate);

    return endpoint_is_ready(&element.endpoints[0]);
}

/* Marks the candidates whose address is published. It considers only the ready candidates, or only
 * the others. */
static void mark_published(const struct admission_round *round, struct address_set published,
                           bool ready)
{
    const struct scratch_mark mark = scratch_mark();

    for (struct selection_candidate *candidate = round->candidates; candidate;
         candidate = candidate->next, scratch_release(mark)) {
        const struct element element = selection_endpoints(round->admission->selection, candidate);
        const int32_t port = candidate->ports.count ? candidate->ports.items[0].number : 0;

        for (size_t i = 0; i < element.endpoint_count; i++)
            if (endpoint_is_ready(&element.endpoints[0]) == ready)
                candidate->is_published |=
                    address_set_take(published, element.endpoints[i].address, port);
    }
}

static bool has_rank(const struct admission_round *round,
                     const struct selection_candidate *candidate, enum candidate_rank rank)
{
    if (rank == RANK_PUBLISHED || candidate->is_published)
        return rank == RANK_PUBLISHED && candidate->is_published;
    return is_ready(round->admission, candidate) == (rank == RANK_READY);
}

static void offer(struct admission_round *round, struct selection_candidate *candidate,
                  enum spending spending)
{
    struct admission *admission = round->admission;
    const struct element element = selection_element(admission->selection, candidate);
    const struct enrolment result =
        roster_put(&admission->roster, candidate->key, &element, spending);

    candidate->is_chosen = result.refusal == REFUSED_NOTHING;
    if (candidate->is_chosen)
        return;
    admission->cut = result.refusal;
    round->refusals++;
    note_refusal(round, result.cost);
}

static void serve(struct admission_round *round, enum candidate_rank rank)
{
    const struct scratch_mark mark = scratch_mark();

    round->refusals = 0;
    for (struct selection_candidate *candidate = round->candidates;
         candidate && round->refusals < MAX_REFUSALS; candidate = candidate->next) {
        if (!roster_has(&round->admission->roster, candidate->key) &&
            has_rank(round, candidate, rank))
            offer(round, candidate, rank == RANK_PUBLISHED ? FOR_PUBLISHED : FOR_NEW);
        scratch_release(mark);
    }
}

/* Begins a round by admitting the published candidates. If two candidates have the same address,
 * the ready one counts as the published one. */
static struct admission_round begin_round(struct admission *admission,
                                          struct selection_candidate *candidates)
{
    const struct address_set published =
        candidates ? live_objects_addresses(admission->published, admission->service_key)
                   : (struct address_set){ 0 };
    struct admission_round round = { admission, candidates };

    admission->cut = REFUSED_NOTHING;
    if (published.count > 0) {
        mark_published(&round, published, true);
        mark_published(&round, published, false);
        serve(&round, RANK_PUBLISHED);
    }
    return round;
}

static void finish_round(struct admission_round *round)
{
    struct admission *admission = round->admission;
    const struct selection_candidate *candidate;

    serve(round, RANK_READY);
    serve(round, RANK_REST);
    admission->left_out = 0;
    DL_FOREACH(round->candidates, candidate)
        admission->left_out += !roster_has(&admission->roster, candidate->key);
    if (admission->lacks_addresses)
        note_refusal(round, listed_next_cost(&admission->listed, admission->address_limit));
    if (round->has_refused)
        account_wait(&admission->account, round->least_refused);
    else
        account_stop_waiting(&admission->account);
}

enum refusal admission_decide(struct admission *admission, const struct service *service,
                              const struct request *request, struct selection_candidate *candidates)
{
    struct published_size published;
    enum refusal refusal;
    struct admission_round round;
    struct cost base;
    size_t needed;

    refund_all(admission);
    base = set_prices(admission, service, request);
    published = measure(admission);
    refusal = spend_base(admission, base, published.objects > 0);
    if (refusal != REFUSED_NOTHING)
        return refusal;
    needed = listed_needs(&admission->listed, published.listed);
    grant_addresses(admission, published.listed < needed ? published.listed : needed,
                    FOR_PUBLISHED);
    round = begin_round(admission, candidates);
    account_end_reservation(&admission->account);
    admission->lacks_addresses = !grant_addresses(admission, needed, FOR_NEW);
    finish_round(&round);
    grant_spare_addresses(admission);
    return REFUSED_NOTHING;
}

void admission_top_up(struct admission *admission, struct selection_candidate *candidates)
{
    struct admission_round round = begin_round(admission, candidates);

    finish_round(&round);
}

/* The room stays set aside as it is, so that the Service finds it again when its checks resume. */
void admission_leave(struct admission *admission)
{
    refund_all(admission);
    account_stop_waiting(&admission->account);
    if (!live_objects_exist(admission->published, admission->service_key))
        account_trim(&admission->account, TRIM_ALL);
}

void admission_end(struct admission *admission)
{
    admission_leave(admission);
    account_trim(&admission->account, TRIM_ALL);
}

bool admission_update(struct admission *admission, uint64_t key, struct element *element)
{
    const bool was_told = roster_has(&admission->roster, key);
    struct enrolment result;

    if (element->endpoint_count == 0) {
        admission->left_out -= !was_told && admission->left_out > 0;
        return roster_remove(&admission->roster, key);
    }
    result = roster_put(&admission->roster, key, element, was_told ? FOR_PUBLISHED : FOR_NEW);
    if (result.refusal == REFUSED_NOTHING) {
        admission->left_out -= !was_told && admission->left_out > 0;
        return result.is_news;
    }
    if (admission->cut == REFUSED_NOTHING) {
        admission->cut = result.refusal;
        admission->left_out = 1;
    }
    if (admission->left_out == 1 || result.cost.memory < admission->account.awaited.memory)
        account_wait(&admission->account, result.cost);
    element->endpoint_count = 0;
    return was_told;
}

bool admission_follows_slices(const struct admission *admission)
{
    return admission->cut != REFUSED_NOTHING || admission->address_limit < admission->listed.most;
}

/* If another replica leads, it may have published more endpoints than this replica has admitted. */
enum admission_step admission_next_step(struct admission *admission)
{
    const bool has_room = account_can_go_on(&admission->account);
    struct published_size published;

    if (!admission_follows_slices(admission))
        return has_room ? ADMISSION_DECIDE : ADMISSION_STANDS;
    published = measure(admission);
    if (admission->lacks_addresses
            ? has_room || published.listed > admission->address_limit
            : listed_needs(&admission->listed, published.listed) > admission->address_limit)
        return ADMISSION_DECIDE;
    if (admission->cut != REFUSED_NOTHING &&
        (has_room || admission->left_out == 0 ||
         published.endpoints > admission->roster.endpoints + admission->address_limit))
        return ADMISSION_TOP_UP;
    return ADMISSION_STANDS;
}

int64_t admission_address_limit(const struct admission *admission)
{
    return admission->address_limit < admission->listed.possible ? (int64_t)admission->address_limit
                                                                 : -1;
}
