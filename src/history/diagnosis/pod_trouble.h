/* Why a pod is not ready, from its own status. */
#ifndef HISTORY_DIAGNOSIS_POD_TROUBLE_H
#define HISTORY_DIAGNOSIS_POD_TROUBLE_H

#include "json/json.h"

/* Texts are static or in scratch. */
struct pod_trouble {
    const char *reason;   /* one word; NULL if the pod is ready, or its status does not tell */
    const char *summary;  /* what like pods have in common */
    const char *sentence; /* the summary, and what is particular to this pod */
    const char *advice;
    bool is_passing; /* every pod goes through this as it starts */
};

struct pod_trouble pod_trouble_of(const cJSON *pod);

/* The pod's address as written, if it has one that cannot be read. Otherwise NULL. */
const char *pod_unreadable_address(const cJSON *pod);

#endif
