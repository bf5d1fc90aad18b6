/* Why a pod is not ready, as far as its own status tells. */
#ifndef WHY_PATH_POD_TROUBLE_H
#define WHY_PATH_POD_TROUBLE_H

#include "why/path/cause.h"

/* Fewer restarts than this are common as a pod starts. */
enum { RESTARTS_OF_A_LOOP = 3 };

struct container {
    const cJSON *spec, *status;
    const char *name;
    const char *title; /* "container app" or "init container migrate" */
    bool is_init;
    int64_t grace_ms; /* how long it has to stop, before the kubelet sends SIGKILL */
};

struct containers {
    struct container *items;
    size_t count;
};

/* Texts are static or in scratch. */
struct pod_trouble {
    enum cause_type type; /* CAUSE_NONE if the pod is ready, or its status does not tell */
    const char *summary;  /* equal for pods with the same trouble */
    const char *sentence; /* the summary, and what is particular to this pod */
    const struct container *container; /* that has the trouble, or NULL */
    bool is_passing;                   /* every pod goes through this as it starts */
};

struct pod_trouble pod_trouble_of(const cJSON *pod);

/* The containers that have a status, with the init containers first. In scratch. */
struct containers containers_of(const cJSON *pod);

/* The "terminated" of its present state, or else of its last; or NULL. */
const cJSON *container_last_end(const struct container *container);

/* How long the container's last finished run took, or 0 if its start is not known. */
int64_t container_last_run_ms(const struct container *container);

/* "OOMKilled, exit 137, at its memory limit of 64Mi". A server that was told to stop may well
 * exit with 0, so that gets no remark. */
const char *container_end_text(const struct container *container, bool was_told_to_stop);

/* "; last Error, exit 1; 4 restarts", or as much of that as is known. */
const char *container_past_text(const struct container *container, bool was_told_to_stop);

/* "; 4 restarts", or "". */
const char *container_restarts_text(const struct container *container);

/* The pod's address as written, if it has one that cannot be read. Otherwise NULL. */
const char *pod_unreadable_address(const cJSON *pod);

#endif
