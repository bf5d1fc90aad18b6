#include "why/model/published.h"

#include "k8s/labels.h"
#include "k8s/subsets.h"
#include "json/scan.h"

const char *endpoint_key(const char *name, bool is_pod)
{
    return table_key(is_pod ? "pod" : "target", name);
}

const char *published_text(const struct item *item, enum listing_side side)
{
    return side == SIDE_WANTED ? item->publication->wanted : item->text;
}

const char *published_text_in_force(const struct model *model, const struct item *item)
{
    const struct slice_state *p = item->publication;

    if (!p->wanted || p->failure || (model->shows_writes && !model->once))
        return item->text;
    return model->once || !item->text ? p->wanted : item->text;
}

static const char *keep(struct listed_endpoints *list, const char *text)
{
    if (!text)
        return NULL;
    texts_add(&list->texts, text);
    return list->texts.items[list->texts.count - 1];
}

/* The annotation has "WORD: DETAIL" or "WORD" for an address. */
static void add_address(struct listed_endpoints *list, const struct offer *offer,
                        const cJSON *reasons)
{
    const struct target_ref *target = &offer->endpoint.target;
    const bool is_pod = text_equal(target->kind, "Pod") && target->name;
    const char *reason = json_filled(reasons, offer->endpoint.address);
    const char *colon = reason ? strstr(reason, ": ") : NULL;
    struct ip parsed;
    const char *address =
        keep(list, ip_parse(offer->endpoint.address, &parsed) ? ip_format(&parsed).text
                                                              : offer->endpoint.address);

    list->items[list->count++] = (struct listed_endpoint){
        .key = keep(list, endpoint_key(is_pod ? target->name : address, is_pod)),
        .address = address,
        .node_name = keep(list, text_equal(target->kind, "Node") ? target->name : NULL),
        .reason = keep(list, colon ? scratch_copy(reason, (size_t)(colon - reason)) : reason),
        .detail = keep(list, colon ? colon + 2 : NULL),
        .port = offer->ports.count > 0 ? offer->ports.items[0].number : 0,
        .ready = endpoint_is_ready(&offer->endpoint),
    };
}

const struct listed_endpoints *listed_endpoints_of(const struct item *item, enum listing_side side)
{
    struct listed_endpoints *list = &item->publication->addresses[side];
    const struct scratch_mark mark = scratch_mark();
    const cJSON *json = list->is_read ? NULL : json_tree(span_of(published_text(item, side)));

    if (json) {
        const struct offers offers = offers_read(json);
        const char *text = json_text(json_at(json, "metadata.annotations"), ANNOTATION_REASONS);
        const cJSON *reasons = json_parse(span_of(text), NULL);

        list->items = xcalloc(offers.count, sizeof *list->items);
        for (size_t i = 0; i < offers.count; i++)
            if (offers.items[i].endpoint.address)
                add_address(list, &offers.items[i], reasons);
    }
    list->is_read = true;
    scratch_release(mark);
    return list;
}

static void forget_addresses(struct slice_state *publication)
{
    for (enum listing_side side = SIDE_WANTED; side < SIDES; side++) {
        free(publication->addresses[side].items);
        texts_free(&publication->addresses[side].texts);
        publication->addresses[side] = (struct listed_endpoints){ 0 };
    }
}

/* A successful write shows that the server has the wanted text, unless a newer APPLY came while the
 * write was under way. In that case only the watch can tell what the server has. */
static void take_result(struct item *item, const cJSON *result, bool once)
{
    struct slice_state *p = item->publication;
    const char *outcome = json_text(result, "outcome"), *words = json_filled(result, "message");
    const uint64_t version = strtoull(json_text(result, "resourceVersion"), NULL, 10);
    const bool done = strcmp(outcome, "ok") == 0;
    bool harmless;

    p->is_refused = strcmp(outcome, "rejected") == 0 || strcmp(outcome, "forbidden") == 0 ||
                    strcmp(outcome, "namespace-terminating") == 0;
    harmless = done || strcmp(outcome, "planned") == 0 || strcmp(outcome, "gone") == 0 ||
               strcmp(outcome, "conflict") == 0;
    text_replace(&p->failure, harmless ? NULL : words ? words : outcome);
    if (done && p->is_registered && strcmp(json_text(result, "action"), "delete") == 0) {
        text_replace(&p->wanted, NULL); /* it was withdrawn on SIGTERM */
        text_replace(&item->text, NULL);
    } else if (done && (p->wants <= 1 || once) &&
               (p->is_removing ? !version : p->wanted && version > p->version)) {
        text_replace(&item->text, p->wanted);
        p->version = version;
    }
    p->wants = 0;
}

void publication_update(struct item *item, const struct record *record, bool once)
{
    struct slice_state *p = item->publication;

    if (record->type == RECORD_RESULT) {
        take_result(item, record_extras(record), once);
    } else if (record->type != RECORD_PATCH) {
        free(p->wanted);
        p->wanted = record->type == RECORD_APPLY ? span_dup(record->object) : NULL;
        p->is_removing = record->type == RECORD_REMOVE;
        p->wants++;
        if (record->type == RECORD_RELEASE)
            text_replace(&p->failure, NULL);
    }
}

const char *publication_refresh(const struct item *item)
{
    struct slice_state *p = item->publication;
    const char *text = p->wanted ? p->wanted : item->text;
    const struct span labels =
        span_member(span_member(span_of(text ? text : "{}"), "metadata"), "labels");
    const char *job = json_decode(span_member(labels, LABEL_JOB));

    forget_addresses(p);
    p->is_checked = text_equal(job, "targets");
    p->is_registered = text_equal(job, "self-register");
    return item->kind == API_ENDPOINTS ? item->name
                                       : json_decode(span_member(labels, LABEL_SERVICE_NAME));
}

void publication_free(struct slice_state *publication)
{
    if (!publication)
        return;
    forget_addresses(publication);
    free(publication->wanted);
    free(publication->failure);
    free(publication);
}
