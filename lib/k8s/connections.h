/* Whether the open connections to a slice's endpoint should be closed, if its Service asks for
 * closing. ep-health decides that, and annotates the slice wherever the endpoint's conditions do
 * not imply the answer. */
#ifndef K8S_CONNECTIONS_H
#define K8S_CONNECTIONS_H

#include "k8s/endpoint.h"
#include "k8s/labels.h"

/* A JSON object that maps an address to "keep", "drained" or "close". */
#define ANNOTATION_CONNECTIONS OUR_PREFIX "connections"

/* The drained addresses that are healthy, with commas between them. It also keeps their health
 * through a restart. */
#define ANNOTATION_DRAINED OUR_PREFIX "drained"

enum connections {
    CONNECTIONS_KEEP,    /* the connections are not known to be wrong */
    CONNECTIONS_DRAINED, /* they stay open, even if another endpoint is ready in this one's place */
    CONNECTIONS_CLOSE,
};

const char *connections_name(enum connections word);

/* Returns the fallback if the name is NULL or unknown. */
enum connections connections_named(const char *name, enum connections fallback);

/* Those two annotations of one slice, in scratch. All 0 for a slice that has neither. */
struct connection_notes {
    const cJSON *words;
    const char *drained;
};

struct connection_notes connection_notes_read(const cJSON *annotations);
bool connection_notes_drain(struct connection_notes notes, const char *address);

/* With no note, an endpoint's connections are closed if it is neither ready nor serving. Those of a
 * terminating pod are not, since it often fails its readiness probe while it finishes its work. */
enum connections connections_word(struct connection_notes notes, const struct endpoint *endpoint);

#endif
