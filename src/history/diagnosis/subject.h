/* The Service under diagnosis, as the steps share it. subject.c gathers it; each other file looks
 * at one stretch of a request's path, and adds causes. */
#ifndef HISTORY_DIAGNOSIS_SUBJECT_H
#define HISTORY_DIAGNOSIS_SUBJECT_H

#include "cluster/membership.h"
#include "history/diagnosis/diagnosis.h"
#include "history/diagnosis/wording.h"
#include "k8s/subsets.h"

/* An EndpointSlice, or what stands in for one where the input has none. */
struct slice {
    struct slice *prev, *next;
    const struct item *item; /* NULL if it was worked out from the pods */
    const cJSON *json;
    const cJSON *reasons; /* for explain_published */
    struct offers offers;
    bool is_checked; /* the targets job's */
};

/* A pod or an address, however many slices and families list it. */
struct backend {
    UT_hash_handle hh;
    const char *name;
    const struct pod *pod; /* if the Service selects it */
    bool is_listed, is_ready;
    bool takes_traffic;
    bool drains; /* it is terminating, and proxies use it while nothing is ready */
};

struct subject {
    const struct inventory *inventory;
    const struct item *item;
    const struct service *service;
    const cJSON *json, *spec;
    struct request request;
    const struct selector *selector; /* its own, or else its annotation's; NULL if it has none */
    struct pod_list pods, templates; /* that the selector matches */
    bool sees_pods;
    struct slice *slices;
    struct backend *backends;
    struct diagnosis *diagnosis;
};

void subject_gather(struct subject *subject);
void subject_free(struct subject *subject);

const cJSON *subject_legacy_endpoints(const struct subject *subject); /* NULL if there are none */

struct backend *subject_backend(struct subject *subject, const struct slice *slice,
                                const struct offer *offer);

/* With no kind, the Service itself is at fault. */
void subject_add_cause(struct subject *subject, struct cause cause);
bool subject_has_cause(const struct subject *subject, const char *reason);
void subject_add_note(struct subject *subject, const char *sentence);
void subject_need(struct subject *subject, const char *resource);

bool label_is_added_later(const char *key);

/* "http (80/TCP)" or "80/TCP". */
const char *service_port_title(const struct service_port *port);

void diagnose_workloads(struct subject *subject);  /* from the Service to the workload */
void diagnose_pods(struct subject *subject);       /* why they are not ready */
void diagnose_ports(struct subject *subject);      /* targetPort against the containers' ports */
void diagnose_publishing(struct subject *subject); /* whether slices exist, and keep up */
void diagnose_proxies(struct subject *subject);    /* from the endpoint to the client */
void diagnose_sources(struct subject *subject);    /* adds to the request's problems */
void diagnose_checks(struct subject *subject, struct target_reports reports); /* our annotations */

#endif
