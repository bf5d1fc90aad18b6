/* The facts that kubectl why derives from text which may hold a secret: a container's settings, a
 * probe's path, an Event's message, a route's matches and a template's annotations. A recording
 * keeps these facts in place of the text, in members whose names begin with "derived". Each
 * function here reads either form, so a recording is judged by the same rules as the cluster.
 * Results are in scratch. */
#ifndef K8S_DERIVED_H
#define K8S_DERIVED_H

#include "json/json.h"

/* The hosts that a container's variables and arguments name, as an array of {digest, port}. A word
 * can look like a host and still be a secret, so only its digest is given. The port may be
 * absent. */
const cJSON *container_hosts(const cJSON *container);

/* The digest of the host NAME, or of NAME.NAMESPACE if the namespace is not NULL. */
const char *host_digest(const char *name, const char *namespace);

/* The settings that tell a container's server to listen on loopback, as an array of {port,
 * setting}. The port is absent if the setting gives none. A recording lacks the setting. */
const cJSON *container_loopbacks(const cJSON *container);

/* Whether the path of a probe's httpGet names the role of a leader. */
bool probe_asks_for_leader(const cJSON *http_get);

/* Whether a pod template's metadata asks a webhook to add a container. */
bool metadata_asks_for_sidecar(const cJSON *metadata);

/* An Event's message. A recording has only which probe failed, and with which HTTP status. */
const char *event_message(const cJSON *event);

/* The digest of the Secret or ConfigMap that an Event reports as not found, or NULL. */
const char *event_missing_object(const cJSON *event);
const char *object_digest(const char *kind, const char *name);

/* Each appends the members that a recording keeps to the object that is being written. */
void derive_from_container(const cJSON *container, struct buf *out);
void derive_from_http_get(const cJSON *http_get, struct buf *out);
void derive_from_template_metadata(const cJSON *metadata, struct buf *out);
void derive_from_event(const cJSON *event, struct buf *out);
void derive_from_traefik_route(const cJSON *route, struct buf *out);

/* For a route's match on a header or a query parameter. The member keeps its name, "value", but is
 * MASKED_VALUE if the header or the parameter is named for a credential. */
void derive_from_route_match(const cJSON *match, struct buf *out);

/* Whether an object's text may have a container with hosts. It is quicker than parsing. */
bool text_may_name_hosts(const char *text);

/* The same for a setting that names a loopback address. */
bool text_may_name_loopback(const char *text);

#endif
