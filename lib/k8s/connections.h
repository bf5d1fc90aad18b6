/* What is to become of the open connections to a slice's endpoint, if its Service closes them at
 * all. ep-health decides that, and notes it on the slice wherever the conditions do not imply it.
 */
#ifndef K8S_CONNECTIONS_H
#define K8S_CONNECTIONS_H

#include "k8s/endpoint.h"
#include "k8s/labels.h"

/* A JSON object with one of the words below for an address. */
#define ANNOTATION_CONNECTIONS OUR_PREFIX "connections"

/* The drained addresses that are healthy, with commas between them. It also keeps their health
 * through a restart. */
#define ANNOTATION_DRAINED OUR_PREFIX "drained"

enum connections {
    CONNECTIONS_KEEP,    /* they are not known to be wrong */
    CONNECTIONS_DRAINED, /* they stay, even if another endpoint is ready in this one's place */
    CONNECTIONS_CLOSE,
};

const char *connections_name(enum connections word);

/* The fallback if the name, which may be NULL, is none of the words. */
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
