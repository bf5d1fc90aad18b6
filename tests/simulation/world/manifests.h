/* What people and Kubernetes declare: the Service with its annotations, and the pods. */
#ifndef SIMULATION_WORLD_MANIFESTS_H
#define SIMULATION_WORLD_MANIFESTS_H

#include "cluster.h"

enum typo {
    TYPO_NONE,
    TYPO_IN_NAME,
    TYPO_IN_PREFIX,
    TYPO_IN_VALUE,
    TYPO_NO_CHECK, /* beside a role */
    TYPOS
};

/* The sets are of servers. */
struct declared {
    bool exists, is_enabled;
    int incarnation; /* counts how often the Service has been made */
    uint64_t by_address, by_name, drained;
    int first_listed;
    int timeout_ms;
    char accepted[128]; /* the value of accept-primary */
    bool borrows;       /* the list has a service: item, */
    bool is_shared;     /* whose Service shares with ours */

    /* A typo changes nothing else here, so the other members are the last good settings. */
    enum typo typo;

    int pod_address[MAX_SERVERS]; /* 0 while there is no pod */
    uint64_t unready_pods;
    int neighbours; /* how many other Services the namespace has */
};

/* The scripts change this, and then call one of the functions below. */
extern struct declared declared;

/* Makes the pods, if there are to be any, and the Service. */
void manifests_begin(void);

void declare_service(void);
void declare_pod(int server);
void declare_lender(void);

/* A pod that is not ready and has this address, or with 0 its deletion. */
void declare_lost_pod(int address);

/* Another Service in the namespace, which lists addresses that --allow never covers. With no
 * addresses it is deleted. */
void declare_neighbour(const char *name, int addresses);

/* What was declared as of this resourceVersion. */
const struct declared *declared_at(int version);

#endif
