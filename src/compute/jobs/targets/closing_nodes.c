#include "compute/jobs/targets/closing_nodes.h"

#include "base/clock.h"
#include "k8s/labels.h"
#include "targets/on_down.h"

enum { LONGEST_DURATION_S = 86400 };
enum { UNREADY_GRACE_MS = 300000 }; /* for a node that joins, and for a rollout */

static void read_lease(struct node_lease *lease, const cJSON *object)
{
    const cJSON *spec = json_object(object, "spec");
    const int64_t duration_s = json_int(spec, "leaseDurationSeconds", 0);
    const bool was_known = lease->duration_ms > 0;

    *lease = (struct node_lease){ 0 };
    if (duration_s <= 0 || duration_s > LONGEST_DURATION_S ||
        !time_parse(json_text(spec, "renewTime"), &lease->renewed_ms))
        return;
    lease->duration_ms = duration_s * 1000;
    lease->was_just_renewed = was_known;
}

/* The DaemonSet that has lacked a ready pod for too long, or NULL. */
static const char *unready_daemon_set(const cJSON *annotations, int64_t renewed_ms)
{
    int64_t since_ms;

    return time_parse(json_text(annotations, ANNOTATION_UNREADY_SINCE), &since_ms) &&
                   renewed_ms - since_ms >= UNREADY_GRACE_MS
               ? json_filled(annotations, ANNOTATION_DAEMON_SET)
               : NULL;
}

void closing_nodes_update(struct closing_nodes *nodes, const struct change *change)
{
    const cJSON *annotations = json_at(change->json, "metadata.annotations");

    if (!text_equal(change->id.namespace, nodes->leases->namespace))
        return;
    if (strcmp(change->id.name, LEASE_COVERED) == 0) {
        read_lease(&nodes->covered, change->json);
        text_replace(&nodes->unready_daemon_set,
                     unready_daemon_set(annotations, nodes->covered.renewed_ms));
    }
    if (strcmp(change->id.name, LEASE_UNCOVERED) == 0) {
        read_lease(&nodes->uncovered, change->json);
        text_replace(&nodes->why_uncovered, json_text(annotations, ANNOTATION_UNCOVERED));
    }
}

static bool is_held(const struct node_lease *lease, int64_t now_ms)
{
    return lease->was_just_renewed ||
           (lease->duration_ms > 0 && now_ms < lease->renewed_ms + lease->duration_ms);
}

/* A renewal that the watch has shown is dated by our clock, since the node's clock may be wrong.
 * While the watch is down, the nodes probably cannot renew either, so a Lease does not age. */
static void age(struct node_lease *lease, const struct closing_nodes *nodes, int64_t unix_ms)
{
    const bool is_blind = memory_leases_coverage(nodes->leases).state == VIEW_STALE;

    if (lease->was_just_renewed || lease->renewed_ms > unix_ms ||
        (is_blind && is_held(lease, nodes->now_ms)))
        lease->renewed_ms = unix_ms;
    lease->was_just_renewed = false;
}

void closing_nodes_set_time(struct closing_nodes *nodes, int64_t unix_ms)
{
    age(&nodes->covered, nodes, unix_ms);
    age(&nodes->uncovered, nodes, unix_ms);
    nodes->now_ms = unix_ms;
}

static const char *find_obstacle(const struct closing_nodes *nodes)
{
    const char *namespace = nodes->leases->namespace;

    if (!coverage_is_listed(memory_leases_coverage(nodes->leases)))
        return NULL;
    if (is_held(&nodes->uncovered, nodes->now_ms))
        return scratch_printf("on the node that holds the Lease %s/" LEASE_UNCOVERED
                              ", and perhaps on others, %.100s",
                              namespace, nodes->why_uncovered);
    if (!is_held(&nodes->covered, nodes->now_ms))
        return scratch_printf("endpipe-disconnect runs on no node, or does not renew the Lease "
                              "%s/" LEASE_COVERED,
                              namespace);
    if (nodes->unready_daemon_set)
        return scratch_printf("some node has no ready pod of the DaemonSet %.130s",
                              nodes->unready_daemon_set);
    return NULL;
}

bool closing_nodes_review(struct closing_nodes *nodes)
{
    return text_replace(&nodes->obstacle, find_obstacle(nodes));
}

void closing_nodes_note(const struct closing_nodes *nodes, struct request *request)
{
    if (nodes->obstacle)
        request_note(request,
                     (struct problem){ PROBLEM_CANNOT_CLOSE,
                                       scratch_printf("connections to a wrong endpoint are left "
                                                      "open: %s",
                                                      nodes->obstacle) });
}

void closing_nodes_free(struct closing_nodes *nodes)
{
    free(nodes->why_uncovered);
    free(nodes->unready_daemon_set);
    free(nodes->obstacle);
}
