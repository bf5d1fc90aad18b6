#include "cluster/label_index.h"

#include "base/hash.h"

enum term_kind { TERM_SCOPE = 's', TERM_KEY = 'k', TERM_LABEL = 'l' };

/* An entry of the index: a scope, a key or a label. Its text holds the term_kind, the scope, the
 * key and the value. */
struct label_term {
    struct label_link *objects;
    struct query_link *queries;
    uint32_t users, size; /* size is the length of text */
    const char *key, *value;
    char text[];
};

struct query_link {
    struct label_term *term;
    struct label_query *query;
    struct query_link *prev, *next;
};

static struct span term_text(enum term_kind kind, const char *scope, const char *key,
                             const char *value)
{
    char *text = scratch_alloc(strlen(scope) + strlen(key) + strlen(value) + 4), *end = text;

    *end++ = (char)kind;
    end = stpcpy(end, scope) + 1;
    end = stpcpy(end, key) + 1;
    end = stpcpy(end, value) + 1;
    return (struct span){ text, (size_t)(end - text) };
}

static struct span scope_text(const char *scope)
{
    return term_text(TERM_SCOPE, "", "", scope);
}

static struct label_term *find_term(const struct label_index *index, struct span text)
{
    const uint64_t hash = hash_bytes(0, text.p, text.len);
    struct label_term *term;

    for (size_t at = 0; (term = hashset_find(&index->terms, hash, &at));)
        if (span_equal(text, (struct span){ term->text, term->size }))
            break;
    return term;
}

static struct label_term *hold_term(struct label_index *index, struct span text)
{
    struct label_term *term = find_term(index, text);

    if (!term) {
        term = xcalloc(1, sizeof *term + text.len);
        memcpy(term->text, text.p, text.len);
        term->key = term->text + strlen(term->text) + 1;
        term->value = term->key + strlen(term->key) + 1;
        term->size = (uint32_t)text.len;
        hashset_add(&index->terms, hash_bytes(0, text.p, text.len), term);
    }
    term->users++;
    return term;
}

static void release_term(struct label_index *index, struct label_term *term)
{
    if (--term->users > 0)
        return;
    hashset_remove(&index->terms, hash_bytes(0, term->text, term->size), term);
    free(term);
}

static const char *add_link(struct label_index *index, struct labels *labels, struct span text)
{
    struct label_term *term = hold_term(index, text);
    struct label_link *link = &labels->links[labels->count];

    if (term->objects &&
        (uintptr_t)term->objects->prev - (uintptr_t)labels->links < labels->count * sizeof *link) {
        term->users--; /* the object has the same label twice */
        return term->value;
    }
    *link = (struct label_link){ .term = term };
    DL_APPEND(term->objects, link);
    labels->count++;
    return term->value;
}

const char *labels_begin(struct label_index *index, struct labels *labels, const char *scope)
{
    return add_link(index, labels, scope_text(scope));
}

const char *labels_add(struct label_index *index, struct labels *labels, const char *scope,
                       const char *key, const char *value)
{
    return add_link(index, labels, term_text(TERM_LABEL, scope, key, value));
}

void labels_add_map(struct label_index *index, struct labels *labels, const cJSON *map)
{
    const cJSON *label;

    cJSON_ArrayForEach(label, map)
        labels_add(index, labels, labels->links[0].term->value, label->string,
                   cJSON_IsString(label) ? label->valuestring : "");
}

void labels_remove(struct label_index *index, struct labels labels)
{
    for (size_t i = 0; i < labels.count; i++) {
        struct label_link *link = &labels.links[i];

        DL_DELETE(link->term->objects, link);
        release_term(index, link->term);
    }
}

const char *labels_get(struct labels labels, const char *key)
{
    for (size_t i = 1; i < labels.count; i++)
        if (strcmp(labels.links[i].term->key, key) == 0)
            return labels.links[i].term->value;
    return NULL;
}

const struct requirement *labels_first_miss(struct labels labels, const struct selector *selector)
{
    for (size_t i = 0; i < selector->count; i++)
        if (!requirement_holds(&selector->items[i], labels_get(labels, selector->items[i].key)))
            return &selector->items[i];
    return NULL;
}

/* The terms to look under for a selector. Every matching object has exactly one of them. */
struct anchors {
    struct span *texts;
    size_t count, users;
};

static struct anchors anchors_of(const struct label_index *index, const char *scope,
                                 const struct requirement *need)
{
    struct anchors anchors = { .texts = scratch_array(need->value_count, sizeof *anchors.texts) };

    for (size_t i = 0; i < need->value_count; i++) {
        const struct span text = term_text(TERM_LABEL, scope, need->key, need->values[i]);
        const struct label_term *term = find_term(index, text);
        size_t earlier = 0;

        while (earlier < i && strcmp(need->values[earlier], need->values[i]) != 0)
            earlier++;
        if (earlier < i)
            continue;
        anchors.texts[anchors.count++] = text;
        anchors.users += term ? term->users : 0;
    }
    return anchors;
}

/* The anchors of the "in" requirement that the fewest objects and queries share. If the selector
 * has none, the anchor is the whole scope, or with by_key a key that must exist. */
static struct anchors rarest_anchors(const struct label_index *index, const char *scope,
                                     const struct selector *selector, bool by_key)
{
    struct span *fallback = scratch_alloc(sizeof *fallback);
    struct anchors best = { fallback, 1, SIZE_MAX };

    *fallback = scope_text(scope);
    for (size_t i = 0; i < selector->count; i++) {
        const struct requirement *need = &selector->items[i];

        if (need->op == SELECT_IN) {
            const struct anchors anchors = anchors_of(index, scope, need);

            best = anchors.users < best.users ? anchors : best;
        } else if (by_key && !requirement_holds(need, NULL)) {
            *fallback = term_text(TERM_KEY, scope, need->key, "");
        }
    }
    return best;
}

/* Walks back to the object's first link. A pointer to the object in each link would cost 6 MiB at
 * 150,000 pods. */
static const struct label_link *first_link(const struct label_link *link)
{
    while (link->term->text[0] != TERM_SCOPE)
        link--;
    return link;
}

struct label_candidates label_index_candidates(const struct label_index *index, const char *scope,
                                               const struct selector *selector)
{
    const struct anchors anchors = rarest_anchors(index, scope, selector, false);
    const struct label_term **terms = scratch_array(anchors.count, sizeof(struct label_term *));
    struct label_candidates found = { 0 };
    size_t most = 0;

    for (size_t i = 0; i < anchors.count; i++) {
        terms[i] = find_term(index, anchors.texts[i]);
        most += terms[i] ? terms[i]->users : 0;
    }
    found.items = scratch_array(most, sizeof(struct label_link *));
    for (size_t i = 0; i < anchors.count; i++)
        for (const struct label_link *link = terms[i] ? terms[i]->objects : NULL; link;
             link = link->next)
            found.items[found.count++] = first_link(link);
    return found;
}

void label_query_start(struct label_index *index, struct label_query *query, const char *scope,
                       const struct selector *selector)
{
    const struct selector copy = selector_copy(selector);
    struct anchors anchors;

    label_query_stop(index, query);
    anchors = rarest_anchors(index, scope, &copy, true);
    *query = (struct label_query){ copy, xcalloc(anchors.count + 1, sizeof *query->links),
                                   anchors.count };
    for (size_t i = 0; i < anchors.count; i++) {
        struct query_link *link = &query->links[i];

        *link = (struct query_link){ .term = hold_term(index, anchors.texts[i]), .query = query };
        DL_APPEND(link->term->queries, link);
        index->key_queries += link->term->text[0] == TERM_KEY;
    }
}

void label_query_stop(struct label_index *index, struct label_query *query)
{
    for (size_t i = 0; i < query->link_count; i++) {
        struct query_link *link = &query->links[i];

        index->key_queries -= link->term->text[0] == TERM_KEY;
        DL_DELETE(link->term->queries, link);
        release_term(index, link->term);
    }
    free(query->links);
    selector_free(&query->selector);
    *query = (struct label_query){ 0 };
}

static void add_matches(struct label_queries *found, const struct label_term *term,
                        struct labels labels)
{
    for (const struct query_link *link = term ? term->queries : NULL; link; link = link->next) {
        if (labels_first_miss(labels, &link->query->selector))
            continue;
        if ((found->count & (found->count - 1)) == 0) { /* full at each power of two */
            struct label_query **more =
                scratch_array(2 * found->count + 1, sizeof(struct label_query *));

            for (size_t i = 0; i < found->count; i++)
                more[i] = found->items[i];
            found->items = more;
        }
        found->items[found->count++] = link->query;
    }
}

struct label_queries label_index_queries(const struct label_index *index, struct labels labels)
{
    struct label_queries found = { 0 };

    for (size_t i = 0; i < labels.count; i++) {
        const struct label_term *term = labels.links[i].term;

        add_matches(&found, term, labels);
        if (i > 0 && index->key_queries > 0)
            add_matches(&found,
                        find_term(index, term_text(TERM_KEY, term->text + 1, term->key, "")),
                        labels);
    }
    return found;
}
