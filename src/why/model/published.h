/* What a slice or an Endpoints object lists: on the server, and as a recorded pipeline wants it. */
#ifndef WHY_MODEL_PUBLISHED_H
#define WHY_MODEL_PUBLISHED_H

#include "base/texts.h"
#include "why/model/model.h"

enum listing_side { SIDE_WANTED, SIDE_CONFIRMED, SIDES };

struct listed_endpoint {
    const char *key; /* see endpoint_key */
    const char *address;
    const char *node_name;       /* if the endpoint is a Node, or else NULL */
    const char *reason, *detail; /* that ep-health gives, or NULL */
    int32_t port;                /* the first that it is listed with */
    bool ready;
};

struct listed_endpoints {
    struct listed_endpoint *items;
    size_t count;
    struct texts texts;
    bool is_read;
};

struct slice_state {
    char *wanted;       /* the text of the pipeline's last APPLY, or NULL */
    char *failure;      /* why the last write failed, or NULL */
    bool is_refused;    /* the server rejected that write, so a retry cannot help */
    bool is_removing;   /* the pipeline's last record for it was a REMOVE */
    bool is_checked;    /* the targets job writes it */
    bool is_registered; /* the self-register job writes it */
    uint64_t version;   /* of the live object */
    unsigned wants;     /* how many records have asked for it since the last write */
    struct listed_endpoints addresses[SIDES];
};

/* The key that identifies one pod, address or host name in slices, verdicts and rows. In
 * scratch. */
const char *endpoint_key(const char *name, bool is_pod);

/* NULL if the object does not exist on that side. */
const char *published_text(const struct item *item, enum listing_side side);

/* The text that decides where traffic goes, or NULL. That is the server's text, except in a stream
 * that cannot show its writes coming back: there the wanted text counts. */
const char *published_text_in_force(const struct model *model, const struct item *item);

/* Borrowed until the item changes. */
const struct listed_endpoints *listed_endpoints_of(const struct item *item, enum listing_side side);

/* Only the model calls these. publication_update() takes an APPLY, REMOVE, RELEASE or RESULT
 * record. publication_refresh() must follow any change, and returns the name of the object's
 * Service, or NULL. */
void publication_update(struct item *item, const struct record *record, bool once);
const char *publication_refresh(const struct item *item);
void publication_free(struct slice_state *publication);

#endif
