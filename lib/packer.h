/* The insides of packing.h, shared by packing.c (live slices and bookkeeping), packer.c (wanted
 * endpoints), layout.c (which endpoint goes in which slice), announce.c (the records) and
 * published.c (questions about live slices). */
#ifndef PACKER_H
#define PACKER_H

#include "index.h"
#include "packing.h"
#include "table.h"

/* The endpoints that can share a slice: one family, one set of ports. */
struct port_group {
    struct port_group *prev, *next;
    uint64_t hash;
    enum family family;
    char *ports; /* JSON */
    size_t users;
};

struct entry {
    uint64_t id, identity;
    uint64_t value;           /* the hash of its JSON */
    struct port_group *group; /* NULL once dropped; the flush then frees it */
    struct slice *slice;      /* that lists it; NULL if it is homeless */
    struct packed_endpoint *endpoint;
    bool marked;
};

struct entries {
    struct entry **items;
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
    uint64_t meaning; /* the sum of packer_meaning over its endpoints */
    bool foreign;     /* no layout that we announced lately, so not an echo of our own write */
    size_t count;
    struct live_endpoint endpoints[];
};

/* One name, live or wanted or both. Other people's slices are here only to reserve their names. */
struct slice {
    UT_hash_handle hh;
    struct slice *prev, *next;
    struct packer *packer; /* NULL if it is not ours */
    bool exists;
    struct live_slice *live;

    struct port_group *group; /* NULL if it is not wanted */
    char *ports;              /* JSON in the live slice's order, or NULL for the group's */
    struct entries entries;
    bool dirty;   /* it needs a write anyway, so it is the first to take more */
    bool touched; /* it may differ from what was announced */

    enum { TOLD_NOTHING, TOLD_APPLY, TOLD_REMOVE } told;
    uint64_t told_layout, told_template;
    const char *name;
    char key[];
};

enum { PAST_LAYOUTS = 64 };

struct packer {
    UT_hash_handle hh;
    struct packing *packing;
    struct packer *prev, *next; /* in the queue for the next flush */
    bool queued, open;
    bool seeded; /* the layout has been taken from the live slices */
    enum { PACKER_LEAVES, PACKER_WANTS, PACKER_REMOVES } mode;

    char *owner_uid, *labels, *annotations, *stamp;
    uint64_t labels_hash, template_hash;
    unsigned placeholders;
    bool terminating, demote_first;

    struct index by_id;
    struct entries homeless;
    uint64_t meaning;
    struct port_group *groups;
    struct slice *slices;

    /* Layouts that were announced and then replaced. Adopting the late echo of one would undo a
     * newer write, whose echo would be adopted in turn, for ever. */
    uint64_t *past_layouts;
    size_t past_count;

    char *namespace;
    const char *service;
    char key[];
};

struct packing {
    struct packing_rules rules;
    struct sink *sink;
    struct packer *packers, *queue;
    struct slice *slices;
    struct buf text; /* reused for rendering */
};

/* packing.c */
void packer_enqueue(struct packer *packer);
struct slice *packing_new_slice(struct packer *packer, uint64_t seed);
uint64_t labels_hash(const cJSON *labels);

/* packer.c */
void entries_push(struct entries *list, struct entry *entry);
uint64_t group_hash(enum family family, struct ports ports);
uint64_t hint_hash(const struct endpoint *endpoint);
uint64_t packer_meaning(uint64_t group, uint64_t value);
struct port_group *packer_hold_group(struct packer *packer, enum family family, struct ports ports);
void packer_release_group(struct packer *packer, struct port_group *group);
void slice_set_group(struct slice *slice, struct port_group *group);
void slice_evict(struct slice *slice); /* no longer wanted: its entries become homeless */
void packer_free_entry(struct packer *packer, struct entry *entry);
void packer_forget_entries(struct packer *packer);
bool slice_has_owner(const struct slice *slice); /* it is live, with the template's owner */

/* layout.c */
void packer_lay_out(struct packer *packer);

/* announce.c */
void packer_announce(struct packer *packer);
void slice_release(struct slice *slice);
bool slice_is_echo(const struct slice *slice);

#endif
