#include "why/model/source_services.h"

#include "targets/other_services.h"

static void ignore_change(struct directory *directory, const char *key)
{
    (void)directory;
    (void)key;
}

static void load(struct source_services *sources, const struct model *model,
                 const struct item *item)
{
    const cJSON *json = item_json(item);
    const struct change change = {
        .id = object_named(kind_by_resource(item->kind_name), item->namespace, item->name,
                           json_string(json_get(json, "metadata"), "uid")),
        .json = json,
        .text = span_of(item->text),
        .service = (struct service *)cluster_service(&model->cluster, item->namespace, item->name),
    };

    if (item->kind == API_SERVICE)
        directory_update_service(&sources->directory, &change);
    else if (item->kind == API_SLICE)
        directory_update_slice(&sources->directory, &change);
    else
        nodes_update(&sources->nodes, &change);
}

static void fill(struct source_services *sources, const struct model *model)
{
    const struct scratch_mark mark = scratch_mark();

    sources->directory.changed = ignore_change;
    for (const struct item *item = model->items; item; item = item->hh.next) {
        if (item->text &&
            (item->kind == API_SERVICE || item->kind == API_SLICE || item->kind == API_NODE))
            load(sources, model, item);
        scratch_release(mark);
    }
    /* The targets job needs these references to find Services that list each other in a loop. */
    for (const struct service *service = model->cluster.services; service;
         service = service->hh.next) {
        struct request request = request_read(service, model->preset);

        if (request.mode == REQUEST_WANT)
            others_refer(&(struct others){ &sources->directory, &model->cluster, &model->view,
                                           service, &request });
        request_free(&request);
        scratch_release(mark);
    }
    sources->is_filled = true;
}

void source_services_note_problems(struct source_services *sources, const struct model *model,
                                   const struct service *service, struct request *request)
{
    const struct others others = { &sources->directory, &model->cluster, &model->view, service,
                                   request };

    if (!sources->is_filled)
        fill(sources, model);
    others_borrow(&others);
    others_note_hazards(&others);
    if (request->has_nodes && model->cluster.nodes)
        nodes_selected(sources->nodes, service, request);
}

void source_services_free(struct source_services *sources)
{
    nodes_free(&sources->nodes);
    directory_free(&sources->directory);
    *sources = (struct source_services){ 0 };
}
