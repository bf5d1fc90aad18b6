#include "why/model/visibility.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static struct query normalised(struct query query)
{
    if (api_kinds[query.kind].is_cluster_wide)
        query.namespace = NULL;
    return query;
}

static const char *key_of(struct query query)
{
    return scratch_printf("%d/%s/%s/%s", query.kind, or_empty(query.namespace),
                          or_empty(query.name), or_empty(query.selector));
}

static enum visibility visibility_asked(const struct queries *queries, struct query query)
{
    const char *key = key_of(query);
    const struct asked_query *asked;

    HASH_FIND_STR(queries->asked, key, asked);
    return asked ? asked->visibility : VISIBILITY_UNASKED;
}

/* A wider query that has succeeded, or is pending, covers this one. If listing the kind in the
 * namespace is forbidden, this query counts as forbidden too. */
static enum visibility visibility_by_queries(const struct queries *queries, struct query query)
{
    const struct query wider[] = { { query.kind, query.namespace },
                                   { query.kind },
                                   { query.kind, NULL, query.selector, query.name } };
    const enum visibility own = visibility_asked(queries, query);

    for (size_t i = 0; i < COUNT_OF(wider) && own != VISIBILITY_WHOLE; i++) {
        const enum visibility visibility = visibility_asked(queries, wider[i]);

        if (visibility == VISIBILITY_WHOLE || visibility == VISIBILITY_PENDING)
            return visibility;
    }
    if (own != VISIBILITY_UNASKED)
        return own;
    if (visibility_asked(queries, wider[0]) == VISIBILITY_FORBIDDEN)
        return VISIBILITY_FORBIDDEN;
    return queries->are_final ? VISIBILITY_TOO_MANY : VISIBILITY_UNASKED;
}

/* A dump does not say what kubectl was asked for. If it has one object of a kind, it is taken to
 * have all of that kind in every namespace that it mentions. If it has one kind of workload, it is
 * taken to have them all. */
static enum visibility visibility_by_content(const struct model *model, struct query query)
{
    bool has_kind = model->has_kind[query.kind];

    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++)
        has_kind |= api_kinds[query.kind].is_workload && api_kinds[kind].is_workload &&
                    model->has_kind[kind];
    return has_kind && (!query.namespace || model_has_namespace(model, query.namespace))
               ? VISIBILITY_WHOLE
               : VISIBILITY_ABSENT;
}

static enum visibility visibility_by_view(const struct model *model, struct query query)
{
    const struct api_kind_info *info = &api_kinds[query.kind];
    const struct coverage coverage =
        view_of_object(&model->view, &(struct identity){ .api_version = info->api_version,
                                                         .kind_name = info->name,
                                                         .namespace = query.namespace });

    if (coverage.state == VIEW_FORBIDDEN)
        return VISIBILITY_FORBIDDEN;
    if (!coverage_is_listed(coverage) || (coverage.is_filtered && !info->field_selector))
        return VISIBILITY_ABSENT;
    if (coverage.state == VIEW_STALE && !info->is_essential)
        return VISIBILITY_FAILED;
    /* A watch that starts on demand is known to run only once it has delivered an object. */
    return coverage.is_on_demand && !model_list(model, query.kind, query.namespace)
               ? VISIBILITY_ABSENT
               : VISIBILITY_WHOLE;
}

enum visibility visibility_of(const struct model *model, const struct queries *queries,
                              struct query query)
{
    enum visibility visibility = VISIBILITY_WHOLE;

    query = normalised(query);
    if (model->input == INPUT_RECORDING && model->view.has_resources)
        visibility = visibility_by_view(model, query);
    else if (model->input != INPUT_CLUSTER)
        visibility = visibility_by_content(
            model, model->input == INPUT_FILES ? query : (struct query){ query.kind });
    return visibility == VISIBILITY_WHOLE && queries->limit_the_model
               ? visibility_by_queries(queries, query)
               : visibility;
}

void queries_add(struct queries *queries, struct query query)
{
    struct asked_query *asked;
    struct error err;
    const char *key;

    query = normalised(query);
    if (visibility_asked(queries, query) != VISIBILITY_UNASKED)
        return;
    key = key_of(query);
    asked = xcalloc(1, sizeof *asked + strlen(key) + 1);
    stpcpy(asked->key, key);
    asked->query = (struct query){ query.kind, xstrdup(query.namespace), xstrdup(query.selector),
                                   xstrdup(query.name) };
    asked->visibility = !query.selector || selector_parse(query.selector, &asked->selector, &err)
                            ? VISIBILITY_PENDING
                            : VISIBILITY_FAILED;
    TABLE_ADD(queries->asked, asked->key, asked);
}

bool queries_are_pending(const struct queries *queries)
{
    for (const struct asked_query *asked = queries->asked; asked; asked = asked->hh.next)
        if (asked->visibility == VISIBILITY_PENDING)
            return true;
    return false;
}

void queries_free(struct queries *queries)
{
    while (queries->asked) {
        struct asked_query *asked = queries->asked;

        HASH_DEL(queries->asked, asked);
        free((char *)asked->query.namespace);
        free((char *)asked->query.selector);
        free((char *)asked->query.name);
        selector_free(&asked->selector);
        free(asked);
    }
}
