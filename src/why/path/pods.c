/* Why the selected pods are not ready, or will not stay so. */
#include "why/path/command.h"
#include "why/path/pod_cause.h"
#include "why/path/probes.h"
#include "why/path/reliance.h"
#include "why/path/subject.h"

enum { SCHEDULING_GRACE_MS = 90000, START_GRACE_MS = 300000 };

/* A pod that is published as ready has a node that exists, even if the input lacks that Node. */
static bool is_published_as_ready(const struct subject *s, const struct item *item)
{
    const struct destination *destination;

    HASH_FIND_STR(s->destinations, item->name, destination);
    return destination && destination->is_ready;
}

/* What a kubelet last wrote about its pods means little once the node is down. */
static bool blame_node(struct subject *s, const struct item *item)
{
    const struct pod *pod = item->pod;
    const struct item *node = model_find(s->walk->model, API_NODE, "", pod->node);
    const cJSON *ready = node && !node->is_ready ? condition_of(item_json(node), "Ready") : NULL;
    const char *reason = json_filled(ready, "reason");

    if (!node && *pod->node && s->walk->model->cluster.nodes && !s->service->publish_not_ready &&
        s->selector == &s->service->selector && !is_published_as_ready(s, item)) {
        walk_blame(
            s->walk,
            (struct cause){
                CAUSE_NODE_UNKNOWN, item,
                scratch_printf("its node, %s, does not exist, so slices leave it out", pod->node),
                .root = pod->node });
        return true;
    }
    if (ready)
        walk_blame(s->walk,
                   (struct cause){
                       CAUSE_NODE_NOT_READY, item,
                       scratch_printf("its node, %s, is not ready%s%s%s", pod->node,
                                      pod->ready ? ", though the pod still counts as ready" : "",
                                      reason ? scratch_printf(" (%s)", reason) : "",
                                      message_after_colon(json_string(ready, "message"))),
                       pod->ready ? HARM_SUSPECT : HARM_USUAL,
                       .command = COMMAND_ON(s->walk, node, "describe", NULL), .root = pod->node });
    return ready != NULL;
}

static struct pod_trouble trouble_or_plain_state(const struct item *item, const cJSON *json)
{
    struct pod_trouble trouble = pod_trouble_of(json);

    if (trouble.type)
        return trouble;
    if (!item->pod->families && !pod_unreadable_address(json))
        trouble = (struct pod_trouble){ CAUSE_NO_IP, "the pod has no IP yet", .is_passing = true };
    else if (!condition_of(json, "Ready"))
        trouble =
            (struct pod_trouble){ CAUSE_NOT_READY, "its status has no condition of type Ready" };
    else
        trouble = (struct pod_trouble){ CAUSE_NOT_READY, "the pod is not ready" };
    trouble.sentence = trouble.summary;
    return trouble;
}

/* A scheduler looks at a new pod at once, but a start may have to wait for a large image. */
static bool is_young(const struct walk *walk, const struct item *item, const cJSON *json)
{
    const int64_t started_ms = time_of(json_get(json, "status"), "startTime");

    return walk_is_recent(walk, started_ms ? started_ms : item->pod->created_ms,
                          *item->pod->node ? START_GRACE_MS : SCHEDULING_GRACE_MS);
}

/* The replicas of one template are kept off the nodes by the same things, and trying every node for
 * each would be slow. */
struct placement_memo {
    uint64_t template;
    struct cause cause;
};

static struct cause cause_of(struct walk *walk, const struct item *item, const cJSON *json,
                             struct pod_trouble *trouble, struct placement_memo *memo)
{
    const char *hash = pod_label(item->pod, "pod-template-hash");

    if (trouble->type != CAUSE_UNSCHEDULABLE || !hash)
        return pod_cause(walk, item, json, trouble);
    if (memo->template != hash_text(1, hash))
        *memo = (struct placement_memo){ hash_text(1, hash), pod_cause(walk, item, json, trouble) };
    memo->cause.item = item;
    return memo->cause;
}

/* With publishNotReadyAddresses, the slices say nothing of the pods' health. */
enum pods_health { PODS_ALL_STOPPED, PODS_NONE_READY, PODS_SOME_READY };

static bool may_run_a_server(const struct item *item)
{
    const cJSON *statuses = json_array(json_get(item_json(item), "status"), "containerStatuses"),
                *status;

    cJSON_ArrayForEach(status, statuses)
        if (!json_at(status, "state.waiting") && !json_at(status, "state.terminated"))
            return true;
    return json_is_empty(statuses) && item->pod->families && item->pod->phase != POD_FINISHED;
}

/* A ready endpoint that is none of the selected pods counts as a ready pod. */
static enum pods_health health_of_pods(const struct subject *s)
{
    bool any_runs = false;

    for (const struct destination *d = s->destinations; d; d = d->hh.next)
        if (!d->pod && d->is_ready)
            return PODS_SOME_READY;
    for (size_t i = 0; i < s->pods.count; i++) {
        if (s->pods.items[i]->pod->ready)
            return PODS_SOME_READY;
        any_runs = any_runs || may_run_a_server(s->pods.items[i]);
    }
    return any_runs ? PODS_NONE_READY : PODS_ALL_STOPPED;
}

static void blame_unready(struct subject *s, const struct item *item, enum pods_health health,
                          struct placement_memo *memo)
{
    const cJSON *json = item_json(item);
    struct pod_trouble trouble = trouble_or_plain_state(item, json);
    struct cause cause = cause_of(s->walk, item, json, &trouble, memo);
    const bool is_published = s->service->publish_not_ready && item->pod->families;
    /* The members of a cluster find each other before any of them is ready. */
    const bool may_be_joining = is_published && (trouble.is_passing || cause.type == CAUSE_PROBE ||
                                                 cause.type == CAUSE_NOT_READY);
    const bool looks_new =
        (trouble.is_passing && trouble.type == CAUSE_PROBE) ||
        ((trouble.is_passing || may_be_joining) && is_young(s->walk, item, json));
    const bool is_new = looks_new && model_knows_time(s->walk->model);

    if (is_new && (s->ready || is_published))
        return; /* a rollout */
    if (may_be_joining && health == PODS_SOME_READY)
        return;
    if (looks_new)
        cause.message = scratch_printf("%s; %s", cause.message,
                                       is_new ? "the pod is new" : "the pod's age is unknown");
    if (looks_new && !is_new)
        walk_mark_unchecked(
            s->walk,
            "whether pods are still starting, since no Node heartbeat or Event gives the time");
    if (is_published && health == PODS_ALL_STOPPED && !looks_new) {
        cause.harm = HARM_FAULT;
        s->walk->step->outcome = OUTCOME_FAILS;
        s->walk->step->verdict = "it publishes pods that are not ready, and none runs a container";
    } else if (is_published) {
        cause.harm = HARM_SUSPECT;
    } else if (looks_new && !s->ready) {
        cause.harm = HARM_LEAVES_EMPTY;
    }
    walk_blame(s->walk, cause);
}

static void blame_addresses(struct subject *s, const struct item *item)
{
    const struct pod *pod = item->pod;
    const struct member member = member_of(&s->walk->model->cluster, s->service, pod);
    const bool has_another = pod->families & s->service->families;

    if (!pod->families && pod_unreadable_address(item_json(item)))
        walk_mark_unchecked(s->walk,
                            "the addresses of pods, which the input has masked or damaged");
    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        const enum membership membership = member_status_ignoring_nodes(&member, family);
        const bool is_served =
            s->service->first_family != FAMILY_COUNT && s->service->families & FAMILY_BIT(family);

        if (membership == MEMBER_BAD_ADDRESS)
            walk_blame(s->walk,
                       (struct cause){ CAUSE_BAD_ADDRESS, item,
                                       explain_membership(&member, membership, family).detail });
        /* A headless Service has no address of its own that would be left with no endpoints. */
        else if (membership == MEMBER_WRONG_FAMILY && is_served &&
                 !(s->service->headless && has_another))
            walk_blame(s->walk,
                       (struct cause){ CAUSE_WRONG_FAMILY, item,
                                       scratch_printf("it has no %s address, so the Service's %s "
                                                      "clients cannot reach it",
                                                      family_name(family), family_name(family)),
                                       has_another ? HARM_SUSPECT : HARM_USUAL });
    }
}

static bool is_a_pod_wanted(const struct subject *s)
{
    for (size_t i = 0; i < s->workloads.count; i++)
        if (s->workloads.items[i]->kind != API_JOB &&
            json_int(json_get(item_json(s->workloads.items[i]), "spec"), "replicas", 1) > 0)
            return true;
    return false;
}

/* Blames a pod that is terminating or has finished. That is routine, so it is done only when no
 * other pod is left. */
static void blame_leaving(struct subject *s, const struct item *item)
{
    const cJSON *json = item_json(item);
    struct pod_trouble trouble = pod_trouble_of(json);
    const bool is_of_a_job = pod_label(item->pod, "job-name") || item_is_hook(item);
    struct cause cause = { CAUSE_FINISHED, item,
                           "it has finished, and nothing has taken its place" };

    if (item->pod->phase != POD_FINISHED) {
        cause = (struct cause){ CAUSE_TERMINATING, item,
                                "it is terminating, and nothing has taken its place",
                                is_a_pod_wanted(s) ? HARM_LOSES_ENDPOINT : HARM_USUAL,
                                .command = COMMAND_ON(s->walk, item, "describe", NULL) };
    } else if (trouble.type) {
        cause = pod_cause(s->walk, item, json, &trouble);
        cause.harm = is_of_a_job ? HARM_LEAVES_EMPTY : HARM_USUAL;
    } else if (is_of_a_job || !service_user(s->walk, s->walk->step, NULL)) {
        cause = (struct cause){ CAUSE_FINISHED, item, "it has finished its work", HARM_NOTE };
    }
    walk_blame(s->walk, cause);
}

static void judge_templates(struct subject *s)
{
    for (size_t i = 0; i < s->workloads.count; i++) {
        const struct item *workload = s->workloads.items[i];
        const cJSON *containers = json_at(template_of(item_json(workload)), "spec.containers"),
                    *container;

        cJSON_ArrayForEach(container, containers) {
            struct cause cause = probe_unknown_port(workload, container);

            if (s->basis != BASIS_TEMPLATES)
                cause.harm =
                    HARM_SUSPECT; /* a rollout stalls, and may leave the old pods serving */
            else
                cause.harm = s->workloads.count == 1 && !s->service->publish_not_ready
                                 ? HARM_FAULT
                                 : HARM_DEGRADED;
            if (cause.type)
                walk_blame(s->walk, cause);
        }
    }
}

bool hop_pods(struct walk *walk, struct path_step *step)
{
    struct subject *s = step->subject;
    struct placement_memo memo = { 0 };
    const enum pods_health health =
        s->service->publish_not_ready ? health_of_pods(s) : PODS_SOME_READY;
    bool any_stays = walk_has_cause(walk, cause_word(CAUSE_SCALED_TO_ZERO));

    if (s->basis == BASIS_TEMPLATES || walk->survey->question->diff)
        judge_templates(s);
    for (size_t i = 0; i < s->pods.count; i++) {
        const struct item *item = s->pods.items[i];
        struct cause restarts;

        if (pod_is_leaving(item->pod))
            continue;
        any_stays = true;
        if (blame_node(s, item) || (s->ready && item_is_hook(item)))
            continue;
        if (!item->pod->ready)
            blame_unready(s, item, health, &memo);
        else if ((restarts = pod_restart_cause(walk, item)).type)
            walk_blame(walk, restarts);
        blame_addresses(s, item);
    }
    for (size_t i = 0; i < s->pods.count && !any_stays && !s->ready; i++)
        if (s->pods.items[i]->pod->phase == POD_FINISHED || !blame_node(s, s->pods.items[i]))
            blame_leaving(s, s->pods.items[i]);
    return s->pods.count > 0;
}
