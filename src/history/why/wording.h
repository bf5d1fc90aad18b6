/* Puts into words what the membership rules say of a pod. Texts are static or in scratch. */
#ifndef HISTORY_WHY_WORDING_H
#define HISTORY_WHY_WORDING_H

#include "cluster/membership.h"

struct reason {
    const char *word, *detail;
};

/* A listed pod that lacks a port which the Service names has that said too. */
struct reason reason_of_membership(const struct member *member, enum membership membership,
                                   enum family family);

/* "no port named http (it has web)", or NULL if it has them all. */
const char *missing_ports(const struct member *member);

/* For a pod that the selector does not match. */
struct reason reason_of_miss(const struct pod *pod, const struct selector *selector);

/* Whether whoever wrote the selector may have meant it to match this pod. */
bool is_near_miss(const struct pod *pod, const struct selector *selector, const char *service);

#endif
