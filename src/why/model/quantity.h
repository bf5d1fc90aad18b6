/* Amounts of resources, such as 500m and 2Gi. */
#ifndef WHY_MODEL_QUANTITY_H
#define WHY_MODEL_QUANTITY_H

#include "json/json.h"

/* In cores, bytes or pieces. 0 if it is absent or cannot be read. */
double quantity_of(const cJSON *quantity);

/* The sum over a pod's containers. The part is "requests" or "limits". */
double pod_quantity(const cJSON *spec, const char *part, const char *resource);

/* In scratch, in the units that are usual for that resource. */
const char *quantity_text(double amount, const char *resource);

#endif
