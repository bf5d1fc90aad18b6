/* The two ends of a connection as the model has them, with the NetworkPolicies that may select
 * each. The policies are indexed by namespace and label in the survey, so an end costs the same
 * however many policies select other pods. All is in scratch. */
#ifndef WHY_PATH_PARTIES_H
#define WHY_PATH_PARTIES_H

#include "why/path/policy_rules.h"
#include "why/path/subject.h"

struct connection_end {
    struct party party;
    const char *title;       /* "Pod shop/web-1" */
    const struct item *item; /* the pod or the workload; NULL if the model has neither */
    const cJSON *pod;        /* the pod, or the pod template; NULL likewise */
    const struct policy *policies;
    bool has_assumed_labels; /* no object shows the pod, so it was given the usual labels */
};

/* Of a pod, or of the pod template of a workload. */
struct connection_end end_of_item(struct walk *walk, const struct item *item);

/* Of a pod that the model lacks, but that is known to have at least these labels. */
struct connection_end end_of_unseen_pod(struct walk *walk, const char *title, const char *namespace,
                                        const cJSON *labels);

/* The running pods of a workload. For a pod, a manifest or a workload without pods, the array has
 * only the item
 * itself. */
struct item_array client_pods(struct walk *walk, const struct item *client);

/* Gives the pods that connect to the present step's Service: those of the client, or of the ingress
 * controller or Gateway. The array is empty if the controller was not found. False if the step has
 * neither a client nor a controller. */
bool step_senders(struct walk *walk, struct item_array *senders);

const cJSON *pod_json_of(const struct item *item); /* the pod, or the workload's pod template */
bool has_container(const cJSON *pod, const char *name);
bool is_in_ambient_mesh(const cJSON *pod);

/* The proxy that a mesh other than Istio adds to a pod. */
struct sidecar {
    const char *container;
    const char *injection_key; /* of the annotation or label that asks for it */
    int32_t inbound_port;      /* that the mesh may dial in place of the pod's own port, or 0 */
};

/* The sidecar that the item's pod or pod template has or asks for, or NULL. The item may be
 * NULL. */
const struct sidecar *sidecar_of(struct walk *walk, const struct item *item, const cJSON *pod);

/* As model_list, for a vendor's kind that may have to be fetched first. */
const struct item_link *walk_vendor_list(struct walk *walk, enum api_kind kind,
                                         const char *namespace);

#endif
