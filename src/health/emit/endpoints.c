#include "health/emit/endpoints.h"

#include "health/emit/slices.h"
#include "k8s/subsets.h"

static bool is_included(const struct backend *backend, const struct service_spec *spec)
{
    if (!(spec->endpoints_families & FAMILY_BIT(backend->addr.family)))
        return false;
    return backend->choice.ready ||
           (spec->endpoints == ENDPOINTS_COPY && backend_is_published(backend) &&
            listing_endpoint(backend->listings).terminating != TRI_TRUE);
}

/* The subset for this set of ports. Subsets keep the order in which their first backends come. */
static struct subset *subset_for(struct subsets *subsets, struct port_set *ports)
{
    for (size_t i = subsets->count; i-- > 0;)
        if (subsets->items[i].ports == ports->items)
            return &subsets->items[i];
    subsets->items[subsets->count] =
        (struct subset){ addresses_with_room(ports->users), addresses_with_room(ports->users),
                         ports->items, ports->count };
    return &subsets->items[subsets->count++];
}

static struct subsets subsets_of(const struct endpoints_input *input, size_t *ready)
{
    struct backends *backends = input->backends;
    struct subsets subsets = {
        scratch_array(HASH_COUNT(backends->port_sets), sizeof *subsets.items), 0
    };

    backends_sort(backends);
    for (const struct backend *backend = backends->table; backend; backend = backend->hh.next) {
        struct endpoint *endpoint;
        struct addresses *list;
        struct subset *subset;

        *ready += backend->choice.ready;
        if (!is_included(backend, input->spec))
            continue;
        subset = subset_for(&subsets, backend->listings->ports);
        list = backend->choice.ready ? &subset->ready : &subset->not_ready;
        endpoint = scratch_alloc(sizeof *endpoint);
        *endpoint = backend_endpoint(backend, HINTS_NONE);
        list->items[list->count++] = endpoint;
    }
    subsets_truncate(subsets);
    return subsets;
}

static void put_ownership(struct buf *out, const struct outlet *outlet, const char *labels_text)
{
    cJSON *labels = json_tree(span_of(labels_text));

    if (!cJSON_IsObject(labels))
        labels = cJSON_CreateObject();
    json_set(labels, LABEL_SKIP_MIRROR, cJSON_CreateString("true"));
    json_set(labels, LABEL_ENDPOINTS_MANAGER, cJSON_CreateString(outlet->manager));
    json_set(labels, LABEL_JOB, cJSON_CreateString("targets"));
    json_put_tree(out, "labels", labels);
    if (!*outlet->uid)
        return;
    buf_add(out, ",\"ownerReferences\":[{\"apiVersion\":\"v1\",\"kind\":\"Service\"");
    json_put_string(out, "name", outlet->name);
    json_put_string(out, "uid", outlet->uid);
    buf_add(out, ",\"controller\":true}]");
}

/* Under ENDPOINTS_ALONE, labels and owners are left out, and so stay as they are. */
static void put_object(struct buf *out, const struct outlet *outlet,
                       const struct endpoints_input *input, struct subsets subsets)
{
    const bool is_enabled = !input->live || input->live->is_enabled;

    buf_add(out, "{\"apiVersion\":\"v1\",\"kind\":\"Endpoints\",\"metadata\":{");
    json_put_string(out, "name", outlet->name);
    json_put_string(out, "namespace", outlet->namespace);
    if (input->spec->endpoints == ENDPOINTS_COPY) {
        put_ownership(out, outlet, input->spec->labels);
    } else if (is_enabled || input->answers) {
        json_open(out, "annotations", '{');
        json_put_string(out, ANNOTATION_RESOLVED, input->answers);
        json_put_string(out, OUR_PREFIX "enable", is_enabled ? "true" : NULL);
        json_close(out, '}');
    }
    json_close(out, '}');
    json_put_raw(out, "subsets", span_of(subsets_text(subsets)));
    json_close(out, '}');
}

static void apply(struct printed_want *want, const struct outlet *outlet,
                  const struct endpoints_input *input, struct subsets subsets)
{
    struct buf object = { 0 };
    uint64_t hash;

    put_object(&object, outlet, input, subsets);
    hash = hash_bytes(input->spec->terminating, object.p, object.len);
    if (want->state != WANT_APPLIED || hash != want->hash) {
        struct buf *out = outlet_begin_apply(outlet, input->live ? input->live->highest_number : 0);

        if (input->spec->terminating)
            json_put_bool(out, "updateOnly", true);
        /* A choice of primary is final only once the slices are written, so the Endpoints must be
         * written after them. */
        if (input->slices && input->spec->targets.check.role == ROLE_PRIMARY)
            slice_set_put_after(input->slices, out);
        json_put_raw(out, "object", buf_span(&object));
        emit_end(outlet->emitter);
    }
    *want = (struct printed_want){ WANT_APPLIED, hash };
    buf_free(&object);
}

/* Only Endpoints that are seen to carry our labels are removed. If their creation is still under
 * way, this is called again when they are seen. */
void endpoints_withdraw(struct printed_endpoints *printed, const struct outlet *outlet,
                        const struct published_object *live)
{
    const bool removes = live && live->is_ours;
    const struct identity id =
        object_named(KIND_ENDPOINTS, outlet->namespace, outlet->name, removes ? live->uid : NULL);
    const struct printed_want now = { removes ? WANT_REMOVED : WANT_NONE,
                                      removes ? hash_text(0, live->uid) : 0 };

    if (now.state == printed->want.state && now.hash == printed->want.hash)
        return;
    (removes ? emit_remove : emit_release)(outlet->emitter, &id);
    printed->want = now;
}

static bool may_write_alone(struct printed_endpoints *printed, const struct outlet *outlet,
                            const struct endpoints_input *input, size_t ready)
{
    const bool taken = input->live && input->live->has_job;

    if (taken && !printed->is_taken)
        outlet_problem(outlet, PROBLEM_CONFLICT,
                       "its Endpoints belong to another endpipe pipeline, and are left alone; stop "
                       "that one, and delete its objects");
    printed->is_taken = taken;
    return !taken && (ready > 0 || input->spec->targets.check.all_down == ALL_DOWN_EMPTY ||
                      input->spec->targets.check.role != ROLE_NONE);
}

/* Taking over someone's Endpoints ends their mirroring, so our slices must be serving by then. */
static bool may_write_copy(const struct printed_endpoints *printed,
                           const struct endpoints_input *input, size_t ready)
{
    return !input->live || input->live->is_ours || printed->want.state == WANT_APPLIED ||
           (ready > 0 && input->slices_serve);
}

void endpoints_emit(struct printed_endpoints *printed, const struct outlet *outlet,
                    const struct endpoints_input *input)
{
    struct subsets subsets;
    size_t ready = 0;

    if (input->spec->endpoints == ENDPOINTS_UNWANTED) {
        endpoints_withdraw(printed, outlet, input->live);
        return;
    }
    subsets = subsets_of(input, &ready);
    if (input->spec->endpoints == ENDPOINTS_ALONE ? may_write_alone(printed, outlet, input, ready)
                                                  : may_write_copy(printed, input, ready))
        apply(&printed->want, outlet, input, subsets);
    else
        endpoints_withdraw(printed, outlet, NULL);
}
