/* Packs Services' endpoints into EndpointSlices, for ep-compute and ep-health alike.
 *
 * The caller adds and drops a Service's endpoints as they change, and shows the reconciler every
 * live slice. A flush then emits APPLY, REMOVE and RELEASE for only those slices whose desired
 * state has changed. If the live slices already list the desired endpoints, their layout is
 * adopted. */
#ifndef SLICES_RECONCILER_H
#define SLICES_RECONCILER_H

#include "k8s/endpoint.h"
#include "k8s/stamp.h"
#include "stream/emitter.h"

struct reconciler; /* one job's slices */
struct slice_set;  /* one Service's */

/* Texts are borrowed for the life of the reconciler. */
struct reconciler_rules {
    const char *manager;  /* the managed-by label */
    const char *job;      /* the job label, or NULL for slices that carry none */
    enum kind owner_kind; /* KIND_SERVICE, or KIND_ENDPOINTS for mirrored slices */
    size_t max_endpoints;
    bool sweeps;           /* remove our slices of any Service that has no open slice set */
    bool owns_annotations; /* the template's annotations replace all others */
};

/* What all of a Service's slices share. Copied by slice_set_want. */
struct slice_template {
    const char *owner_uid; /* "" writes no owner reference */
    const cJSON *labels;   /* the service-name, managed-by and job labels are set over these */
    const cJSON *annotations;
    unsigned placeholders; /* FAMILY_BITs that get an empty slice when they have no endpoint */
    bool terminating;      /* the owner is being deleted: create nothing */
    bool demote_first;     /* withdrawals are written before any endpoint becomes ready */
};

struct reconciler *reconciler_new(const struct reconciler_rules *rules, struct emitter *emitter);
void reconciler_free(struct reconciler *reconciler);

/* Records a live slice, ours or not. A NULL slice means that it was deleted. Its
 * endpoints may be raw, as json_tree_leaving leaves them. */
void reconciler_seen(struct reconciler *reconciler, const struct identity *id, const cJSON *slice);

/* Whether a live slice with this metadata is one of those that these rules manage. */
bool reconciler_claims(const struct reconciler_rules *rules, const cJSON *metadata);

/* Call only while the view is whole. */
void reconciler_flush(struct reconciler *reconciler);

/* The slice set is the caller's until slice_set_close. It starts as after slice_set_leave. */
struct slice_set *slice_set_open(struct reconciler *reconciler, const char *namespace,
                                 const char *service);
void slice_set_close(struct slice_set *slice_set);

/* What the next flush does with the Service's slices: keep them right, leave them as they are, or
 * remove them. After the last two it also forgets the endpoints. */
void slice_set_want(struct slice_set *slice_set, const struct slice_template *template);
void slice_set_leave(struct slice_set *slice_set);
void slice_set_remove(struct slice_set *slice_set);

/* Adds, changes or drops the endpoint that the caller knows by this id. */
void slice_set_put(struct slice_set *slice_set, uint64_t id, const struct endpoint *endpoint,
                   struct ports ports);
void slice_set_drop(struct slice_set *slice_set, uint64_t id);

/* Notes why an endpoint is not ready, or NULL. The reason is written with its slice's next write,
 * but causes no write. */
void slice_set_explain(struct slice_set *slice_set, uint64_t id, const char *reason);

/* Sets an endpoint's value in ANNOTATION_CONNECTIONS to a constant string, or NULL. A change causes
 * a write. */
void slice_set_note_connections(struct slice_set *slice_set, uint64_t id, const char *word);

/* To replace all endpoints: call slice_set_mark, put every endpoint, and call slice_set_sweep to
 * drop the others. */
void slice_set_mark(struct slice_set *slice_set);
void slice_set_sweep(struct slice_set *slice_set);

/* Puts the trigger-time annotation on whatever the next flush writes. */
void slice_set_note_trigger_time(struct slice_set *slice_set, const char *time);

/* Says that the desired endpoints now take the live slices into account (see k8s/stamp.h). From now
 * on, each APPLY has a basis with this series. Its number is the slice's own, or the one given here
 * for a new slice. The APPLY of a slice that another series has written is emitted again. */
void slice_set_base_on(struct slice_set *slice_set, struct stamp basis);

/* Says that another writer has created the live slice with this name. If the present layout does
 * not use that slice, the next flush adopts the live slices again, so that it does not replace the
 * slice with a new one. */
void slice_set_make_room_for(struct slice_set *slice_set, const char *name);

/* Adds the member "after" of an APPLY that must wait for the writes of these slices. */
void slice_set_put_after(const struct slice_set *slice_set, struct buf *out);

/* Whether a live slice has the template's owner. */
bool slice_set_is_published(const struct slice_set *slice_set);

/* Whether such a slice was written by someone else, or before we started, and not yet adopted. */
bool slice_set_has_foreign_write(const struct slice_set *slice_set);

/* The zone hints in those slices, in scratch. A hint is hash_text(0, zone), or 0 for none. */
struct live_hints {
    const struct live_hint {
        uint64_t identity, zone;
    } * items;
    size_t count;
};

struct live_hints slice_set_live_hints(const struct slice_set *slice_set, enum family family);
uint64_t live_hint_of(struct live_hints hints, const struct endpoint *endpoint);

/* The zone hint that this endpoint was last put with. */
uint64_t slice_set_hint(const struct slice_set *slice_set, uint64_t id);

#endif
