#include "why/source/source.h"

#include "k8s/labels.h"

void source_init(struct model_source *source, const struct question *question)
{
    *source = (struct model_source){ question, .history = { question } };
}

void source_clear(struct model_source *source)
{
    const enum input_kind input = source->model.input;

    history_free(&source->history);
    gaps_free(&source->gaps);
    model_free(&source->model);
    source->model = (struct model){ input };
}

void source_free(struct model_source *source)
{
    source_clear(source);
    queries_free(&source->queries);
    texts_free(&source->paths);
    free(source->assumed_namespace);
}

/* The last-applied annotation shows which fields an apply would remove. A Secret's holds its
 * data. */
const struct field *source_fields(const struct model_source *source, enum api_kind kind)
{
    static const struct field annotations[] = { { ANNOTATION_LAST_APPLIED, FIELD_DROP },
                                                { NULL, FIELD_KEEP } };
    static const struct field metadata[] = { { "managedFields", FIELD_DROP },
                                             { "annotations", FIELD_KEEP, annotations },
                                             { NULL, FIELD_KEEP } };
    static const struct field node_status[] = { { "images", FIELD_DROP }, { NULL, FIELD_KEEP } };
    static const struct field whole[] = { { "metadata", FIELD_KEEP, metadata },
                                          { NULL, FIELD_KEEP } };
    static const struct field node[] = { { "metadata", FIELD_KEEP, metadata },
                                         { "status", FIELD_KEEP, node_status },
                                         { NULL, FIELD_KEEP } };
    static const struct field only_metadata[] = { { "metadata", FIELD_KEEP, metadata },
                                                  { NULL, FIELD_DROP } };
    static const struct field applied_metadata[] = { { "managedFields", FIELD_DROP },
                                                     { NULL, FIELD_KEEP } };
    static const struct field applied[] = { { "metadata", FIELD_KEEP, applied_metadata },
                                            { NULL, FIELD_KEEP } };

    if (source->question->diff && !api_kinds[kind].is_metadata_only && kind != API_NODE)
        return applied;
    return api_kinds[kind].is_metadata_only ? only_metadata : kind == API_NODE ? node : whole;
}
