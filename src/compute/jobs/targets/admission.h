/* Decides which of a Service's endpoints fit in the memory budget. The Service's account pays, in
 * this order, for the Service itself, its published endpoints, its listed items, its ready
 * candidates, and the other candidates. */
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

    struct prices granted; /* the prices last accepted, to compare an edit with; all 0 at first */
    struct roster roster;
    struct listed_items listed;
    size_t address_limit;
    bool lacks_addresses; /* the listed items were granted fewer addresses than they need */
    enum refusal cut;     /* why some candidates are left out */
    size_t left_out;      /* a lower bound on how many candidates are left out */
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

/* Decides from scratch, and marks the chosen candidates. If the budget has no room even for the
 * Service itself, it returns the reason and acts as admission_leave. */
enum refusal admission_decide(struct admission *admission, const struct service *service,
                              const struct request *request,
                              struct selection_candidate *candidates);

/* The Service is not checked. It goes on paying for what stays published. */
void admission_leave(struct admission *admission);

/* The Service has opted out. */
void admission_end(struct admission *admission);

/* Accounts for one changed element, and returns whether ep-health must be told. If the budget has
 * no room for the element, its endpoint_count is set to 0. */
bool admission_update(struct admission *admission, uint64_t key, struct element *element);

/* Whether a change of the Service's own slices can alter the result of admission_next_step. */
bool admission_follows_slices(const struct admission *admission);

enum admission_step {
    ADMISSION_STANDS,
    ADMISSION_TOP_UP, /* admission_top_up may choose more */
    ADMISSION_DECIDE, /* the listed items need, or can now have, more room */
};

enum admission_step admission_next_step(struct admission *admission);

/* Marks the candidates that were left out and are now chosen. */
void admission_top_up(struct admission *admission, struct selection_candidate *candidates);

/* The "addressLimit" of a CHECK record, or -1 if the items cannot reach it. */
int64_t admission_address_limit(const struct admission *admission);

#endif
