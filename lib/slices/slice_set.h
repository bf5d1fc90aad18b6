/* The slices and wanted endpoints of one Service: the data that layout.c arranges, emit.c writes
 * out and reconciler.c keeps in step with the cluster. Only lib/slices includes this. */
#ifndef SLICES_SLICE_SET_H
#define SLICES_SLICE_SET_H

#include "base/hash.h"
#include "base/hashset.h"
#include "base/workqueue.h"
#include "slices/reconciler.h"

/* The endpoints that can share a slice: one family, one set of ports. */
struct port_group {
    struct port_group *prev, *next;
    uint64_t hash;
    enum family family;
    char *ports; /* JSON */
    size_t users;
};

struct slice_entry {
    uint64_t id;
    uint64_t value;           /* the hash of its JSON */
    struct port_group *group; /* NULL once dropped; the flush then frees it */
    struct slice *slice;      /* the slice that lists it, or NULL */
    struct packed_endpoint *endpoint;
    char *reason;            /* why it is not ready, or NULL */
    const char *connections; /* its word in ANNOTATION_CONNECTIONS, or NULL */
    bool marked;
};

struct slice_entries {
    struct slice_entry **items;
    size_t count, room;
};

struct live_endpoint {
    uint64_t identity, value, hint;
};

/* What is remembered of a live slice of ours: hashes suffice, since adopting it means finding the
 * same endpoints among the wanted ones. */
struct live_slice {
    char *uid, *owner_uid, *ports;
    enum family family;
    uint64_t group_hash, labels_hash;
    uint64_t content; /* the sum of content_hash over its endpoints */
    bool foreign;     /* another writer made it: it matches none of our recent layouts */
    size_t count;
    struct live_endpoint endpoints[];
};

/* One slice name, which may be live, desired or both. Other managers' slices are kept only so that
 * their names are not reused. */
struct slice {
    UT_hash_handle hh;
    struct slice *prev, *next;
    struct slice_set *slice_set; /* NULL if it is not ours */
    bool exists;
    struct live_slice *live;
    struct stamp latest;  /* of the version that was seen last, which may be an old copy */
    struct stamp newest;  /* the stamp with the highest number seen on the slice */
    int64_t basis_number; /* newest.number, as of the last slice_set_base_on */

    struct port_group *group; /* NULL if it is not wanted */
    char *ports;              /* JSON in the live slice's order, or NULL for the group's */
    struct slice_entries entries;
    bool dirty;             /* it needs a write anyway, so new endpoints go here first */
    bool notes_connections; /* it has had ANNOTATION_CONNECTIONS, which must be unset by name */
    bool touched;           /* it may differ from what was emitted */

    enum { EMITTED_NOTHING, EMITTED_APPLY, EMITTED_REMOVE } emitted;
    uint64_t emitted_layout, emitted_template;
    struct stamp emitted_basis;
    const char *name;
    char key[];
};

enum { PAST_LAYOUTS = 64 };

struct slice_set {
    UT_hash_handle hh;
    struct reconciler *reconciler;
    struct work work; /* in the queue for the next flush */
    bool open;
    bool adopted; /* the layout has been taken from the live slices */
    enum { SLICES_LEAVES, SLICES_WANTS, SLICES_REMOVES } mode;

    char *owner_uid, *labels, *annotations, *trigger_time;
    uint64_t labels_hash, template_hash;
    struct stamp basis;
    unsigned placeholders;
    bool terminating, demote_first;

    struct hashset by_id;
    struct slice_entries unassigned;
    uint64_t content;
    struct port_group *groups;
    struct slice *slices;

    /* Hashes of layouts that were emitted and then replaced. Adopting a late watch event for one of
     * them would undo a newer write. */
    uint64_t *past_layouts;
    size_t past_count;

    char *namespace;
    const char *service;
    char key[];
};

struct reconciler {
    struct reconciler_rules rules;
    struct emitter *emitter;
    struct slice_set *slice_sets;
    struct work_queue queue;
    struct slice *slices;
    struct buf text; /* reused for rendering */
};

void slice_set_enqueue(struct slice_set *slice_set);
struct slice *slice_find(const struct reconciler *reconciler, const char *key);
struct slice *slice_add(struct reconciler *reconciler, const char *key);
void slice_move(struct slice *slice, struct slice_set *slice_set); /* NULL if it is not ours */
struct slice *slice_new(struct slice_set *slice_set, uint64_t seed);
uint64_t labels_hash(const cJSON *labels);

uint64_t entry_identity(const struct slice_entry *entry);
void entries_push(struct slice_entries *list, struct slice_entry *entry);
uint64_t group_hash(enum family family, struct ports ports);
uint64_t hint_hash(const struct endpoint *endpoint);
uint64_t content_hash(uint64_t group, uint64_t value);
struct port_group *slice_set_hold_group(struct slice_set *slice_set, enum family family,
                                        struct ports ports);
void slice_set_release_group(struct slice_set *slice_set, struct port_group *group);
void slice_assign_group(struct slice *slice, struct port_group *group);
void slice_evict(struct slice *slice); /* no longer wanted: its entries become unassigned */
void slice_set_free_entry(struct slice_set *slice_set, struct slice_entry *entry);
void slice_set_forget_entries(struct slice_set *slice_set);
bool slice_has_owner(const struct slice *slice); /* it is live, with the template's owner */

#endif
