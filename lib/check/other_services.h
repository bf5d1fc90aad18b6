/* What other Services, and slices that are not ours, mean for a checked Service. */
#ifndef CHECK_OTHER_SERVICES_H
#define CHECK_OTHER_SERVICES_H

#include "check/annotations.h"
#include "check/directory.h"
#include "stream/view.h"

struct others {
    struct directory *directory;
    const struct cluster *cluster;
    const struct view *view;
    const struct service *service; /* the checked one */
    struct request *request;       /* which gets the problems */
};

/* Tells the directory which Services the request mentions. */
void others_refer(const struct others *others);

/* The "borrowed" array of a CHECK record, in scratch. NULL if the request has no service: item. */
const char *others_borrow(const struct others *others);

/* Notes targets that are cluster IPs, and slices that Kubernetes has left behind. */
void others_note_hazards(const struct others *others);

#endif
