#include "cluster/pod_index.h"

/* A pod's node is kept as one more label, in a scope that spans all namespaces. No real label can
 * have this key. */
#define NODE_KEY "(node)"
#define ALL_NAMESPACES "(all)"

static struct labels labels_of(const struct pod *pod)
{
    return (struct labels){ (struct label_link *)pod->links, pod->link_count };
}

void pod_link(struct pods *pods, struct pod *pod, const cJSON *map)
{
    struct labels labels = labels_of(pod);

    pod->namespace = labels_begin(&pods->labels, &labels, pod->namespace);
    pod->node = labels_add(&pods->labels, &labels, ALL_NAMESPACES, NODE_KEY, pod->node);
    labels_add_map(&pods->labels, &labels, map);
    pod->link_count = labels.count;
}

void pod_unlink(struct pods *pods, struct pod *pod)
{
    labels_remove(&pods->labels, labels_of(pod));
}

const char *pod_label(const struct pod *pod, const char *key)
{
    return labels_get(labels_of(pod), key);
}

const struct requirement *pod_first_miss(const struct pod *pod, const struct selector *selector)
{
    return labels_first_miss(labels_of(pod), selector);
}

static bool selects(const struct subscription *subscription, const struct pod *pod)
{
    return pod && !pod_first_miss(pod, &subscription->query.selector);
}

static struct label_queries queries_of(const struct pods *pods, const struct pod *pod)
{
    return pod ? label_index_queries(&pods->labels, labels_of(pod)) : (struct label_queries){ 0 };
}

void pod_notify_subscribers(const struct pods *pods, const struct pod *before,
                            const struct pod *after)
{
    const struct label_queries old = queries_of(pods, before == after ? NULL : before),
                               new = queries_of(pods, after);

    for (size_t i = 0; i < old.count; i++) {
        struct subscription *s = OWNER_OF(old.items[i], struct subscription, query);

        if (!selects(s, after))
            s->changed(s, before, NULL);
    }
    for (size_t i = 0; i < new.count; i++) {
        struct subscription *s = OWNER_OF(new.items[i], struct subscription, query);

        s->changed(s, selects(s, before) ? before : NULL, after);
    }
}

struct pod_list pods_matching(const struct pods *pods, const char *namespace,
                              const struct selector *selector)
{
    const struct label_candidates candidates =
        label_index_candidates(&pods->labels, namespace, selector);
    struct pod_list list = { scratch_array(candidates.count, sizeof(struct pod *)), 0 };

    for (size_t i = 0; i < candidates.count; i++) {
        const struct pod *pod = OWNER_OF(candidates.items[i], const struct pod, links);

        if (!pod->replaced && !pod_first_miss(pod, selector))
            list.items[list.count++] = pod;
    }
    return list;
}

struct pod_list pods_on_node(const struct pods *pods, const char *node)
{
    struct requirement on_node = { NODE_KEY, SELECT_IN, &(char *){ (char *)node }, 1 };

    return pods_matching(pods, ALL_NAMESPACES, &(struct selector){ &on_node, 1 });
}

void pods_touch_node(const struct pods *pods, const char *node)
{
    const struct pod_list list = pods_on_node(pods, node);

    for (size_t i = 0; i < list.count; i++)
        pod_notify_subscribers(pods, list.items[i], list.items[i]);
}

void pods_subscribe(struct pods *pods, struct subscription *subscription, const char *namespace,
                    const struct selector *selector)
{
    label_query_start(&pods->labels, &subscription->query, namespace, selector);
}

void pods_unsubscribe(struct pods *pods, struct subscription *subscription)
{
    label_query_stop(&pods->labels, &subscription->query);
}
