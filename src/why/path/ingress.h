/* An Ingress as its class's controller reads it. All is in scratch. */
#ifndef WHY_PATH_INGRESS_H
#define WHY_PATH_INGRESS_H

#include "why/path/matching.h"
#include "why/path/vendors.h"

/* Stands for the class of Ingresses that name none, where there is no default. */
#define NO_INGRESS_CLASS "(none)"

struct ingress_class {
    const char *name;
    const struct item *item; /* NULL if the model has no such IngressClass */
    const struct vendor *vendor;
};

/* One path of one rule, or the default backend. */
struct ingress_path {
    struct ingress_path *prev, *next;
    const char *host; /* "" for any */
    const char *type; /* NULL for the default backend */
    const char *path;
    const char *title; /* "rule shop.example/cart (Prefix)" */
    const cJSON *backend;
};

/* Its Service and port; the name is NULL if the backend is a resource. */
struct ingress_backend {
    const char *name, *port;
};

struct ingress_class ingress_class_named(struct walk *walk, const char *name);
const char *ingress_class_name(struct walk *walk, const struct parsed *ingress);
const struct ingress_path *ingress_paths(const struct parsed *ingress);
struct ingress_backend ingress_backend_of(const cJSON *backend);

/* With the port "use-annotation", the AWS controller takes the backend's name for that of an
 * action. This is the key of the annotation that has the action. */
const char *ingress_action_key(const char *name);

/* Equal for backends that get the same requests to the same place. */
uint64_t ingress_backend_hash(const struct item *ingress, const cJSON *backend);

/* The best host_rank() among the hosts that a vendor's annotation adds. */
int ingress_alias_rank(const struct parsed *ingress, const struct vendor *vendor, const char *host);

/* An annotation that may make the Ingress answer for a host which it does not name, or NULL. */
const cJSON *ingress_host_annotation(const struct parsed *ingress, const struct vendor *vendor,
                                     const char *host);

/* The best host_rank() among its rules and its vendor's aliases. Failing those, it is HOST_ANY if a
 * default backend or such an annotation may take the host. */
int ingress_host_rank(const struct parsed *ingress, const struct vendor *vendor, const char *host);

/* Equal for Ingresses that are known to share a load balancer. */
const char *ingress_balancer(const struct parsed *ingress);

/* Whether its class does not exist, and no address in its status shows that it is served anyway. */
bool ingress_lacks_class(struct walk *walk, const struct parsed *ingress,
                         struct ingress_class class);

/* Whether an entry of spec.tls lists the host, or a wildcard for it. */
bool ingress_has_certificate_for(const struct parsed *ingress, const char *host);

/* Whether the Secret of this entry of spec.tls is known not to exist. The second blames it. */
bool ingress_lacks_certificate(struct walk *walk, const struct item *ingress, const cJSON *tls);
void ingress_blame_certificate(struct walk *walk, const struct item *ingress, const cJSON *tls);

#endif
