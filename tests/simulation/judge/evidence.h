/* What each replica has been told about each address since it started. */
#ifndef SIMULATION_JUDGE_EVIDENCE_H
#define SIMULATION_JUDGE_EVIDENCE_H

#include "../endpipe/replica.h"
#include "../world/manifests.h"

/* The times are those at which probes began, and 0 for never. */
struct findings {
    struct reply latest, pass; /* the address of either is 0 if there has been none */
    int failures, refusals;    /* in a row, up to the latest */
    int falls;                 /* from a pass to a failure */
    int64_t claim_ms;          /* the first of the present run of passes */
    bool has_other_role;       /* by its latest answer */

    /* A doubt is anything but a pass. A no is what may leave the Service empty. Whatever else takes
     * an address out, such as drain or a majority of the Sentinels, counts as both. */
    int64_t doubt_ms, no_ms;
    int passes; /* since the latest doubt */

    int64_t
        seen_withdrawn_ms;  /* when the latest object that it was shown not ready in was written */
    int64_t eligibility_ms; /* when it last became eligible, or ceased to be */
};

struct knowledge {
    const struct declared *settings; /* as its watch of Services has them */

    /* The addresses that the settings, the pods and --allow would let be ready, and those of them
     * that have been so ever since the replica started. */
    uint64_t eligible, eligible_from_start;
    uint64_t drained;
    uint64_t seen_ready; /* in any object that it has been shown */
    int named_address;   /* in its latest answer for MOVING_NAME, or 0 */

    struct findings of[ADDRESSES];
    int votes[SENTINELS];            /* the server that each Sentinel last named */
    int voted_addresses[SENTINELS];  /* at which each named its server, or 0 */
    int64_t elected_ms[MAX_SERVERS]; /* when those votes last gave the server a majority */
    int64_t voted_ms;                /* when the probe of the latest vote began */
};

const struct knowledge *knowledge_of(const struct replica *replica);

void evidence_forget(const struct replica *replica);
void evidence_update_view(const struct replica *replica);
void evidence_take_version(const struct replica *replica, const struct version *version);
void evidence_take_answer(const struct replica *replica, int address);
void evidence_take_reply(const struct replica *replica, const struct reply *reply);

/* An edit may begin the probes of an address anew, as a restart does. */
void evidence_restart_probes(const struct replica *replica, uint64_t addresses);

/* Gives the replica a reason to withdraw every server but this one. */
void evidence_displace_others(const struct replica *replica, int server, int64_t began_ms);

/* Whether nothing that the replica has been told lately speaks against the address. */
bool evidence_is_steady(const struct findings *evidence);

/* Whether the replica may count the address as flapping, so that it needs many passes to rise. */
bool evidence_may_flap(const struct findings *evidence);

static inline bool evidence_passes(const struct findings *evidence)
{
    return evidence->latest.address && evidence->latest.reason == REASON_OK;
}

/* The evidence about the server's eligible address that passed last, or NULL if none has. */
const struct findings *evidence_of_server(const struct replica *replica, int server);

#endif
