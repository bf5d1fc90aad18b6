/* Which addresses the Service's slices and Endpoints list, as wanted and as confirmed. */
#include "dossier.h"

#include "endpoint.h"
#include "names.h"
#include "scan.h"

static void clear(struct dossier *dossier, struct document *document, enum side side)
{
    struct listing *listing;

    while ((listing = document->listings[side])) {
        document->listings[side] = listing->next_in_document;
        subject_mark(dossier, listing->subject);
        DL_DELETE(listing->subject->listings, listing);
        free(listing);
    }
}

static void set_present(struct dossier *dossier, struct document *document, enum side side,
                        bool present)
{
    clear(dossier, document, side);
    dossier->regime_stale = dossier->regime_stale || document->present[side] != present;
    document->present[side] = present;
}

static void add(const struct listing *like, const char *address)
{
    struct listing *listing = xmalloc(sizeof *listing + strlen(address) + 1);

    *listing = *like;
    stpcpy(listing->address, address);
    listing->next_in_document = like->document->listings[like->side];
    like->document->listings[like->side] = listing;
    DL_APPEND(like->subject->listings, listing);
}

static void add_address(struct dossier *dossier, struct listing *like, const char *address,
                        struct target_ref target)
{
    const bool is_pod = text_equal(target.kind, "Pod") && target.name;
    struct addr_text canonical;
    struct addr addr;

    if (!address)
        return;
    if (addr_parse(address, &addr)) {
        canonical = addr_format(&addr);
        address = canonical.text;
    }
    like->subject = subject_touch(dossier, is_pod ? target.name : address, is_pod);
    add(like, address);
}

static int32_t first_port(const cJSON *holder)
{
    return (int32_t)json_int(cJSON_GetArrayItem(json_array(holder, "ports"), 0), "port", 0);
}

static void read_subset(struct dossier *dossier, struct listing *like, const cJSON *subset)
{
    like->port = first_port(subset);
    for (int ready = 0; ready <= 1; ready++) {
        const cJSON *items = json_array(subset, ready ? "addresses" : "notReadyAddresses"), *item;

        like->ready = ready;
        cJSON_ArrayForEach(item, items)
            add_address(dossier, like, json_filled(item, "ip"),
                        target_ref_read(json_get(item, "targetRef")));
    }
}

static void read_object(struct dossier *dossier, struct document *document, enum side side,
                        const cJSON *json)
{
    const cJSON *endpoints = json_array(json, "endpoints"), *subsets = json_array(json, "subsets");
    struct listing like = { .document = document, .side = side, .port = first_port(json) };
    const cJSON *item;

    set_present(dossier, document, side, json != NULL);
    cJSON_ArrayForEach(item, endpoints) {
        const struct endpoint endpoint = endpoint_read(item);

        like.ready = endpoint_is_ready(&endpoint);
        add_address(dossier, &like, endpoint.address, endpoint.target);
    }
    cJSON_ArrayForEach(item, subsets)
        read_subset(dossier, &like, item);
}

static void confirm_want(struct dossier *dossier, struct document *document)
{
    set_present(dossier, document, SIDE_CONFIRMED, document->present[SIDE_WANTED]);
    for (const struct listing *wanted = document->listings[SIDE_WANTED]; wanted;
         wanted = wanted->next_in_document) {
        struct listing like = *wanted;

        like.side = SIDE_CONFIRMED;
        add(&like, wanted->address);
    }
}

/* A write confirms the want only if no newer want may have come while it was under way. If one may
 * have, the watch will tell. */
static void take_result(struct dossier *dossier, struct document *document, const cJSON *result)
{
    const char *outcome = json_text(result, "outcome"), *words = json_filled(result, "message");
    const uint64_t version = strtoull(json_text(result, "resourceVersion"), NULL, 10);
    const bool done = strcmp(outcome, "ok") == 0;
    const bool harmless = done || strcmp(outcome, "gone") == 0 || strcmp(outcome, "planned") == 0 ||
                          strcmp(outcome, "conflict") == 0;

    text_replace(&document->failure, harmless ? NULL : words ? words : outcome);
    document->refused = strcmp(outcome, "rejected") == 0 || strcmp(outcome, "forbidden") == 0 ||
                        strcmp(outcome, "namespace-terminating") == 0;
    if (done && document->registered && strcmp(json_text(result, "action"), "delete") == 0) {
        set_present(dossier, document, SIDE_WANTED, false); /* withdrawn on SIGTERM */
        confirm_want(dossier, document);
    } else if (done && (document->wants <= 1 || dossier->once) &&
               (document->removing
                    ? !version
                    : document->present[SIDE_WANTED] && version > document->version)) {
        confirm_want(dossier, document);
        document->version = version;
    }
    document->wants = 0;
    for (enum side side = SIDE_WANTED; side < SIDES; side++)
        for (const struct listing *l = document->listings[side]; l; l = l->next_in_document)
            subject_mark(dossier, l->subject);
}

static void free_document(struct dossier *dossier, struct document *document)
{
    clear(dossier, document, SIDE_WANTED);
    clear(dossier, document, SIDE_CONFIRMED);
    HASH_DEL(dossier->documents, document);
    free(document->title);
    free(document->failure);
    free(document);
}

static struct document *document_for(struct dossier *dossier, const struct identity *id, bool make)
{
    const char *title = scratch_printf("%s %s", id->kind_name, id->name);
    struct document *document;

    HASH_FIND_STR(dossier->documents, title, document);
    if (document || !make)
        return document;
    document = xcalloc(1, sizeof *document);
    document->kind = id->kind;
    document->title = xstrdup(title);
    TABLE_ADD(dossier->documents, document->title, document);
    return document;
}

void listings_take(struct dossier *dossier, const struct record *record, const struct identity *id)
{
    const cJSON *labels = json_tree(span_member(id->metadata, "labels"));
    const bool states =
        record->type == RECORD_APPLY || (record_is_seen(record) && record->type != RECORD_DELETED);
    const bool ours =
        states && (id->kind == KIND_ENDPOINTS ||
                   text_equal(json_string(labels, LABEL_SERVICE_NAME), dossier->name));
    struct document *document = document_for(dossier, id, ours);

    if (record_is_seen(record))
        dossier->kinds |= KIND_BIT(id->kind);
    if (!document || record->type == RECORD_PATCH)
        return;
    if (ours) {
        document->checked = text_equal(json_string(labels, LABEL_JOB), "targets");
        document->registered = text_equal(json_string(labels, LABEL_JOB), "self-register");
    }
    if (record->type == RECORD_RESULT) {
        take_result(dossier, document, record_extras(record));
    } else if (record_is_seen(record)) {
        read_object(dossier, document, SIDE_CONFIRMED, ours ? json_tree(record->object) : NULL);
        document->version = strtoull(id->resource_version, NULL, 10);
    } else {
        read_object(dossier, document, SIDE_WANTED, ours ? json_tree(record->object) : NULL);
        document->removing = record->type == RECORD_REMOVE;
        document->wants++;
        if (record->type == RECORD_RELEASE)
            text_replace(&document->failure, NULL);
    }
    if (!document->present[SIDE_WANTED] && !document->present[SIDE_CONFIRMED])
        free_document(dossier, document);
}

/* Slices carry the traffic, so Endpoints count only where no slice is wanted, or there is none. */
struct regime listings_regime(const struct dossier *dossier)
{
    struct regime regime = { KIND_ENDPOINTS, { false, false } };
    unsigned present[SIDES] = { 0 }, deciding;

    for (const struct document *d = dossier->documents; d; d = d->hh.next) {
        for (enum side side = SIDE_WANTED; side < SIDES; side++)
            present[side] |= d->present[side] ? KIND_BIT(d->kind) : 0;
        /* A pod that registers itself says nothing of the others. The cosmos preset's Endpoints
         * carry no label of ours. */
        if (d->present[SIDE_WANTED] && !d->registered)
            regime.wants[d->checked || (dossier->checked && !dossier->service->selector.count)] =
                true;
    }
    deciding = present[SIDE_WANTED] ? present[SIDE_WANTED] : present[SIDE_CONFIRMED];
    if (deciding != KIND_BIT(KIND_ENDPOINTS) && (deciding || dossier->kinds & KIND_BIT(KIND_SLICE)))
        regime.kind = KIND_SLICE;
    return regime;
}

void listings_free(struct dossier *dossier)
{
    while (dossier->documents)
        free_document(dossier, dossier->documents);
}
