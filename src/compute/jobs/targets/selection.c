#include "compute/jobs/targets/selection.h"

#include "cluster/membership.h"

/* With more changes than this, as in a relist, one whole CHECK record costs less than a record for
 * each change. */
enum { MAX_CHANGES = 256 };

/* One service: item. */
struct borrowing {
    struct borrowing *prev, *next;
    struct loan loan;
    struct selection *selection;
    size_t item;
};

struct changed_candidate {
    UT_hash_handle hh;
    uint64_t key;
    enum element_source source;
    const struct borrowing *borrowing;
    struct port first_port; /* its texts are the Service's, or NULL if there are no ports */
    char name[];
};

static struct port first_of(struct ports ports)
{
    return ports.count > 0 ? ports.items[0] : (struct port){ 0 };
}

static struct selection_candidate named_candidate(enum element_source source, const char *name)
{
    return (struct selection_candidate){ .source = source,
                                         .key = hash_text(source, name),
                                         .name = name };
}

static struct selection_candidate borrowed_candidate(const struct borrowing *borrowing,
                                                     const char *address, struct ports ports)
{
    const uint64_t place = hash_number(hash_number(SOURCE_BORROWED, borrowing->item),
                                       (uint64_t)first_of(ports).number);

    return (struct selection_candidate){ .source = SOURCE_BORROWED,
                                         .key = hash_text(place, address),
                                         .name = address,
                                         .borrowing = borrowing,
                                         .ports = ports };
}

static struct selection_candidate *to_scratch(struct selection_candidate candidate)
{
    return memcpy(scratch_alloc(sizeof candidate), &candidate, sizeof candidate);
}

static bool has_family_of(const struct selection *selection, const struct lent_slice *slice)
{
    return selection->service->families & FAMILY_BIT(slice->family);
}

/* Whether the Service can use the slice's endpoints, and with which ports. */
static bool can_use(const struct selection *selection, const struct lent_slice *slice,
                    struct ports *ports)
{
    if (!has_family_of(selection, slice))
        return false;
    *ports = ports_paired(selection->service, slice->ports);
    return ports_are_usable(selection->service, *ports);
}

static bool lacks_a_port(const struct selection *selection, const struct lent_slice *slice)
{
    return slice->count > 0 && has_family_of(selection, slice) &&
           ports_paired(selection->service, slice->ports).count < selection->service->port_count;
}

/* Several slices may offer one address and port. The choice must not depend on their order. */
static void keep_better(struct selection_candidate *candidate, const struct lent_endpoint *lent,
                        struct ports ports)
{
    const struct lent_endpoint *best = candidate->lent;

    if (!best || (lent->ready != best->ready ? lent->ready : lent->hash < best->hash)) {
        candidate->lent = lent;
        candidate->ports = ports;
    }
}

static size_t count_node_endpoints(const struct selection *selection, const struct node_facts *node)
{
    struct endpoint endpoints[FAMILY_COUNT];

    return node_endpoints(node, selection->service, selection->node_address, endpoints);
}

/* Following changes. */

static void outdate(struct selection *selection)
{
    selection->is_outdated = true;
    selection->changed(selection);
}

static void note_change(struct selection *selection, struct selection_candidate candidate)
{
    struct changed_candidate *change;

    HASH_FIND(hh, selection->changes, &candidate.key, sizeof candidate.key, change);
    if (change || selection->is_outdated)
        return;
    change = xmalloc(sizeof *change + strlen(candidate.name) + 1);
    *change = (struct changed_candidate){ .key = candidate.key,
                                          .source = candidate.source,
                                          .borrowing = candidate.borrowing,
                                          .first_port = first_of(candidate.ports) };
    stpcpy(change->name, candidate.name);
    HASH_ADD(hh, selection->changes, key, sizeof change->key, change);
    selection->is_outdated = HASH_COUNT(selection->changes) > MAX_CHANGES;
    selection->changed(selection);
}

static void pod_changed(struct subscription *subscription, const struct pod *before,
                        const struct pod *after)
{
    /* The pod is the same if only its Node has changed, and its element does not show the Node. */
    if (before != after)
        note_change(OWNER_OF(subscription, struct selection, pods),
                    named_candidate(SOURCE_PODS, after ? after->name : before->name));
}

/* The whole CHECK record is needed if the Service's problems may change: they name a Node that
 * lacks an address, and say if no Node matches. */
static void node_changed(struct node_subscription *subscription, const struct node_facts *before,
                         const struct node_facts *after)
{
    struct selection *selection = OWNER_OF(subscription, struct selection, nodes);
    const bool had_none = selection->node_count == 0;
    bool lacked, lacks;

    if (selection->is_outdated)
        return;
    lacked = before && count_node_endpoints(selection, before) == 0;
    lacks = after && count_node_endpoints(selection, after) == 0;
    selection->node_count = selection->node_count + (after != NULL) - (before != NULL);
    if (lacked != lacks || had_none != (selection->node_count == 0))
        outdate(selection);
    else if (before || after)
        note_change(selection, named_candidate(SOURCE_NODES, after ? after->name : before->name));
}

static void lender_changed(struct loan *loan, const struct slice_difference *difference)
{
    const struct borrowing *borrowing = OWNER_OF(loan, struct borrowing, loan);
    struct selection *selection = borrowing->selection;
    struct ports ports;

    if (selection->is_outdated)
        return;
    if (difference->is_reshaped && lacks_a_port(selection, difference->slice))
        outdate(selection);
    else if (can_use(selection, difference->slice, &ports))
        for (size_t i = 0; i < difference->count; i++)
            note_change(selection, borrowed_candidate(borrowing, difference->addresses[i], ports));
}

static void find_lent(const struct selection *selection, struct selection_candidate *candidate)
{
    const int32_t number = first_of(candidate->ports).number;
    const struct lent_endpoint *lent;
    struct ports ports;

    for (size_t at = 0;
         (lent = lender_find(candidate->borrowing->loan.lender, candidate->name, &at));)
        if (can_use(selection, lent->slice, &ports) && first_of(ports).number == number)
            keep_better(candidate, lent, ports);
}

static const struct pod *find_pod(const struct selection *selection, const char *name)
{
    const struct pod *pod = pods_find(selection->from->pods, selection->service->namespace, name);

    return pod && !pod_first_miss(pod, &selection->pods.query.selector) ? pod : NULL;
}

struct selection_candidate *selection_next_change(struct selection *selection)
{
    struct changed_candidate *change = selection->changes;
    struct selection_candidate *candidate;
    struct port *port;

    if (!change)
        return NULL;
    port = memcpy(scratch_alloc(sizeof *port), &change->first_port, sizeof *port);
    candidate = to_scratch((struct selection_candidate){ .source = change->source,
                                                         .key = change->key,
                                                         .name = scratch_printf("%s", change->name),
                                                         .borrowing = change->borrowing,
                                                         .ports = { port, port->name ? 1 : 0 } });
    HASH_DEL(selection->changes, change);
    free(change);
    if (candidate->source == SOURCE_PODS)
        candidate->pod = find_pod(selection, candidate->name);
    else if (candidate->source == SOURCE_NODES)
        candidate->node = node_index_find(&selection->from->nodes, candidate->name,
                                          &selection->nodes.query.selector);
    else
        find_lent(selection, candidate);
    return candidate;
}

/* Starting and stopping. */

static void start_nodes(struct selection *selection, struct request *request)
{
    const struct node_list nodes =
        node_index_matching(&selection->from->nodes, &request->node_selector);
    const struct scratch_mark mark = scratch_mark();
    struct node_census census = { 0 };

    selection->node_address = request->node_address;
    selection->node_count = nodes.count;
    for (size_t i = 0; i < nodes.count; i++, scratch_release(mark))
        node_census_add(&census, nodes.items[i], count_node_endpoints(selection, nodes.items[i]));
    node_census_note(&census, request);
    selection->nodes.changed = node_changed;
    node_index_subscribe(&selection->from->nodes, &selection->nodes, &request->node_selector);
}

static void start_borrowing(struct selection *selection, const struct others *others, size_t item)
{
    const struct target *target = request_target(others->request, item);
    const char *key = others_usable_lender(others, target);
    const struct scratch_mark mark = scratch_mark();
    const struct lent_slice *slice;
    struct borrowing *borrowing;

    if (!key)
        return;
    borrowing = xmalloc(sizeof *borrowing);
    *borrowing =
        (struct borrowing){ .loan.changed = lender_changed, .selection = selection, .item = item };
    DL_APPEND(selection->borrowings, borrowing);
    loan_begin(&selection->from->lenders, &borrowing->loan, others->directory, key);
    for (slice = borrowing->loan.lender->slices; slice && !lacks_a_port(selection, slice);
         slice = slice->next)
        scratch_release(mark);
    if (slice)
        others_note_missing_port(others, target);
}

static void end_borrowings(struct selectable *from, struct borrowing *borrowings)
{
    struct borrowing *borrowing, *next;

    DL_FOREACH_SAFE(borrowings, borrowing, next) {
        loan_end(&from->lenders, &borrowing->loan);
        free(borrowing);
    }
}

void selection_stop(struct selection *selection)
{
    struct changed_candidate *change = selection->changes, *next;

    HASH_CLEAR(hh, selection->changes);
    for (; change; change = next) {
        next = change->hh.next;
        free(change);
    }
    pods_unsubscribe(selection->from->pods, &selection->pods);
    node_index_unsubscribe(&selection->from->nodes, &selection->nodes);
    end_borrowings(selection->from, selection->borrowings);
    *selection = (struct selection){ .from = selection->from, .changed = selection->changed };
}

/* The old loans end last, so that a lender's slices need not be read again. */
void selection_start(struct selection *selection, const struct others *others)
{
    struct request *request = others->request;
    struct borrowing *old = selection->borrowings;
    const struct target *target;

    selection->borrowings = NULL;
    selection_stop(selection);
    selection->service = others->service;
    for (size_t i = 0; (target = request_target(request, i)); i++) {
        selection->asks_for[SOURCE_BORROWED] |= target->service != NULL;
        if (target->service)
            start_borrowing(selection, others, i);
    }
    end_borrowings(selection->from, old);
    selection->asks_for[SOURCE_NODES] = request->has_nodes;
    if (request->has_nodes)
        start_nodes(selection, request);
    selection->asks_for[SOURCE_PODS] = request->has_pods;
    selection->pods.changed = pod_changed;
    if (request->has_pods)
        pods_subscribe(selection->from->pods, &selection->pods, others->service->namespace,
                       &request->selector);
}

/* Listing. */

static void add_if_listed(const struct selection *selection, struct selection_candidate **list,
                          struct selection_candidate candidate)
{
    const struct scratch_mark mark = scratch_mark();
    const bool is_listed = selection_endpoints(selection, &candidate).endpoint_count > 0;

    scratch_release(mark);
    if (is_listed) {
        struct selection_candidate *copy = to_scratch(candidate);

        DL_APPEND(*list, copy);
    }
}

static void list_pods(const struct selection *selection, struct selection_candidate **list)
{
    const struct pod_list pods = pods_matching(selection->from->pods, selection->service->namespace,
                                               &selection->pods.query.selector);

    for (size_t i = 0; i < pods.count; i++) {
        struct selection_candidate candidate = named_candidate(SOURCE_PODS, pods.items[i]->name);

        candidate.pod = pods.items[i];
        add_if_listed(selection, list, candidate);
    }
}

static void list_nodes(const struct selection *selection, struct selection_candidate **list)
{
    const struct node_list nodes =
        node_index_matching(&selection->from->nodes, &selection->nodes.query.selector);

    for (size_t i = 0; i < nodes.count; i++) {
        struct selection_candidate candidate = named_candidate(SOURCE_NODES, nodes.items[i]->name);

        candidate.node = nodes.items[i];
        add_if_listed(selection, list, candidate);
    }
}

/* Returns the listed candidate with the same key, after adding this one if there is none. */
static struct selection_candidate *once_in(struct selection_candidate **list,
                                           struct hashset *by_key,
                                           struct selection_candidate candidate)
{
    struct selection_candidate *found;

    for (size_t at = 0; (found = hashset_find(by_key, candidate.key, &at));)
        if (found->key == candidate.key)
            return found;
    found = to_scratch(candidate);
    hashset_add(by_key, found->key, found);
    DL_APPEND(*list, found);
    return found;
}

static void list_borrowed(const struct borrowing *borrowing, struct selection_candidate **list)
{
    const struct lent_slice *slice;
    struct hashset by_key = { 0 };
    struct ports ports;

    DL_FOREACH(borrowing->loan.lender->slices, slice) {
        if (!can_use(borrowing->selection, slice, &ports))
            continue;
        for (const struct lent_endpoint *lent = slice->endpoints;
             lent < slice->endpoints + slice->count; lent++)
            keep_better(once_in(list, &by_key, borrowed_candidate(borrowing, lent->address, ports)),
                        lent, ports);
    }
    hashset_clear(&by_key);
}

struct selection_candidate *selection_list(const struct selection *selection)
{
    const struct borrowing *borrowing;
    struct selection_candidate *list = NULL;

    if (selection->asks_for[SOURCE_PODS])
        list_pods(selection, &list);
    if (selection->asks_for[SOURCE_NODES])
        list_nodes(selection, &list);
    DL_FOREACH(selection->borrowings, borrowing)
        list_borrowed(borrowing, &list);
    return list;
}

/* Turning candidates into elements. */

/* Nodes are not consulted, so that the result is the same whether or not they are watched. */
static void add_pod_endpoints(struct element *element, const struct member *member)
{
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        struct endpoint *endpoint = &element->endpoints[element->endpoint_count];

        if (!membership_is_listed(member_status_ignoring_nodes(member, family)))
            continue;
        *endpoint = member_endpoint(member, family);
        endpoint->hint_zone = endpoint->hint_node = NULL;
        element->endpoint_count++;
    }
}

struct element selection_endpoints(const struct selection *selection,
                                   const struct selection_candidate *candidate)
{
    struct element element = { .source = candidate->source, .name = candidate->name };

    if (candidate->source == SOURCE_PODS && candidate->pod)
        add_pod_endpoints(&element, &(struct member){ selection->service, candidate->pod });
    if (candidate->source == SOURCE_NODES && candidate->node)
        element.endpoint_count = node_endpoints(candidate->node, selection->service,
                                                selection->node_address, element.endpoints);
    if (candidate->source == SOURCE_BORROWED && candidate->lent)
        element.endpoints[element.endpoint_count++] = endpoint_unpack(candidate->lent->packed);
    return element;
}

struct element selection_element(const struct selection *selection,
                                 const struct selection_candidate *candidate)
{
    struct element element = selection_endpoints(selection, candidate);

    if (candidate->source == SOURCE_PODS && candidate->pod)
        element.ports = member_ports(&(struct member){ selection->service, candidate->pod });
    if (candidate->source == SOURCE_BORROWED) {
        element.ports = candidate->ports;
        element.item = candidate->borrowing->item;
        element.from = candidate->borrowing->loan.lender->key;
        element.connections = candidate->lent ? candidate->lent->connections : NULL;
    }
    return element;
}
