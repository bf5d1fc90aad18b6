/* One replica of endpipe: a model of k8s-watch, the real ep-compute and ep-health, and models of
 * ep-probe and k8s-apply. */
#ifndef SIMULATION_ENDPIPE_REPLICA_H
#define SIMULATION_ENDPIPE_REPLICA_H

#include "compute/engine.h"
#include "core.h"
#include "prober.h"
#include "writer.h"

enum { REPLICAS = 2 };

struct watch {
    int version; /* it has delivered every change up to this one */
    bool has_gap;
};

/* What is wrong with a replica's watch of one kind. It outlasts a restart. */
struct watch_troubles {
    int64_t delay_ms, delayed_until_ms, gap_until_ms;
};

/* What a replica has told the Services' owner. */
struct reports {
    bool warns_of_claimant, warns_of_setting; /* in the latest STATUS of SERVICE */
    int64_t warned_until_ms;                  /* when a warning of a claimant last ended */
    uint64_t cut_neighbours; /* a bit, by the last letter of its name, for each other Service whose
                                latest STATUS has LimitExceeded */
    char accept_value[128];  /* from the latest Event that gave one */
};

struct replica {
    int index;
    struct watch_troubles watch_troubles[KIND_COUNT];
    struct probe_troubles probe_troubles;

    bool is_running;
    int incarnation;
    uint64_t allowed; /* the addresses that its --allow covers */
    struct watch watches[KIND_COUNT];
    struct engine engine;
    struct core *core;
    struct buf computed, decided; /* the output of ep-compute and of ep-health */
    struct prober prober;
    struct writer writer;
    struct reports reports;
};

extern struct replica replicas[REPLICAS];

#define FOR_EACH_REPLICA(each)                                                                     \
    for (struct replica * (each) = replicas; (each) < replicas + REPLICAS; (each)++)

/* One of the kinds that are watched, at random. */
enum kind draw_watched_kind(void);

/* If the watch of Leases has a gap at the start, the replica begins without their listing. */
void replica_start(struct replica *replica, uint64_t allowed);
void replica_stop(struct replica *replica);

/* Delivers the watch events and the results that are due. */
void replica_tick(struct replica *replica);

/* Whether it has seen every change in the cluster, and its prober works. */
bool replica_is_current(const struct replica *replica);

#endif
