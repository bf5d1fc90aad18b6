#include "public_endpoints_graph.h"

/* A name, a label or a label's key, in one namespace and relation. What is sought is tied to all of
 * its labels, and a seeker only to its rarest requirement: the selector then decides. */
struct knot {
    UT_hash_handle hh;
    uint64_t key;
    struct tie *ties[SIDE_COUNT];
    size_t counts[SIDE_COUNT];
};

struct tie {
    struct knot *knot;
    struct subject *subject;
    struct tie *prev, *next; /* on one side of the knot */
    struct tie *next_own;
    uint8_t relation, side;
    bool by_name;
};

enum knot_sort { KNOT_NAME, KNOT_LABEL, KNOT_LABEL_KEY, KNOT_ANYTHING };

struct knot_name {
    enum relation relation;
    enum knot_sort sort;
    const char *key, *value;
};

static const char *subject_key(const struct identity *id)
{
    return table_key(kinds[id->kind].name, table_key(id->namespace, id->name));
}

struct subject *graph_find(const struct graph *graph, const struct identity *id)
{
    const char *key = subject_key(id);
    struct subject *subject;

    HASH_FIND_STR(graph->subjects, key, subject);
    return subject;
}

struct subject *graph_add(struct graph *graph, const struct identity *id)
{
    const char *key = subject_key(id);
    struct subject *subject = xcalloc(1, sizeof *subject + strlen(key) + strlen(id->namespace) + 2);
    char *own_key = (char *)(subject + 1), *end = stpcpy(own_key, key);

    subject->kind = id->kind;
    subject->name = end - strlen(id->name);
    subject->namespace = end + 1;
    stpcpy(end + 1, id->namespace);
    TABLE_ADD(graph->subjects, own_key, subject);
    return subject;
}

void graph_remove(struct graph *graph, struct subject *subject)
{
    graph_untie(graph, subject);
    HASH_DEL(graph->subjects, subject);
    free(subject);
}

void graph_untie(struct graph *graph, struct subject *subject)
{
    for (struct tie *tie; (tie = subject->ties);) {
        struct knot *knot = tie->knot;

        subject->ties = tie->next_own;
        DL_DELETE(knot->ties[tie->side], tie);
        knot->counts[tie->side]--;
        free(tie);
        if (knot->counts[SIDE_SEEKER] + knot->counts[SIDE_SOUGHT] == 0) {
            HASH_DEL(graph->knots, knot); // NOLINT(*.NullDereference): the table holds this knot
            free(knot);
        }
    }
    selector_free(&subject->selector);
    buf_free(&subject->labels);
}

static uint64_t knot_key(const struct subject *subject, struct knot_name name)
{
    const uint64_t scope = hash_text(hash_number(name.relation, name.sort), subject->namespace);

    return hash_text(hash_text(scope, name.key), name.value);
}

static struct knot *find_knot(const struct graph *graph, uint64_t key)
{
    struct knot *knot;

    HASH_FIND(hh, graph->knots, &key, sizeof key, knot);
    return knot;
}

static void add_tie(struct graph *graph, struct subject *subject, enum side side,
                    struct knot_name name)
{
    const uint64_t key = knot_key(subject, name);
    struct knot *knot = find_knot(graph, key);
    struct tie *tie;

    if (!knot) {
        knot = xcalloc(1, sizeof *knot);
        knot->key = key;
        HASH_ADD(hh, graph->knots, key, sizeof knot->key, knot);
    } else if (knot->ties[side] && knot->ties[side]->prev->subject == subject) {
        return;
    }
    tie = xmalloc(sizeof *tie);
    *tie = (struct tie){ .knot = knot,
                         .subject = subject,
                         .next_own = subject->ties,
                         .relation = (uint8_t)name.relation,
                         .side = (uint8_t)side,
                         .by_name = name.sort == KNOT_NAME };
    subject->ties = tie;
    DL_APPEND(knot->ties[side], tie);
    knot->counts[side]++;
}

void graph_tie_name(struct graph *graph, struct subject *subject, enum relation relation,
                    enum side side, const char *name)
{
    add_tie(graph, subject, side, (struct knot_name){ relation, KNOT_NAME, name });
}

/* A match has one of this many knots. None for a requirement that a missing label meets. */
static size_t knot_count(const struct requirement *need)
{
    return need->op == SELECT_IN ? need->value_count : need->op == SELECT_EXISTS;
}

static struct knot_name knot_of(enum relation relation, const struct requirement *need, size_t i)
{
    if (need->op == SELECT_EXISTS)
        return (struct knot_name){ relation, KNOT_LABEL_KEY, need->key };
    return (struct knot_name){ relation, KNOT_LABEL, need->key, need->values[i] };
}

static const struct requirement *rarest(const struct graph *graph, const struct subject *subject,
                                        enum relation relation)
{
    const struct requirement *best = NULL;
    size_t fewest = SIZE_MAX;

    for (size_t i = 0; i < subject->selector.count; i++) {
        const struct requirement *need = &subject->selector.items[i];
        size_t users = 0;

        for (size_t k = 0; k < knot_count(need); k++) {
            const struct knot *knot =
                find_knot(graph, knot_key(subject, knot_of(relation, need, k)));

            users += knot ? knot->counts[SIDE_SEEKER] + knot->counts[SIDE_SOUGHT] : 0;
        }
        if (knot_count(need) > 0 && users < fewest) {
            best = need;
            fewest = users;
        }
    }
    return best;
}

void graph_seek_labels(struct graph *graph, struct subject *subject, enum relation relation,
                       struct selector selector)
{
    const struct requirement *need;

    subject->selector = selector;
    need = rarest(graph, subject, relation);
    for (size_t i = 0; need && i < knot_count(need); i++)
        add_tie(graph, subject, SIDE_SEEKER, knot_of(relation, need, i));
    if (!need && selector.count > 0)
        add_tie(graph, subject, SIDE_SEEKER, (struct knot_name){ relation, KNOT_ANYTHING });
}

void graph_offer_labels(struct graph *graph, struct subject *subject, enum relation relation,
                        const cJSON *labels)
{
    const bool expressions = relation == RELATION_POD; /* a Service's selector has none */
    const cJSON *label;

    cJSON_ArrayForEach(label, labels) {
        const char *key = label->string, *value = cJSON_IsString(label) ? label->valuestring : "";

        buf_append(&subject->labels, key, strlen(key) + 1);
        buf_append(&subject->labels, value, strlen(value) + 1);
        add_tie(graph, subject, SIDE_SOUGHT,
                (struct knot_name){ relation, KNOT_LABEL, key, value });
        if (expressions)
            add_tie(graph, subject, SIDE_SOUGHT,
                    (struct knot_name){ relation, KNOT_LABEL_KEY, key });
    }
    if (expressions)
        add_tie(graph, subject, SIDE_SOUGHT, (struct knot_name){ relation, KNOT_ANYTHING });
}

static const char *label_of(const struct subject *subject, const char *key)
{
    for (size_t at = 0; at < subject->labels.len;) {
        const char *own = subject->labels.p + at, *value = own + strlen(own) + 1;

        if (strcmp(own, key) == 0)
            return value;
        at = (size_t)(value - subject->labels.p) + strlen(value) + 1;
    }
    return NULL;
}

static bool selects(const struct subject *seeker, const struct subject *sought)
{
    for (size_t i = 0; i < seeker->selector.count; i++) {
        const struct requirement *need = &seeker->selector.items[i];

        if (!requirement_holds(need, label_of(sought, need->key)))
            return false;
    }
    return true;
}

static bool joins(const struct tie *own, const struct tie *other)
{
    return own->by_name || (own->side == SIDE_SEEKER ? selects(own->subject, other->subject)
                                                     : selects(other->subject, own->subject));
}

static int by_name(const void *left, const void *right)
{
    const struct subject *a = *(struct subject *const *)left, *b = *(struct subject *const *)right;
    const int order = strcmp(a->name, b->name);

    return order ? order : (int)a->kind - (int)b->kind;
}

static struct subjects sorted_once_each(struct subjects all)
{
    struct subjects unique = { all.items, 0 };

    if (all.count > 1)
        qsort(all.items, all.count, sizeof(struct subject *), by_name);
    for (size_t i = 0; i < all.count; i++)
        if (unique.count == 0 || unique.items[unique.count - 1] != all.items[i])
            unique.items[unique.count++] = all.items[i];
    return unique;
}

struct subjects graph_partners(const struct subject *subject, enum relation relation)
{
    struct subjects found = { 0 };
    const struct tie *own, *other;
    size_t most = 0;

    LL_FOREACH2(subject->ties, own, next_own)
    most += own->relation == relation ? own->knot->counts[!own->side] : 0;
    found.items = scratch_array(most, sizeof(struct subject *));
    LL_FOREACH2(subject->ties, own, next_own)
    {
        if (own->relation != relation)
            continue;
        DL_FOREACH(own->knot->ties[!own->side], other) {
            if (joins(own, other))
                found.items[found.count++] = other->subject;
        }
    }
    return sorted_once_each(found);
}
