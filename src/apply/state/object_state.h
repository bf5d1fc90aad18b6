/* One object's desired state, and what is known of its live state. This is a pure state machine:
 * only the object_on_* functions change struct sync.
 *
 * The live object comes from the watch or from a reply, and the watch may lag behind the reply:
 *
 *                            reply, newer than the last event
 *       +------------+  ----------------------------------------->  +----------------+
 *       | FROM_WATCH |                                              | AWAITING_WATCH |--+ an older
 *       +------------+  <-----------------------------------------  +----------------+<-+ event is
 *          |     ^            event, as new as the reply                  |               ignored
 *    reply |     | event                                                  | relist: that event may
 *          v     |                                                        | never come (needs_get)
 *       +------------+                                                    |
 *       | FROM_REPLY |  <-------------------------------------------------+
 *       +------------+
 *
 * In any state, a write whose result is unknown sets needs_get, and the next reply or event clears
 * it. Nothing is written meanwhile. */
#ifndef APPLY_STATE_OBJECT_STATE_H
#define APPLY_STATE_OBJECT_STATE_H

#include "apply/state/manifest.h"
#include "base/hash.h"
#include "k8s/stamp.h"
#include "stream/record.h"

enum desired_kind {
    DESIRED_NOTHING,
    DESIRED_APPLY,
    DESIRED_PATCH,
    DESIRED_REMOVE,
    DESIRED_WITHDRAW, /* remove it if it is still as applied */
};

struct desired {
    enum desired_kind kind;
    struct manifest manifest;
    /* A PATCH or REMOVE applies only to the object with this uid; NULL for any. */
    char *uid;
    char *extras;       /* the record's "after" and "unset" as a JSON object, or NULL */
    struct stamp basis; /* see k8s/stamp.h; a new basis alone does not change the desired state */
    bool ephemeral, update_only, demote_first, owns_annotations;
};

struct observed {
    enum { LIVE_UNKNOWN, LIVE_ABSENT, LIVE_PRESENT } presence;
    struct manifest manifest;
    char *uid, *resource_version;
    bool whole; /* no field is missing that an update would erase */
};

struct sync {
    enum { FROM_WATCH, FROM_REPLY, AWAITING_WATCH } source;
    bool needs_get;    /* the live object may be wrong, and must be read before the next write */
    bool is_our_write; /* the live object is the result of our last write of this desired state */
    bool has_matched;  /* it has matched this desired state, so a further write is a repair */
    bool seen_since_sent;  /* an event has come since the last request was sent */
    uint64_t seen_version; /* of the last event */
    char *deleted_uid;     /* deleted by us, though the watch still shows it */
};

struct object_state {
    UT_hash_handle hh;
    struct identity id; /* owns its texts; the uid and resourceVersion are empty */
    bool watched;       /* the stream shows every change to the object */

    struct desired want;
    struct observed live;
    struct sync sync;
    unsigned repairs; /* in quick succession */
    int64_t repaired_ms;

    /* Staged by the open change, to take effect at its COMMIT. */
    struct object_state *next_staged;
    bool is_staged, has_staged_want;
    struct desired staged_want;
    struct observed staged_live;

    struct write_task *task; /* the writer's, while the object may need a write */
    struct slice_group *group;
    struct object_state *prev_in_group, *next_in_group;
    bool inherited;       /* the first listing had it, and mass_removal.c has not counted it yet */
    size_t counted_ready; /* its part of the count in mass_removal.c */
};

void desired_clear(struct desired *want);
void observed_clear(struct observed *live);

/* Never NULL: empty if there is no text, or if the object lists no endpoints. */
const struct endpoint_set *object_live_endpoints(const struct object_state *item);
const struct endpoint_set *object_desired_endpoints(const struct object_state *item);

/* Makes a manifest of any version of the object, reusing the lists of the known versions. */
struct manifest object_manifest(const struct object_state *item, struct span object);

bool object_lists_endpoints(const struct object_state *item);

/* Whether it is an Endpoints object that only repeats what slices of ours say. */
bool object_is_legacy_copy(const struct object_state *item);

/* Whether it is a Lease in which the pipeline remembers something about a Service. */
bool object_is_memory(const struct object_state *item);

struct stamp observed_stamp(const struct observed *observed);

/* The stamp of the live object. */
struct stamp object_stamp(const struct object_state *item);

/* A label of the wanted object, or failing that of the live one, in scratch. NULL if absent. */
const char *object_label(const struct object_state *item, const char *key);

/* From an APPLY, PATCH, REMOVE or RELEASE record, whose object has this identity. */
struct desired desired_read(const struct object_state *item, const struct record *record,
                            const struct identity *id);

/* A member of the desired state's extras, in scratch. */
const cJSON *desired_list(const struct desired *want, const char *name);

/* The live state of an object. An absent span means that the object does not exist. */
struct observed observed_of(const struct object_state *item, struct span object,
                            const struct identity *id, bool whole);

/* These two take ownership of their last argument, and return whether anything changed. */
bool object_on_desired(struct object_state *item, struct desired want);
bool object_on_event(struct object_state *item, struct observed event);

/* A record has given the desired state again. Returns whether the object must be read, which is so
 * if it is not watched: the last reply may be out of date by now. */
bool object_on_restated(struct object_state *item);

void object_on_send(struct object_state *item);

/* Takes ownership of the server's reply. Returns whether the reply is now the live object; it is
 * not if the watch has brought a newer version meanwhile. */
bool object_on_reply(struct object_state *item, struct observed reply);

/* A write has ended. If it carried the present desired state, no further write is needed. */
void object_on_written(struct object_state *item, bool was_desired_state);

/* The write may or may not have happened. */
void object_on_unknown_result(struct object_state *item);

/* Reports whether the watch has already brought the edit that the write collided with. */
bool object_on_conflict(struct object_state *item);

/* The live object is as desired. */
void object_on_match(struct object_state *item);

/* The watch has listed again. Returns whether an event was awaited, in which case the object must
 * be read. */
bool object_on_relist(struct object_state *item);

/* k8s-apply is stopping, so this ephemeral object is to be deleted. */
void object_on_withdrawal(struct object_state *item);

#endif
