/* Why the selected pods are not ready. */
#include "history/diagnosis/pod_trouble.h"
#include "history/diagnosis/subject.h"

enum { START_GRACE_MS = 300000 };

static void blame(struct subject *s, const struct pod *pod, enum certainty certainty,
                  struct pod_trouble trouble)
{
    subject_add_cause(s, (struct cause){ certainty, trouble.reason, "Pod", pod->name,
                                         trouble.sentence, trouble.advice, trouble.summary });
}

static struct pod_trouble plain(const char *reason, const char *sentence, const char *advice)
{
    return (struct pod_trouble){ reason, sentence, sentence, advice };
}

static const char *describe(const struct pod *pod)
{
    return scratch_printf("kubectl -n %s describe pod %s", pod->namespace, pod->name);
}

/* What a kubelet last wrote about its pods means little once the node is down. */
static bool blame_node(struct subject *s, const struct pod *pod)
{
    const struct item *node = inventory_find(s->inventory, "Node", "", pod->node);
    const cJSON *ready = node && !node->is_ready ? condition_of(item_json(node), "Ready") : NULL;
    const char *reason = json_filled(ready, "reason");

    if (!node && *pod->node && s->inventory->nodes && !s->service->publish_not_ready &&
        s->selector == &s->service->selector) {
        blame(
            s, pod, CERTAIN,
            plain("node-unknown",
                  scratch_printf("its node, %s, does not exist, so slices leave it out", pod->node),
                  "delete the pod, or correct spec.nodeName"));
        return true;
    }
    if (ready)
        blame(s, pod, pod->ready ? SUSPECTED : CERTAIN,
              plain("node-not-ready",
                    scratch_printf("its node, %s, is not ready%s%s", pod->node,
                                   reason ? scratch_printf(" (%s)", reason) : "",
                                   pod->ready ? ", though the pod still counts as ready" : ""),
                    scratch_printf("kubectl describe node %s", pod->node)));
    return ready != NULL;
}

static const cJSON *pod_json(const struct subject *s, const struct pod *pod)
{
    return item_json(inventory_find(s->inventory, "Pod", pod->namespace, pod->name));
}

static void blame_unready(struct subject *s, const struct pod *pod)
{
    const bool others_serve = s->diagnosis->ready > 0;
    const bool is_young =
        pod->created_ms && s->inventory->now_ms - pod->created_ms < START_GRACE_MS;
    struct pod_trouble trouble = pod_trouble_of(pod_json(s, pod));

    if (!trouble.reason) {
        trouble = pod->families ? plain("not-ready", "the pod is not ready", describe(pod))
                                : plain("no-ip", "the pod has no IP yet", describe(pod));
        trouble.is_passing = !pod->families;
        if (pod->families && !condition_of(pod_json(s, pod), "Ready"))
            trouble.summary = trouble.sentence = "its status has no condition of type Ready";
    }
    if (trouble.is_passing && others_serve && is_young)
        return; /* a rollout */
    /* The members of a cluster find each other before any of them is ready. */
    if (s->service->publish_not_ready && pod->families) {
        if (!trouble.is_passing && strcmp(trouble.reason, "probe") != 0 &&
            strcmp(trouble.reason, "not-ready") != 0)
            blame(s, pod, SUSPECTED, trouble);
        return;
    }
    blame(s, pod, trouble.is_passing && others_serve ? SUSPECTED : CERTAIN, trouble);
}

static void blame_addresses(struct subject *s, const struct pod *pod)
{
    const struct member member = member_of(&s->inventory->cluster, s->service, pod);

    for (enum family family = FAMILY_IPV4; family < FAMILY_COUNT; family++) {
        const enum membership membership = member_status_ignoring_nodes(&member, family);
        const bool is_served =
            s->service->first_family != FAMILY_COUNT && s->service->families & FAMILY_BIT(family);
        /* A headless Service has no address of its own that would be left with no endpoints. */
        const bool matters = !s->service->headless || !(pod->families & s->service->families);

        if (membership == MEMBER_BAD_ADDRESS)
            blame(s, pod, CERTAIN,
                  plain("bad-address", explain_membership(&member, membership, family).detail,
                        "check the network plugin's address ranges"));
        else if (membership == MEMBER_WRONG_FAMILY && is_served && matters)
            blame(s, pod, CERTAIN,
                  plain("wrong-family",
                        scratch_printf("it has no %s address, so the Service's %s clients cannot "
                                       "reach it",
                                       family_name(family), family_name(family)),
                        "set the Service's ipFamilies to what the pods have"));
    }
}

/* Pods come and go in a healthy Service, so these matter only when no other is left. */
static void blame_leaving(struct subject *s, const struct pod *pod)
{
    const struct pod_trouble trouble = pod_trouble_of(pod_json(s, pod));

    if (pod->phase != POD_FINISHED)
        blame(s, pod, CERTAIN,
              plain("terminating", "it is terminating, and nothing has taken its place",
                    scratch_printf("if it stays so, look at its finalizers: %s", describe(pod))));
    else if (trouble.reason)
        blame(s, pod, CERTAIN, trouble);
    else
        blame(s, pod, CERTAIN,
              plain("finished", "it has finished, and nothing has taken its place",
                    "run a server from a Deployment, which keeps it running"));
}

static bool is_leaving(const struct pod *pod)
{
    return pod->phase == POD_FINISHED || pod->terminating;
}

void diagnose_pods(struct subject *s)
{
    bool any_stays = false;

    for (size_t i = 0; i < s->pods.count; i++) {
        const struct pod *pod = s->pods.items[i];

        if (is_leaving(pod))
            continue;
        any_stays = true;
        if (blame_node(s, pod))
            continue;
        if (!pod->ready || !pod->families)
            blame_unready(s, pod);
        blame_addresses(s, pod);
    }
    for (size_t i = 0; i < s->pods.count && !any_stays && !s->diagnosis->ready; i++)
        if (s->pods.items[i]->phase == POD_FINISHED || !blame_node(s, s->pods.items[i]))
            blame_leaving(s, s->pods.items[i]);
}
