/* The rules of NetworkPolicy, as its specification gives them. Whatever is not known about a pod
 * leaves a decision open, and is never guessed. No I/O and no model. Texts are in scratch. */
#ifndef WHY_PATH_POLICY_RULES_H
#define WHY_PATH_POLICY_RULES_H

#include "cluster/pod.h"

enum direction { DIRECTION_EGRESS, DIRECTION_INGRESS };

/* What it means if a key is not in the map. */
enum label_knowledge {
    LABELS_SOME,     /* the object may still have that label */
    LABELS_TEMPLATE, /* the pod lacks the label, unless it is one that controllers add */
    LABELS_ALL,      /* the object lacks the label */
};

struct known_labels {
    const cJSON *map;
    enum label_knowledge knowledge;
};

/* One end of a connection. With { 0 }, nothing is known about it. */
struct party {
    const char *namespace; /* NULL if it is not known to be a pod */
    bool is_outside;       /* it is known to be no pod */
    bool on_host_network;
    const char *pod_name, *node; /* each is NULL unless it is one pod that exists */
    struct known_labels labels, namespace_labels;
    const struct pod_ports *ports; /* NULL if they are not known */
    struct ip ips[FAMILY_COUNT];
    unsigned families; /* the FAMILY_BITs that ips has */
};

/* A connection as the network plugin sees it, which is after a Service has translated it. */
struct policy_flow {
    const struct party *client, *server;
    enum family family;
    const char *protocol;
    int32_t port;         /* 0 if it is not known */
    int32_t service_port; /* before the translation, or 0. It only improves the explanation */
};

struct policy {
    struct policy *next;
    const struct item *item; /* only handed back to the caller */
    const cJSON *spec;
};

struct ruling {
    enum tristate allows;
    bool is_isolated;            /* some policy selects the pod for this direction, or may do so */
    bool is_by_address;          /* only an ipBlock allows it */
    const struct policy *policy; /* that allows it, or has the nearest rule; NULL if not isolated */
    int rule;                    /* counted from 1; 0 if no policy has a rule for this direction */
    const char *lack; /* "needs the client to have the label app=web"; NULL if it is allowed */
};

const char *direction_word(enum direction direction); /* "ingress" */

/* Whether a LabelSelector matches. A NULL selector matches everything. */
enum tristate labels_match(const cJSON *selector, struct known_labels labels);

/* Whether a policy of the pod's namespace isolates the pod in this direction. */
enum tristate policy_isolates(const cJSON *spec, enum direction direction, const struct party *pod);

/* The policies are those of the client's namespace for egress, and of the server's for ingress. A
 * connection needs both directions to allow it. Replies are always allowed. */
struct ruling policies_judge(const struct policy *policies, enum direction direction,
                             const struct policy_flow *flow);

#endif
