/* What is known of particular controllers, and of the annotations with which they change a match or
 * a backend. */
#ifndef WHY_PATH_VENDORS_H
#define WHY_PATH_VENDORS_H

#include "why/path/routing.h"

struct vendor {
    const char *name;
    const char *controller; /* how the controller's name in a class begins */
    const char *class_name; /* a glob for its usual classes, for inputs that lack the object */
    const char *domain;     /* of its annotations */
    const char *app;        /* the app.kubernetes.io/name of its pods, if it has any on the way */
    const char *ranking;    /* how it is known to rank rules, if not as specified */

    /* Whether a request that matches no path of its host is tried against the rules for wildcards
     * and for any host. The specification of Ingress does not say. */
    enum tristate falls_through;
    bool has_plain_prefixes; /* an ImplementationSpecific path is a prefix, letter by letter */
    bool has_loose_prefixes; /* by default, a Prefix path also matches letter by letter */
    bool has_globs;          /* an ImplementationSpecific path is a glob */
    bool lists_globs;        /* globs rank below all other paths, and among themselves as listed */
    bool merges_hosts;       /* one Ingress's aliases and patterns hold for all with its host */
    bool prefers_older;      /* of two Ingresses with the same rule */
    bool redirects_to_https; /* by default, for a host that has a certificate */
    bool guesses_tls;        /* it uses TLS for a Service port that is 443, or is named https */
    bool needs_no_secret;    /* its certificates are kept outside the cluster */

    /* Whether the Ingress's load balancer is set to take the request's scheme and port. NULL unless
     * the controller makes a load balancer for each Ingress, or for each group of them. */
    bool (*balancer_listens)(const struct parsed *ingress, const struct http_request *request);
};

/* The class is an IngressClass or a GatewayClass, or NULL if only its name is known. A controller
 * that is not known has a vendor whose members are all empty. */
const struct vendor *vendor_of(const struct item *class, const char *class_name);

enum annotation_effect {
    EFFECT_SELECTS,   /* it changes which requests the Ingress's rules take, or their rank */
    EFFECT_DIVERTS,   /* it may answer a request, or send it elsewhere */
    EFFECT_HOST_WIDE, /* the same, but for the rules of other Ingresses with that host too */
    EFFECT_GUARDS,    /* it may refuse a request, and changes nothing else */
    EFFECT_REDIRECTS,
    EFFECT_REDIRECTS_HTTP, /* only requests without TLS */
    EFFECT_REDIRECTS_ROOT,
    EFFECT_REDIRECTS_WWW, /* from its hosts with "www." added or removed */
    EFFECT_REGEX,         /* paths are regular expressions */
    EFFECT_ALIAS,         /* it lists more hosts */
    EFFECT_ENTRY_POINTS,
    EFFECT_TLS_ONLY,
};

/* The first annotation with that effect which the vendor's controller would heed, or NULL. */
const cJSON *vendor_annotation(const struct vendor *vendor, const struct parsed *ingress,
                               enum annotation_effect effect);

#endif
