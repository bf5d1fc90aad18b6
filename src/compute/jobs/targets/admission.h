/* Spends one Service's account: first on the Service itself, then on what is published, then on its
 * listed items, on what is ready, and on the rest. */
#ifndef COMPUTE_JOBS_TARGETS_ADMISSION_H
#define COMPUTE_JOBS_TARGETS_ADMISSION_H

#include "compute/jobs/targets/listed.h"
#include "compute/jobs/targets/live_objects.h"
#include "compute/jobs/targets/roster.h"
#include "compute/jobs/targets/selection.h"

/* The prices that follow from a Service's own settings, labels and ports. */
struct prices {
    size_t base; /* the memory that it costs with no endpoints */
    struct tariff tariff;
};

/* To embed in its owner. It must not move. */
struct admission {
    struct account account;
    struct live_objects *published;
    const struct selection *selection;
    const char *service_key;

    struct prices granted; /* what an edit is measured against; all 0 before the first grant */
    struct roster roster;
    struct listed_items listed;
    size_t address_limit;
    bool lacks_addresses; /* the listed items have less than they need */
    enum refusal cut;     /* why some of what is selected is left out */
    size_t left_out;      /* no more than how many are */
};

/* Borrows all of these until admission_close. */
struct admission_setup {
    struct budget *budget;
    struct live_objects *published;
    const struct selection *selection;
    const char *namespace, *service_key;
};

void admission_open(struct admission *admission, struct admission_setup setup);
void admission_close(struct admission *admission);

/* At a start, before any Service is admitted: sets aside what its published endpoints cost. */
void admission_reserve(struct admission *admission, const struct service *service,
                       const struct request *request);

/* Decides afresh, and marks the candidates that are chosen. If there is no room even for the
 * Service itself, it says why, and acts as admission_leave. */
enum refusal admission_decide(struct admission *admission, const struct service *service,
                              const struct request *request, struct candidate *candidates);

/* The Service is not checked. It goes on paying for what stays published. */
void admission_leave(struct admission *admission);

/* The Service has opted out. */
void admission_end(struct admission *admission);

/* Takes one change, and returns whether ep-health must be told. If there is no room for the
 * element, it is emptied of its endpoints. */
bool admission_update(struct admission *admission, uint64_t key, struct element *element);

/* Whether a change of the Service's own slices can alter the next step. */
bool admission_follows_slices(const struct admission *admission);

enum admission_step {
    ADMISSION_STANDS,
    ADMISSION_TOP_UP, /* admission_top_up may choose more */
    ADMISSION_DECIDE, /* the listed items need, or can now have, more room */
};

enum admission_step admission_next_step(struct admission *admission);

/* Marks the candidates that were left out and are now chosen. */
void admission_top_up(struct admission *admission, struct candidate *candidates);

/* The "addressLimit" of a CHECK record, or -1 if the items cannot reach it. */
int64_t admission_address_limit(const struct admission *admission);

#endif
