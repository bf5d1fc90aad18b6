/* The subject of a step is its Service, together with that Service's pods, workloads and slices. It
 * is gathered once, and all the hops for the Service share it. */
#ifndef WHY_PATH_SUBJECT_H
#define WHY_PATH_SUBJECT_H

#include "cluster/membership.h"
#include "k8s/subsets.h"
#include "why/path/walk.h"
#include "why/path/wording.h"

/* What the verdict rests on. */
enum verdict_basis {
    BASIS_PUBLISHED,
    BASIS_PODS,      /* the input lacks what is published */
    BASIS_TEMPLATES, /* nothing is deployed yet */
    BASIS_ALIAS,     /* the type is ExternalName */
    BASIS_NONE,
};

/* An EndpointSlice, or what stands in for one where the input has none. */
struct subject_slice {
    struct subject_slice *prev, *next;
    const struct item *item; /* NULL if it was worked out from the pods */
    const cJSON *json;
    struct offers offers;
    bool is_checked; /* the targets job writes it */
};

/* A pod or an address, however many slices and families list it. */
struct destination {
    UT_hash_handle hh;
    const char *name;
    const struct pod *pod; /* if the Service selects it */
    bool is_ready;
    bool takes_traffic;
    bool drains; /* it is terminating, and proxies use it while nothing is ready */
};

/* An address that is published as ready, and yet gets no traffic. */
struct unreached {
    const char *address, *why;
};

struct item_array {
    const struct item **items;
    size_t count;
};

struct subject {
    struct walk *walk;
    const struct item *item;
    const struct service *service;
    const cJSON *json, *spec;
    struct request request;
    enum verdict_basis basis;
    const struct service_port *ports; /* those in question: the one that was asked for, or all */
    size_t port_count;
    const struct selector *selector; /* its own, or else its annotation's; NULL if it has none */
    struct item_array pods;          /* that the selector matches, by name */
    struct item_array workloads;     /* whose templates it matches, and that no other controls */
    bool sees_pods;
    struct subject_slice *slices;
    struct destination *destinations;

    /* Set by hop_proxy. */
    size_t ready, total;         /* endpoints that can take traffic, and all that are meant to */
    size_t draining;             /* terminating ones that still serve */
    struct unreached *unreached; /* sorted by address */
    size_t unreached_count;
};

struct subject *subject_gather(struct walk *walk, const struct item *service);
void subject_free(struct subject *subject);

struct destination *subject_destination(struct subject *subject, const struct subject_slice *slice,
                                        const struct offer *offer);

/* The pods, or before any exists the workloads. */
const struct item_array *subject_servers(const struct subject *subject);

const struct item *subject_legacy_endpoints(const struct subject *subject); /* or NULL */

/* NULL unless the address is published as ready and gets no traffic. */
const struct unreached *subject_unreached(const struct subject *subject, const char *address);
int unreached_compare(const void *left, const void *right);

/* By the rules of slices, which leave out a pod whose node is known not to exist. */
enum membership subject_membership(const struct subject *subject, const struct pod *pod,
                                   enum family family);

/* The controller that the Service belongs to, as "Cluster db"; or NULL. */
const char *subject_owner(const struct subject *subject);

/* Whether the Service selects the pod template of a workload that wants pods, other than a Job. */
bool service_selects_workload(const struct model *model, const char *namespace, const char *name);

/* For a Service in manifests that has no such workload: whether it had one before the change. */
bool subject_loses_workload(const struct subject *subject);

bool pod_is_leaving(const struct pod *pod); /* it has finished, or is terminating */

/* Whether it is a test or a hook that Helm or Argo CD runs once, and that never serves. */
bool item_is_hook(const struct item *item);

/* A pod gets these labels from its controller, so no template has them. */
bool label_is_added_later(const char *key);

#endif
