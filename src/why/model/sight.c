#include "why/model/sight.h"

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

static enum sight sight_asked(const struct queries *queries, struct query query)
{
    const char *key = key_of(query);
    const struct asked_query *asked;

    HASH_FIND_STR(queries->asked, key, asked);
    return asked ? asked->sight : SIGHT_UNASKED;
}

/* A wider query that has succeeded, or is pending, covers this one. If listing the kind in the
 * namespace is forbidden, this query counts as forbidden too. */
static enum sight sight_by_queries(const struct queries *queries, struct query query)
{
    const struct query wider[] = { { query.kind, query.namespace },
                                   { query.kind },
                                   { query.kind, NULL, query.selector, query.name } };
    const enum sight own = sight_asked(queries, query);

    for (size_t i = 0; i < COUNT_OF(wider) && own != SIGHT_WHOLE; i++) {
        const enum sight sight = sight_asked(queries, wider[i]);

        if (sight == SIGHT_WHOLE || sight == SIGHT_PENDING)
            return sight;
    }
    if (own != SIGHT_UNASKED)
        return own;
    if (sight_asked(queries, wider[0]) == SIGHT_FORBIDDEN)
        return SIGHT_FORBIDDEN;
    return queries->are_final ? SIGHT_TOO_MANY : SIGHT_UNASKED;
}

/* A dump does not say what kubectl was asked for. If it has one object of a kind, it is taken to
 * have all of that kind in every namespace that it mentions. If it has one kind of workload, it is
 * taken to have them all. */
static enum sight sight_by_content(const struct model *model, struct query query)
{
    bool has_kind = model->has_kind[query.kind];

    for (enum api_kind kind = API_OTHER; kind < API_KINDS; kind++)
        has_kind |= api_kinds[query.kind].is_workload && api_kinds[kind].is_workload &&
                    model->has_kind[kind];
    return has_kind && (!query.namespace || model_has_namespace(model, query.namespace))
               ? SIGHT_WHOLE
               : SIGHT_ABSENT;
}

static enum sight sight_by_view(const struct model *model, struct query query)
{
    const struct api_kind_info *info = &api_kinds[query.kind];
    const struct coverage coverage =
        view_of_object(&model->view, &(struct identity){ .api_version = info->api_version,
                                                         .kind_name = info->name,
                                                         .namespace = query.namespace });

    if (coverage.state == VIEW_FORBIDDEN)
        return SIGHT_FORBIDDEN;
    if (!coverage_is_listed(coverage) || (coverage.is_filtered && !info->field_selector))
        return SIGHT_ABSENT;
    if (coverage.state == VIEW_STALE && !info->is_essential)
        return SIGHT_FAILED;
    /* A watch that starts on demand is known to run only once it has delivered an object. */
    return coverage.is_on_demand && !model_list(model, query.kind, query.namespace) ? SIGHT_ABSENT
                                                                                    : SIGHT_WHOLE;
}

enum sight sight_of(const struct model *model, const struct queries *queries, struct query query)
{
    enum sight sight = SIGHT_WHOLE;

    query = normalised(query);
    if (model->input == INPUT_RECORDING && model->view.has_resources)
        sight = sight_by_view(model, query);
    else if (model->input != INPUT_CLUSTER)
        sight = sight_by_content(model, model->input == INPUT_FILES ? query
                                                                    : (struct query){ query.kind });
    return sight == SIGHT_WHOLE && queries->limit_the_model ? sight_by_queries(queries, query)
                                                            : sight;
}

void queries_add(struct queries *queries, struct query query)
{
    struct asked_query *asked;
    struct error err;
    const char *key;

    query = normalised(query);
    if (sight_asked(queries, query) != SIGHT_UNASKED)
        return;
    key = key_of(query);
    asked = xcalloc(1, sizeof *asked + strlen(key) + 1);
    stpcpy(asked->key, key);
    asked->query = (struct query){ query.kind, xstrdup(query.namespace), xstrdup(query.selector),
                                   xstrdup(query.name) };
    asked->sight = !query.selector || selector_parse(query.selector, &asked->selector, &err)
                       ? SIGHT_PENDING
                       : SIGHT_FAILED;
    TABLE_ADD(queries->asked, asked->key, asked);
}

bool queries_are_pending(const struct queries *queries)
{
    for (const struct asked_query *asked = queries->asked; asked; asked = asked->hh.next)
        if (asked->sight == SIGHT_PENDING)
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
