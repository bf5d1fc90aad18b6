#include "targets/other_services.h"

#include "k8s/labels.h"
#include "k8s/subsets.h"

static const char *lender_key(const struct others *others, const struct target *target)
{
    return strchr(target->service, '/') ? target->service
                                        : table_key(others->service->namespace, target->service);
}

/* NAMESPACE/NAME for a host name of the form NAME.NAMESPACE.svc.DOMAIN, or else NULL. */
static const char *key_in_name(const char *name)
{
    const char *first = name ? strchr(name, '.') : NULL,
               *second = first ? strchr(first + 1, '.') : NULL;

    if (!second || !span_starts_with(span_of(second), ".svc."))
        return NULL;
    return scratch_printf("%.*s/%.*s", (int)(second - first - 1), first + 1, (int)(first - name),
                          name);
}

static const struct service *service_at(const struct others *others, const char *key)
{
    const size_t len = strcspn(key, "/");

    return cluster_service(others->cluster, scratch_copy(key, len), key + len + 1);
}

static void warn(const struct others *others, enum problem_type type, const char *message)
{
    request_note(others->request, (struct problem){ type, message });
}

const char *others_shared_lender(const struct others *others, const struct target *target)
{
    const char *key = lender_key(others, target);
    const struct service *lender = service_at(others, key);

    return lender && service_is_shared_with(lender, others->service->namespace) ? key : NULL;
}

/* A reference counts as borrowing only if the lender shares its endpoints and the request is
 * usable. Any other reference cannot be part of a cycle, but its changes are still followed. */
void others_refer(const struct others *others)
{
    const struct request *request = others->request;
    struct mention *mentions =
        scratch_array(request->targets.count + request->backups.count, sizeof *mentions);
    const struct target *target;
    size_t count = 0;

    for (size_t i = 0; (target = request_target(request, i)); i++) {
        const char *key = target->service ? lender_key(others, target) : key_in_name(target->name);

        if (key)
            mentions[count++] =
                (struct mention){ key, request->mode == REQUEST_WANT && target->service &&
                                           others_shared_lender(others, target) };
    }
    directory_refer(others->directory, others->service->key, mentions, count);
}

/* The message is the same whether or not a Service of another namespace exists, so that a tenant
 * cannot learn which do. */
const char *others_usable_lender(const struct others *others, const struct target *target)
{
    const char *key = lender_key(others, target), *namespace = others->service->namespace;

    if (!coverage_is_listed(
            view_of(others->view, KIND_SERVICE, scratch_copy(key, strcspn(key, "/")))))
        warn(others, PROBLEM_CANNOT_WATCH,
             scratch_printf("%s gives no endpoints: endpipe does not watch that namespace",
                            target_format(target)));
    else if (!service_at(others, key) && span_starts_with(span_of(key), table_key(namespace, "")))
        warn(others, PROBLEM_NO_SUCH_SERVICE,
             scratch_printf("%s gives no endpoints: there is no such Service",
                            target_format(target)));
    else if (!others_shared_lender(others, target))
        warn(others, PROBLEM_NOT_SHARED,
             scratch_printf("%s gives no endpoints: that Service must exist, and have %s in its "
                            "annotation " OUR_PREFIX "share-with",
                            target_format(target), namespace));
    else if (directory_leads_to(others->directory, key, others->service->key))
        warn(others, PROBLEM_CIRCLE,
             scratch_printf("%s gives no endpoints: it leads back to this Service",
                            target_format(target)));
    else
        return key;
    return NULL;
}

static int by_name_and_protocol(const void *left, const void *right)
{
    const struct port *a = left, *b = right;
    const int order = strcmp(a->name, b->name);

    return order ? order : strcmp(a->protocol, b->protocol);
}

/* If each side has only one port, they pair up even if one has no name, since a Service with one
 * port seldom names it. */
struct ports ports_paired(const struct service *service, struct ports theirs)
{
    struct port *items = scratch_array(theirs.count, sizeof *items);
    struct port *sorted = scratch_array(theirs.count, sizeof *sorted);
    const bool lone = service->port_count == 1 && theirs.count == 1 &&
                      (!*service->ports[0].name || !*theirs.items[0].name);
    size_t count = 0;

    for (size_t i = 0; i < theirs.count; i++)
        sorted[i] = theirs.items[i];
    qsort(sorted, theirs.count, sizeof *sorted, by_name_and_protocol);
    for (size_t i = 0; i < service->port_count && count < theirs.count; i++) {
        const struct service_port *ours = &service->ports[i];
        const struct port wanted = { lone ? sorted[0].name : ours->name, ours->protocol };
        const struct port *found =
            bsearch(&wanted, sorted, theirs.count, sizeof *sorted, by_name_and_protocol);

        if (found)
            items[count++] =
                (struct port){ ours->name, ours->protocol, ours->app_protocol, found->number };
    }
    return (struct ports){ items, count };
}

void others_note_missing_port(const struct others *others, const struct target *target)
{
    warn(others, PROBLEM_NO_SUCH_PORT,
         scratch_printf(
             "%s lacks some of this Service's ports, which are paired by name and protocol",
             target_format(target)));
}

static void put_offer(struct buf *out, const struct offer *offer, struct ports ports)
{
    struct endpoint endpoint = offer->endpoint;

    endpoint.hint_zone = endpoint.hint_node = NULL;
    json_put_string(out, "name", endpoint.target.name ? endpoint.target.name : endpoint.address);
    endpoints_put(out, &endpoint, 1);
    json_add_key(out, "ports");
    ports_add(out, ports);
}

/* Returns whether the slice has endpoints, but lacks one of our ports. */
static bool put_slice(struct buf *out, const struct others *others, size_t item,
                      const struct seen_slice *slice)
{
    const struct service *service = others->service;
    const cJSON *json = json_tree(span_of(slice->text));
    const struct offers offers = offers_read(json);
    const enum family family = family_named(json_string(json, "addressType"));
    struct ports ports;

    if (offers.count == 0 || !(service->families & FAMILY_BIT(family)))
        return false;
    ports = ports_paired(service, offers.items[0].ports);
    for (size_t i = 0; i < offers.count && ports_are_usable(service, ports); i++) {
        json_open(out, NULL, '{');
        json_put_int(out, "item", (int64_t)item);
        json_put_string(out, "from", slice->service->key);
        put_offer(out, &offers.items[i], ports);
        json_close(out, '}');
    }
    return ports.count < service->port_count;
}

static void put_lender(struct buf *out, const struct others *others, size_t item)
{
    const struct target *target = request_target(others->request, item);
    const struct seen_slice *slice;
    bool lacks_port = false;

    DL_FOREACH(directory_slices(others->directory, lender_key(others, target)), slice) {
        const struct scratch_mark mark = scratch_mark();

        lacks_port |= put_slice(out, others, item, slice);
        scratch_release(mark);
    }
    if (lacks_port)
        others_note_missing_port(others, target);
}

const char *others_borrow(const struct others *others)
{
    const struct target *target;
    struct buf out = { 0 };

    for (size_t i = 0; (target = request_target(others->request, i)); i++) {
        if (target->service && out.len == 0)
            json_open(&out, NULL, '[');
        if (target->service && others_usable_lender(others, target))
            put_lender(&out, others, i);
    }
    if (out.len == 0)
        return NULL;
    json_close(&out, ']');
    return buf_to_scratch(&out);
}

/* The key of the Service whose cluster IP this target is or resolves to, or NULL. */
static const char *cluster_ip_owner(const struct others *others, const struct target *target)
{
    const char *key = key_in_name(target->name);
    const struct service *named = key ? service_at(others, key) : NULL;

    if (target->name || target->service)
        return named && !named->headless && !named->external_name ? key : NULL;
    return directory_owner_of(others->directory, &target->addr);
}

static void note_cluster_ip(const struct others *others)
{
    const struct target *target;

    for (size_t i = 0; !others->service->headless && (target = request_target(others->request, i));
         i++) {
        const char *key = cluster_ip_owner(others, target);

        if (!key)
            continue;
        warn(others, PROBLEM_CLUSTER_IP_TARGET,
             scratch_printf(
                 "%s is a Service's cluster IP, which kube-proxy cannot route to; list service:%s "
                 "instead",
                 target_format(target),
                 target->name ||
                         span_starts_with(span_of(key), table_key(others->service->namespace, ""))
                     ? key
                     : "NAMESPACE/NAME"));
        return;
    }
}

static void note_leftover(const struct others *others)
{
    const struct service *service = others->service;
    const struct seen_slice *slice;

    DL_SEARCH_SCALAR(directory_slices(others->directory, service->key), slice, is_from_kubernetes,
                     true);
    if (slice && service->selector.count == 0) {
        const char *name = strchr(slice->key, '/') + 1;

        warn(others, PROBLEM_LEFTOVER_SLICE,
             scratch_printf(
                 "Kubernetes left the slice %s behind when spec.selector was removed, and its "
                 "endpoints get traffic unchecked; run: kubectl delete endpointslice -n %s %s",
                 name, service->namespace, name));
    }
}

void others_note_hazards(const struct others *others)
{
    note_cluster_ip(others);
    note_leftover(others);
}
