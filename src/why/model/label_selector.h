/* The LabelSelector of the API, with its matchLabels and matchExpressions. */
#ifndef WHY_MODEL_LABEL_SELECTOR_H
#define WHY_MODEL_LABEL_SELECTOR_H

#include "k8s/selector.h"

/* Adds its requirements to the selector, which the caller frees. False if an operator is
 * unknown. */
bool label_selector_read(const cJSON *json, struct selector *selector);

#endif
