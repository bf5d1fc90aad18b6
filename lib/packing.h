/* Packs Services' endpoints into EndpointSlices, for ep-compute and ep-health alike.
 *
 * The caller says which endpoints a Service should have, one at a time as they change, and shows it
 * every live slice. A flush then writes APPLY, REMOVE and RELEASE for just the slices whose wanted
 * state changed. Where the live slices already mean what is wanted, their layout is adopted. */
#ifndef PACKING_H
#define PACKING_H

#include "endpoint.h"
#include "sink.h"

struct packing; /* one job's slices */
struct packer;  /* one Service's */

/* Texts are borrowed for the life of the packing. */
struct packing_rules {
    const char *manager;  /* the managed-by label */
    const char *job;      /* the job label, or NULL for slices that carry none */
    enum kind owner_kind; /* KIND_SERVICE, or KIND_ENDPOINTS for mirrored slices */
    size_t max_endpoints;
    bool sweeps;           /* remove our slices of any Service that has no open packer */
    bool owns_annotations; /* the template's annotations replace all others */
};

/* What all of a Service's slices share. Copied by packer_want. */
struct slice_template {
    const char *owner_uid; /* "" writes no owner reference */
    const cJSON *labels;   /* the service-name, managed-by and job labels are set over these */
    const cJSON *annotations;
    unsigned placeholders; /* FAMILY_BITs that get an empty slice when they have no endpoint */
    bool terminating;      /* the owner is being deleted: create nothing */
    bool demote_first;     /* nothing becomes ready until what stops being ready is written */
};

struct packing *packing_new(const struct packing_rules *rules, struct sink *sink);
void packing_free(struct packing *packing);

/* Takes note of a live slice, ours or not. A NULL slice means that it was deleted. Its
 * endpoints may be raw, as json_tree_leaving leaves them. */
void packing_seen(struct packing *packing, const struct identity *id, const cJSON *slice);

/* Whether a live slice with this metadata is one of those that these rules manage. */
bool packing_claims(const struct packing_rules *rules, const cJSON *metadata);

/* Call only while the view is whole. */
void packing_flush(struct packing *packing);

/* The packer is the caller's until packer_close. It starts as after packer_leave. */
struct packer *packer_open(struct packing *packing, const char *namespace, const char *service);
void packer_close(struct packer *packer);

/* What the next flush does with the Service's slices: keep them right, leave them as they are, or
 * remove them. After the last two it also forgets the endpoints. */
void packer_want(struct packer *packer, const struct slice_template *template);
void packer_leave(struct packer *packer);
void packer_remove(struct packer *packer);

/* Adds, changes or drops the endpoint that the caller knows by this id. */
void packer_put(struct packer *packer, uint64_t id, const struct endpoint *endpoint,
                struct ports ports);
void packer_drop(struct packer *packer, uint64_t id);

/* To state the whole set anew: mark, put every endpoint, and sweep away the others. */
void packer_mark(struct packer *packer);
void packer_sweep(struct packer *packer);

/* Puts the trigger-time annotation on whatever the next flush writes. */
void packer_stamp(struct packer *packer, const char *time);

/* Whether a live slice has the template's owner. */
bool packer_is_published(const struct packer *packer);

/* Whether such a slice was written by someone else, or before we started, and not yet adopted. */
bool packer_has_news(const struct packer *packer);

/* The zone hints in those slices, in scratch. A hint is hash_text(0, zone), or 0 for none. */
struct live_hints {
    const struct live_hint {
        uint64_t identity, zone;
    } * items;
    size_t count;
};

struct live_hints packer_live_hints(const struct packer *packer, enum family family);
uint64_t live_hint_of(struct live_hints hints, const struct endpoint *endpoint);

/* The zone hint that this endpoint was last put with. */
uint64_t packer_hint(const struct packer *packer, uint64_t id);

#endif
