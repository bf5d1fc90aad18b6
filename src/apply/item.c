#include "item.h"

#include "names.h"

void member_add(struct buf *object, const struct member_span *member)
{
    json_add_raw(object, (struct span){ member->key.p - 1, member->key.len + 2 });
    buf_add_char(object, ':');
    buf_add_span(object, member->value);
}

void want_clear(struct want *want)
{
    doc_clear(&want->doc);
    free(want->uid);
    free(want->extras);
    *want = (struct want){ 0 };
}

void live_clear(struct live *live)
{
    doc_clear(&live->doc);
    free(live->uid);
    free(live->resource_version);
    *live = (struct live){ 0 };
}

bool item_lists_endpoints(const struct item *item)
{
    return item->id.kind == KIND_SLICE || item->id.kind == KIND_ENDPOINTS;
}

const struct roster *item_live_roster(const struct item *item)
{
    return doc_roster(&item->live.doc);
}

const struct roster *item_wanted_roster(const struct item *item)
{
    return item->want.kind == WANT_APPLY ? doc_roster(&item->want.doc) : &roster_of_nobody;
}

struct doc item_doc(const struct item *item, struct span object)
{
    const struct doc *live = item->staged_live.doc.frame ? &item->staged_live.doc : &item->live.doc;

    return doc_of(object, item->id.kind, (struct likeness){ item->want.doc.roster, live->roster });
}

const char *item_label(const struct item *item, const char *key)
{
    const struct doc *doc = item->want.kind == WANT_APPLY ? &item->want.doc : &item->live.doc;

    return json_decode(span_member(span_member(doc_metadata(doc), "labels"), key));
}

bool item_is_twin(const struct item *item)
{
    return item->id.kind == KIND_ENDPOINTS && item_label(item, LABEL_JOB) &&
           item_label(item, LABEL_SKIP_MIRROR);
}

struct want want_read(const struct item *item, const struct record *record,
                      const struct identity *id)
{
    const cJSON *extras = record_extras(record);
    struct want want = {
        .kind = record->type == RECORD_APPLY   ? WANT_APPLY
                : record->type == RECORD_PATCH ? WANT_PATCH
                                               : WANT_REMOVE,
        .ephemeral = json_tristate(extras, "ephemeral") == TRI_TRUE,
        .update_only = json_tristate(extras, "updateOnly") == TRI_TRUE,
        .demote_first = json_tristate(extras, "demoteFirst") == TRI_TRUE,
        .owns_annotations = json_tristate(extras, "ownsAnnotations") == TRI_TRUE,
    };

    if (record->type == RECORD_RELEASE)
        return (struct want){ .kind = WANT_NOTHING };
    if (want.kind != WANT_REMOVE)
        want.doc = item_doc(item, record->object);
    if (want.kind != WANT_APPLY && *id->uid)
        want.uid = xstrdup(id->uid);
    if (json_array(extras, "after") || json_array(extras, "unset")) {
        struct buf text = { 0 };

        json_add_tree(&text, extras);
        want.extras = buf_take(&text);
    }
    return want;
}

const cJSON *want_list(const struct want *want, const char *name)
{
    return json_array(json_tree(span_of(want->extras)), name);
}

struct live live_of(const struct item *item, struct span object, const struct identity *id,
                    bool whole)
{
    return (struct live){ .presence = object.p ? LIVE_PRESENT : LIVE_ABSENT,
                          .doc = item_doc(item, object),
                          .uid = xstrdup(id->uid),
                          .resource_version = xstrdup(id->resource_version),
                          .whole = whole };
}

/* Versions of one object are compared as numbers, as every server's are; anything else is 0. */
static uint64_t version_of(const struct live *live)
{
    return live->resource_version ? strtoull(live->resource_version, NULL, 10) : 0;
}

bool item_take_want(struct item *item, struct want want)
{
    const struct want *old = &item->want;
    const bool same = old->kind == want.kind && doc_equal(&old->doc, &want.doc) &&
                      text_equal(old->uid, want.uid) && text_equal(old->extras, want.extras) &&
                      old->update_only == want.update_only &&
                      old->owns_annotations == want.owns_annotations;

    want_clear(&item->want);
    item->want = want;
    if (!same)
        item->satisfied = item->was_right = false;
    return !same;
}

static bool is_echo(const struct item *item, const struct live *event)
{
    if (!item->ahead)
        return false;
    if (item->buried_uid)
        return event->presence == LIVE_PRESENT && text_equal(event->uid, item->buried_uid);
    return version_of(event) != 0 && version_of(event) < version_of(&item->live);
}

static void replace_live(struct item *item, struct live live)
{
    if (live.presence != item->live.presence || version_of(&live) == 0 ||
        !text_equal(live.resource_version, item->live.resource_version))
        item->satisfied = false;
    live_clear(&item->live);
    item->live = live;
    item->doubtful = false;
}

bool item_take_event(struct item *item, struct live event)
{
    item->seen_version = version_of(&event);
    if (is_echo(item, &event)) {
        live_clear(&event);
        return false;
    }
    /* The echo of an earlier write says nothing about a later one whose fate is unknown. */
    const bool doubtful = item->doubtful && item->ahead &&
                          text_equal(event.resource_version, item->live.resource_version);

    replace_live(item, event);
    item->doubtful = doubtful;
    item->seen_since_sent = true;
    item->ahead = item->learnt = false;
    text_replace(&item->buried_uid, NULL);
    return true;
}

bool item_take_reply(struct item *item, struct live reply)
{
    const bool present = reply.presence == LIVE_PRESENT;
    const bool was_present = item->live.presence == LIVE_PRESENT;
    const bool outdated = present ? version_of(&reply) <= item->seen_version
                                  : !was_present || !text_equal(reply.uid, item->live.uid);

    if (item->seen_since_sent && outdated) {
        item->doubtful = false;
        live_clear(&reply);
        return false;
    }
    if (present) {
        item->ahead = item->watched && version_of(&reply) > item->seen_version;
        text_replace(&item->buried_uid, NULL);
    } else if (was_present && item->watched) {
        item->ahead = true;
        text_replace(&item->buried_uid, item->live.uid);
    }
    replace_live(item, reply);
    item->learnt = true;
    return true;
}

bool item_give_up_on_echo(struct item *item)
{
    if (!item->ahead)
        return false;
    item->ahead = false;
    item->doubtful = true;
    text_replace(&item->buried_uid, NULL);
    return true;
}
