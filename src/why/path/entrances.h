/* From a URL to the Gateways and IngressClasses through which it enters the cluster. */
#ifndef WHY_PATH_ENTRANCES_H
#define WHY_PATH_ENTRANCES_H

#include "why/question.h"

/* The Gateway of --via: that in the question's namespace, or else the only one of the name. NULL if
 * there is none, or several. */
const struct item *entrance_gateway(const struct model *model, const struct question *question);

#endif
