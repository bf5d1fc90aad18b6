#include "why/model/lenders.h"

#include "targets/other_services.h"

static void ignore_change(struct directory *directory, const char *key)
{
    (void)directory;
    (void)key;
}

static void load(struct lenders *lenders, const struct model *model, const struct item *item)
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
        directory_update_service(&lenders->directory, &change);
    else if (item->kind == API_SLICE)
        directory_update_slice(&lenders->directory, &change);
    else
        nodes_update(&lenders->nodes, &change);
}

static void fill(struct lenders *lenders, const struct model *model)
{
    const struct scratch_mark mark = scratch_mark();

    lenders->directory.changed = ignore_change;
    for (const struct item *item = model->items; item; item = item->hh.next) {
        if (item->text &&
            (item->kind == API_SERVICE || item->kind == API_SLICE || item->kind == API_NODE))
            load(lenders, model, item);
        scratch_release(mark);
    }
    /* The targets job needs these references to find Services that list each other in a loop. */
    for (const struct service *service = model->cluster.services; service;
         service = service->hh.next) {
        struct request request = request_read(service, model->preset);

        if (request.mode == REQUEST_WANT)
            others_refer(&(struct others){ &lenders->directory, &model->cluster, &model->view,
                                           service, &request });
        request_free(&request);
        scratch_release(mark);
    }
    lenders->is_filled = true;
}

void lenders_note_problems(struct lenders *lenders, const struct model *model,
                           const struct service *service, struct request *request)
{
    const struct others others = { &lenders->directory, &model->cluster, &model->view, service,
                                   request };

    if (!lenders->is_filled)
        fill(lenders, model);
    others_borrow(&others);
    others_note_hazards(&others);
    if (request->has_nodes && model->cluster.nodes)
        nodes_selected(lenders->nodes, service, request);
}

void lenders_free(struct lenders *lenders)
{
    nodes_free(&lenders->nodes);
    directory_free(&lenders->directory);
    *lenders = (struct lenders){ 0 };
}
