/* What ep-health last said of each checked Service, in VERDICT, DNS and STATUS records. */
#ifndef WHY_MODEL_CHECKS_H
#define WHY_MODEL_CHECKS_H

#include "base/hash.h"
#include "stream/record.h"

/* The latest VERDICT about one backend, or the latest DNS record about one name. */
struct check_finding {
    UT_hash_handle hh;
    enum record_type type;
    char *endpoint; /* see endpoint_key */
    char *line;
    int64_t time_ms;
    unsigned run; /* of the pipeline, counted from 1 */
    char key[];
};

struct check_state {
    UT_hash_handle hh;
    struct check_finding *findings;
    char *status; /* the line of the STATUS record, or NULL */
    unsigned status_run;
    char key[];
};

void check_states_update(struct check_state **states, const struct record *record, unsigned run,
                         int64_t now_ms);
void check_states_free(struct check_state **states);

/* NULL if ep-health has said nothing of the Service. */
const struct check_state *check_state_of(const struct check_state *states, const char *namespace,
                                         const char *service);

/* The endpoint_key() of the pod, address or name that a VERDICT or DNS record is about. */
const char *check_finding_endpoint(const cJSON *members);

#endif
