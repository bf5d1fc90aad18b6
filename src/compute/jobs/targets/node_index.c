#include "compute/jobs/targets/node_index.h"

#define SCOPE "nodes"

struct indexed_node {
    UT_hash_handle hh;
    struct node_facts facts;
    uint64_t hash;
    uint32_t link_count;
    struct label_link links[];
};

static struct labels labels_of(const struct indexed_node *node)
{
    return (struct labels){ (struct label_link *)node->links, node->link_count };
}

static struct indexed_node *add(struct node_index *index, const struct change *change,
                                uint64_t hash)
{
    const cJSON *map = json_object(json_get(change->json, "metadata"), "labels");
    struct indexed_node *node =
        xcalloc(1, sizeof *node + ((size_t)cJSON_GetArraySize(map) + 1) * sizeof *node->links);
    struct labels labels = labels_of(node);

    labels_begin(&index->labels, &labels, SCOPE);
    labels_add_map(&index->labels, &labels, map);
    node->link_count = labels.count;
    node->facts = node_facts_read(change);
    node->hash = hash;
    TABLE_ADD(index->by_name, node->facts.name, node);
    return node;
}

static void drop(struct node_index *index, struct indexed_node *node)
{
    HASH_DEL(index->by_name, node);
    labels_remove(&index->labels, labels_of(node));
    node_facts_free(&node->facts);
    free(node);
}

static const struct node_facts *if_matched(const struct indexed_node *node,
                                           const struct selector *selector)
{
    return node && !labels_first_miss(labels_of(node), selector) ? &node->facts : NULL;
}

static struct label_queries queries_of(const struct node_index *index,
                                       const struct indexed_node *node)
{
    return node ? label_index_queries(&index->labels, labels_of(node))
                : (struct label_queries){ 0 };
}

static void notify(const struct node_index *index, const struct indexed_node *before,
                   const struct indexed_node *after)
{
    const struct label_queries old = queries_of(index, before), new = queries_of(index, after);

    for (size_t i = 0; i < old.count; i++) {
        struct node_subscription *s = OWNER_OF(old.items[i], struct node_subscription, query);

        if (!if_matched(after, &s->query.selector))
            s->changed(s, &before->facts, NULL);
    }
    for (size_t i = 0; i < new.count; i++) {
        struct node_subscription *s = OWNER_OF(new.items[i], struct node_subscription, query);

        s->changed(s, if_matched(before, &s->query.selector), &after->facts);
    }
}

void node_index_update(struct node_index *index, const struct change *change)
{
    const uint64_t hash = change->json ? node_hash(change) : 0;
    struct indexed_node *before;

    HASH_FIND_STR(index->by_name, change->id.name, before);
    if (hash == (before ? before->hash : 0))
        return;
    notify(index, before, change->json ? add(index, change, hash) : NULL);
    if (before)
        drop(index, before);
}

void node_index_free(struct node_index *index)
{
    while (index->by_name)
        drop(index, index->by_name);
}

struct node_list node_index_matching(const struct node_index *index,
                                     const struct selector *selector)
{
    const struct label_candidates found = label_index_candidates(&index->labels, SCOPE, selector);
    struct node_list list = { scratch_array(found.count, sizeof(struct node_facts *)), 0 };

    for (size_t i = 0; i < found.count; i++) {
        const struct node_facts *facts =
            if_matched(OWNER_OF(found.items[i], const struct indexed_node, links), selector);

        if (facts)
            list.items[list.count++] = facts;
    }
    return list;
}

const struct node_facts *node_index_find(const struct node_index *index, const char *name,
                                         const struct selector *selector)
{
    const struct indexed_node *node;

    HASH_FIND_STR(index->by_name, name, node);
    return if_matched(node, selector);
}

void node_index_subscribe(struct node_index *index, struct node_subscription *subscription,
                          const struct selector *selector)
{
    label_query_start(&index->labels, &subscription->query, SCOPE, selector);
}

void node_index_unsubscribe(struct node_index *index, struct node_subscription *subscription)
{
    label_query_stop(&index->labels, &subscription->query);
}
