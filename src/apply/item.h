/* One object: what is wanted of it, what is known of it, and how a late echo is told from an edit.
 */
#ifndef ITEM_H
#define ITEM_H

#include "doc.h"
#include "record.h"
#include "table.h"

enum want_kind {
    WANT_NOTHING,
    WANT_APPLY,
    WANT_PATCH,
    WANT_REMOVE,
    WANT_WITHDRAW, /* remove it if it is still as applied */
};

struct want {
    enum want_kind kind;
    struct doc doc;
    char *uid;    /* the only incarnation that a PATCH or REMOVE is meant for, or NULL */
    char *extras; /* the record's "after" and "unset" as a JSON object, or NULL */
    bool ephemeral, update_only, demote_first, owns_annotations;
};

struct live {
    enum { LIVE_UNKNOWN, LIVE_ABSENT, LIVE_PRESENT } presence;
    struct doc doc;
    char *uid, *resource_version;
    bool whole; /* no field is missing that an update would erase */
};

struct item {
    UT_hash_handle hh;
    struct identity id; /* its texts are the item's, and it has no uid or resourceVersion */
    bool watched;       /* the stream tells of every change to it */

    struct want want;
    struct live live;
    bool doubtful;    /* live may be wrong, and must be read before the next write */
    bool learnt;      /* live came in a reply, and not in an event */
    bool satisfied;   /* live is what the server made of this very want */
    bool was_right;   /* live has matched this want, so a further write is a repair */
    unsigned repairs; /* in quick succession */
    int64_t repaired_ms;

    /* While we know more than the watch has shown, older events are echoes and are ignored. */
    bool ahead;
    char *buried_uid;      /* deleted by us, though the watch still shows it */
    uint64_t seen_version; /* of the last event */
    bool seen_since_sent;

    /* The change that is still open. */
    struct item *next_staged;
    bool is_staged, has_staged_want;
    struct want staged_want;
    struct live staged_live;

    struct task *task; /* the writer's, while the item may need a write */
    struct kin *kin;
    struct item *prev_kin, *next_kin;
    bool inherited;       /* it was in the first listing, and has yet to be counted */
    size_t counted_ready; /* among all ready endpoints */
};

/* Adds a member to an open object, as the bytes that it came in. */
void member_add(struct buf *object, const struct member_span *member);

void want_clear(struct want *want);
void live_clear(struct live *live);

/* Never NULL: empty if there is no text, or if the item lists no endpoints. */
const struct roster *item_live_roster(const struct item *item);
const struct roster *item_wanted_roster(const struct item *item);

/* Some version of the item's object. */
struct doc item_doc(const struct item *item, struct span object);

bool item_lists_endpoints(const struct item *item);

/* Whether it is an Endpoints object that only repeats what slices of ours say. */
bool item_is_twin(const struct item *item);

/* A label of the wanted object, or failing that of the live one, in scratch. NULL if absent. */
const char *item_label(const struct item *item, const char *key);

/* From an APPLY, PATCH, REMOVE or RELEASE record, whose object has this identity. */
struct want want_read(const struct item *item, const struct record *record,
                      const struct identity *id);

/* A member of the want's extras, in scratch. */
const cJSON *want_list(const struct want *want, const char *name);

/* An object that is there, or, if object is absent, one that is not. */
struct live live_of(const struct item *item, struct span object, const struct identity *id,
                    bool whole);

/* Each of these takes over its last argument. The first two report whether anything changed. */
bool item_take_want(struct item *item, struct want want);
bool item_take_event(struct item *item, struct live event);

/* What a reply of the server says. False if the watch has meanwhile told something newer. */
bool item_take_reply(struct item *item, struct live reply);

/* After a relist, an echo that has not come may never come. Reports whether one was awaited. */
bool item_give_up_on_echo(struct item *item);

#endif
