#include "podindex.h"

enum term_kind { TERM_NAMESPACE = 'n', TERM_NODE = 'o', TERM_LABEL = 'l' };

/* Something that pods can share. Its text is the kind, the namespace, the key and the value. */
struct term {
    struct pod_link *pods;
    struct subscription *subscribers;
    uint32_t users, size; /* the latter of text */
    const char *key, *value;
    char text[];
};

struct term_name {
    enum term_kind kind;
    const char *namespace, *key, *value;
};

static struct term_name namespace_term(const char *namespace)
{
    return (struct term_name){ TERM_NAMESPACE, "", "", namespace };
}

static struct term_name node_term(const char *node)
{
    return (struct term_name){ TERM_NODE, "", "", node };
}

static struct span term_text(struct term_name name)
{
    char *text = scratch_alloc(strlen(name.namespace) + strlen(name.key) + strlen(name.value) + 4);
    char *end = text;

    *end++ = (char)name.kind;
    end = stpcpy(end, name.namespace) + 1;
    end = stpcpy(end, name.key) + 1;
    end = stpcpy(end, name.value) + 1;
    return (struct span){ text, (size_t)(end - text) };
}

static struct term *find_term(const struct pods *pods, struct span text)
{
    const uint64_t hash = hash_bytes(0, text.p, text.len);
    struct term *term;

    for (size_t at = 0; (term = index_find(&pods->terms, hash, &at));)
        if (span_equal(text, (struct span){ term->text, term->size }))
            break;
    return term;
}

static struct term *hold_term(struct pods *pods, struct term_name name)
{
    const struct span text = term_text(name);
    struct term *term = find_term(pods, text);

    if (!term) {
        term = xcalloc(1, sizeof *term + text.len);
        memcpy(term->text, text.p, text.len);
        term->key = term->text + strlen(term->text) + 1;
        term->value = term->key + strlen(term->key) + 1;
        term->size = (uint32_t)text.len;
        index_add(&pods->terms, hash_bytes(0, text.p, text.len), term);
    }
    term->users++;
    return term;
}

static void release_term(struct pods *pods, struct term *term)
{
    if (--term->users > 0)
        return;
    index_remove(&pods->terms, hash_bytes(0, term->text, term->size), term);
    free(term);
}

/* A pod's first link is that of its namespace. A pointer in each would cost 6 MiB at full scale. */
static const struct pod *owner_of(const struct pod_link *link)
{
    while (link->term->text[0] != TERM_NAMESPACE)
        link--;
    return OWNER_OF(link, const struct pod, links);
}

static bool is_link_of(const struct pod *pod, const struct pod_link *link)
{
    return (uintptr_t)link - (uintptr_t)pod->links < pod->link_count * sizeof *link;
}

static const char *add_link(struct pods *pods, struct pod *pod, struct term_name name)
{
    struct term *term = hold_term(pods, name);
    struct pod_link *link = &pod->links[pod->link_count];

    if (term->pods && is_link_of(pod, term->pods->prev)) { /* the same label twice */
        term->users--;
        return term->value;
    }
    *link = (struct pod_link){ .term = term };
    DL_APPEND(term->pods, link);
    pod->link_count++;
    return term->value;
}

void pod_link(struct pods *pods, struct pod *pod, const cJSON *labels)
{
    const cJSON *label;

    pod->namespace = add_link(pods, pod, namespace_term(pod->namespace));
    pod->node = add_link(pods, pod, node_term(pod->node));
    cJSON_ArrayForEach(label, labels)
        add_link(pods, pod,
                 (struct term_name){ TERM_LABEL, pod->namespace, label->string,
                                     cJSON_IsString(label) ? label->valuestring : "" });
}

void pod_unlink(struct pods *pods, struct pod *pod)
{
    for (size_t i = 0; i < pod->link_count; i++) {
        struct pod_link *link = &pod->links[i];

        DL_DELETE(link->term->pods, link);
        release_term(pods, link->term);
    }
}

const char *pod_label(const struct pod *pod, const char *key)
{
    for (size_t i = POD_FIXED_LINKS; i < pod->link_count; i++)
        if (strcmp(pod->links[i].term->key, key) == 0)
            return pod->links[i].term->value;
    return NULL;
}

const struct requirement *pod_first_miss(const struct pod *pod, const struct selector *selector)
{
    for (size_t i = 0; i < selector->count; i++)
        if (!requirement_holds(&selector->items[i], pod_label(pod, selector->items[i].key)))
            return &selector->items[i];
    return NULL;
}

static bool selects(const struct subscription *subscription, const struct pod *pod)
{
    return pod && !pod_first_miss(pod, &subscription->selector);
}

void pod_tell_subscribers(const struct pod *before, const struct pod *after)
{
    struct subscription *s;

    for (size_t i = 0; before && before != after && i < before->link_count; i++) {
        DL_FOREACH(before->links[i].term->subscribers, s) {
            if (selects(s, before) && !selects(s, after))
                s->changed(s, before, NULL);
        }
    }
    for (size_t i = 0; after && i < after->link_count; i++) {
        DL_FOREACH(after->links[i].term->subscribers, s) {
            if (selects(s, after))
                s->changed(s, selects(s, before) ? before : NULL, after);
        }
    }
}

/* Of the terms that every matching pod must have, the one that fewest pods and selectors share. */
static struct term_name rarest_term(const struct pods *pods, const char *namespace,
                                    const struct selector *selector)
{
    struct term_name best = namespace_term(namespace);
    size_t fewest = SIZE_MAX;

    for (size_t i = 0; i < selector->count; i++) {
        const struct requirement *need = &selector->items[i];

        if (need->op == SELECT_IN && need->value_count == 1) {
            const struct term_name name = { TERM_LABEL, namespace, need->key, need->values[0] };
            const struct term *term = find_term(pods, term_text(name));
            const size_t users = term ? term->users : 0;

            if (users < fewest) {
                best = name;
                fewest = users;
            }
        }
    }
    return best;
}

static struct pod_list list_term(const struct pods *pods, struct term_name name,
                                 const struct selector *selector)
{
    const struct term *term = find_term(pods, term_text(name));
    struct pod_list list = { 0 };
    const struct pod_link *link;

    if (!term)
        return list;
    list.items = scratch_array(term->users, sizeof(struct pod *));
    DL_FOREACH(term->pods, link) {
        const struct pod *pod = owner_of(link);

        if (!pod->replaced && !pod_first_miss(pod, selector))
            list.items[list.count++] = pod;
    }
    return list;
}

struct pod_list pods_matching(const struct pods *pods, const char *namespace,
                              const struct selector *selector)
{
    return list_term(pods, rarest_term(pods, namespace, selector), selector);
}

struct pod_list pods_on_node(const struct pods *pods, const char *node)
{
    return list_term(pods, node_term(node), &(struct selector){ 0 });
}

void pods_touch_node(const struct pods *pods, const char *node)
{
    const struct pod_list list = pods_on_node(pods, node);

    for (size_t i = 0; i < list.count; i++)
        pod_tell_subscribers(list.items[i], list.items[i]);
}

void pods_subscribe(struct pods *pods, struct subscription *subscription, const char *namespace,
                    const struct selector *selector)
{
    const struct selector copy = selector_copy(selector);

    pods_unsubscribe(pods, subscription);
    subscription->selector = copy;
    subscription->anchor = hold_term(pods, rarest_term(pods, namespace, &copy));
    DL_APPEND(subscription->anchor->subscribers, subscription);
}

void pods_unsubscribe(struct pods *pods, struct subscription *subscription)
{
    if (!subscription->anchor)
        return;
    DL_DELETE(subscription->anchor->subscribers, subscription);
    release_term(pods, subscription->anchor);
    subscription->anchor = NULL;
    selector_free(&subscription->selector);
}
