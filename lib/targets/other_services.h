/* What other Services, and slices that are not ours, mean for a checked Service. */
#ifndef TARGETS_OTHER_SERVICES_H
#define TARGETS_OTHER_SERVICES_H

#include "k8s/endpoint.h"
#include "stream/view.h"
#include "targets/annotations.h"
#include "targets/directory.h"

struct others {
    struct directory *directory;
    const struct cluster *cluster;
    const struct view *view;
    const struct service *service; /* the checked Service */
    struct request *request;       /* its request, in which problems are noted */
};

/* Tells the directory which Services the request mentions. */
void others_refer(const struct others *others);

/* The key of the lender, which is the Service that a service: item names. NULL unless the lender
 * exists and is shared with the checked Service. */
const char *others_shared_lender(const struct others *others, const struct target *target);

/* The lender's key, if its endpoints may be used. Otherwise notes why not, and returns NULL. */
const char *others_usable_lender(const struct others *others, const struct target *target);

/* The Service's ports that a lender's slice has too, with the slice's numbers. In scratch. */
struct ports ports_paired(const struct service *service, struct ports theirs);

/* Whether an endpoint with these paired ports is of any use to the Service. */
static inline bool ports_are_usable(const struct service *service, struct ports paired)
{
    return paired.count > 0 || service->port_count == 0;
}

/* Notes that the lender of this item has endpoints which lack some of the Service's ports. */
void others_note_missing_port(const struct others *others, const struct target *target);

/* The "borrowed" array of a CHECK record, in scratch, for a program that computes it only once.
 * NULL if the request has no service: item. */
const char *others_borrow(const struct others *others);

/* Notes targets that are cluster IPs, and slices that Kubernetes has left behind. */
void others_note_hazards(const struct others *others);

#endif
