/* Which addresses the Service's slices and Endpoints list, as wanted and as confirmed. */
#include "history/why/history.h"

#include "history/diagnosis/wording.h"
#include "k8s/endpoint.h"
#include "k8s/labels.h"
#include "k8s/subsets.h"
#include "json/scan.h"

static void clear(struct history *history, struct document *document, enum side side)
{
    struct published_address *listing;

    while ((listing = document->listings[side])) {
        document->listings[side] = listing->next_in_document;
        history_mark_dirty(history, listing->endpoint);
        DL_DELETE(listing->endpoint->listings, listing);
        free(listing->name);
        free(listing->reason);
        free(listing->detail);
        free(listing);
    }
}

static void set_present(struct history *history, struct document *document, enum side side,
                        bool present)
{
    clear(history, document, side);
    history->source_kind_stale = history->source_kind_stale || document->present[side] != present;
    document->present[side] = present;
}

static void add(const struct published_address *like, const char *address)
{
    struct published_address *listing = xmalloc(sizeof *listing + strlen(address) + 1);

    *listing = *like;
    listing->name = xstrdup(like->name);
    listing->reason = xstrdup(like->reason);
    listing->detail = xstrdup(like->detail);
    stpcpy(listing->address, address);
    listing->next_in_document = like->document->listings[like->side];
    like->document->listings[like->side] = listing;
    DL_APPEND(like->endpoint->listings, listing);
}

static void add_address(struct history *history, struct published_address *like,
                        const char *address, struct target_ref target)
{
    const bool is_pod = text_equal(target.kind, "Pod") && target.name;
    struct ip_text canonical;
    struct ip addr;

    if (!address)
        return;
    if (ip_parse(address, &addr)) {
        canonical = ip_format(&addr);
        address = canonical.text;
    }
    like->endpoint = history_endpoint(history, is_pod ? target.name : address, is_pod);
    add(like, address);
}

static void read_object(struct history *history, struct document *document, enum side side,
                        const cJSON *json)
{
    const struct offers offers = offers_read(json);
    const cJSON *reasons = published_reasons(json);
    struct published_address like = { .document = document, .side = side };

    set_present(history, document, side, json != NULL);
    for (const struct offer *offer = offers.items; offer < offers.items + offers.count; offer++) {
        const struct explanation why =
            explain_published(endpoint_is_ready(&offer->endpoint) ? NULL : reasons,
                              offer->endpoint.address ? offer->endpoint.address : "");

        like.name =
            (char *)(text_equal(offer->endpoint.target.kind, "Node") ? offer->endpoint.target.name
                                                                     : NULL);
        like.reason = (char *)why.word;
        like.detail = (char *)why.detail;
        like.port = offer->ports.count > 0 ? offer->ports.items[0].number : 0;
        like.ready = endpoint_is_ready(&offer->endpoint);
        add_address(history, &like, offer->endpoint.address, offer->endpoint.target);
    }
}

static void confirm_want(struct history *history, struct document *document)
{
    set_present(history, document, SIDE_CONFIRMED, document->present[SIDE_WANTED]);
    for (const struct published_address *wanted = document->listings[SIDE_WANTED]; wanted;
         wanted = wanted->next_in_document) {
        struct published_address like = *wanted;

        like.side = SIDE_CONFIRMED;
        add(&like, wanted->address);
    }
}

/* A write confirms the want only if no newer want may have come while it was under way. If one may
 * have, the watch will tell. */
static void take_result(struct history *history, struct document *document, const cJSON *result)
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
        set_present(history, document, SIDE_WANTED, false); /* withdrawn on SIGTERM */
        confirm_want(history, document);
    } else if (done && (document->wants <= 1 || history->once) &&
               (document->removing
                    ? !version
                    : document->present[SIDE_WANTED] && version > document->version)) {
        confirm_want(history, document);
        document->version = version;
    }
    document->wants = 0;
    for (enum side side = SIDE_WANTED; side < SIDES; side++)
        for (const struct published_address *l = document->listings[side]; l;
             l = l->next_in_document)
            history_mark_dirty(history, l->endpoint);
}

static void free_document(struct history *history, struct document *document)
{
    clear(history, document, SIDE_WANTED);
    clear(history, document, SIDE_CONFIRMED);
    HASH_DEL(history->documents, document);
    free(document->title);
    free(document->failure);
    free(document);
}

static struct document *document_for(struct history *history, const struct identity *id, bool make)
{
    const char *title = scratch_printf("%s %s", id->kind_name, id->name);
    struct document *document;

    HASH_FIND_STR(history->documents, title, document);
    if (document || !make)
        return document;
    document = xcalloc(1, sizeof *document);
    document->kind = id->kind;
    document->title = xstrdup(title);
    TABLE_ADD(history->documents, document->title, document);
    return document;
}

void published_addresses_update(struct history *history, const struct record *record,
                                const struct identity *id)
{
    const cJSON *labels = json_tree(span_member(id->metadata, "labels"));
    const bool states =
        record->type == RECORD_APPLY || (record_is_seen(record) && record->type != RECORD_DELETED);
    const bool ours =
        states && (id->kind == KIND_ENDPOINTS ||
                   text_equal(json_string(labels, LABEL_SERVICE_NAME), history->name));
    struct document *document = document_for(history, id, ours);

    if (record_is_seen(record))
        history->kinds |= KIND_BIT(id->kind);
    if (!document || record->type == RECORD_PATCH)
        return;
    if (ours) {
        document->checked = text_equal(json_string(labels, LABEL_JOB), "targets");
        document->registered = text_equal(json_string(labels, LABEL_JOB), "self-register");
    }
    if (record->type == RECORD_RESULT) {
        take_result(history, document, record_extras(record));
    } else if (record_is_seen(record)) {
        read_object(history, document, SIDE_CONFIRMED, ours ? json_tree(record->object) : NULL);
        document->version = strtoull(id->resource_version, NULL, 10);
    } else {
        read_object(history, document, SIDE_WANTED, ours ? json_tree(record->object) : NULL);
        document->removing = record->type == RECORD_REMOVE;
        document->wants++;
        if (record->type == RECORD_RELEASE)
            text_replace(&document->failure, NULL);
    }
    if (!document->present[SIDE_WANTED] && !document->present[SIDE_CONFIRMED])
        free_document(history, document);
}

/* Slices carry the traffic, so Endpoints count only where no slice is wanted, or there is none. */
struct source_kind published_source_kind(const struct history *history)
{
    struct source_kind source_kind = { KIND_ENDPOINTS, { false, false } };
    unsigned present[SIDES] = { 0 }, deciding;

    for (const struct document *d = history->documents; d; d = d->hh.next) {
        for (enum side side = SIDE_WANTED; side < SIDES; side++)
            present[side] |= d->present[side] ? KIND_BIT(d->kind) : 0;
        /* A pod that registers itself says nothing of the others. The cosmos preset's Endpoints
         * carry no label of ours. */
        if (d->present[SIDE_WANTED] && !d->registered)
            source_kind
                .wants[d->checked || (history->checked && !history->service->selector.count)] =
                true;
    }
    deciding = present[SIDE_WANTED] ? present[SIDE_WANTED] : present[SIDE_CONFIRMED];
    if (deciding != KIND_BIT(KIND_ENDPOINTS) && (deciding || history->kinds & KIND_BIT(KIND_SLICE)))
        source_kind.kind = KIND_SLICE;
    return source_kind;
}

void published_addresses_free(struct history *history)
{
    while (history->documents)
        free_document(history, history->documents);
}
