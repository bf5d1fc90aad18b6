/* Puts into words what the membership rules say of a pod. Texts are static or in scratch. */
#ifndef HISTORY_DIAGNOSIS_WORDING_H
#define HISTORY_DIAGNOSIS_WORDING_H

#include "cluster/membership.h"

struct explanation {
    const char *word, *detail;
};

/* A listed pod that lacks a port which the Service names has that said too. */
struct explanation explain_membership(const struct member *member, enum membership membership,
                                      enum family family);

/* "no port named http (it has web)", or NULL if it has them all. */
const char *missing_ports(const struct member *member);

/* For a pod that the selector does not match. */
struct explanation explain_miss(const struct pod *pod, const struct selector *selector);

/* Whether whoever wrote the selector may have meant it to match this pod. */
bool is_near_miss(const struct pod *pod, const struct selector *selector, const char *service);

/* How far the pod's labels are from the selector, in edits. */
size_t selector_distance(const struct pod *pod, const struct selector *selector);

/* As kubectl -l spells it. */
const char *selector_text(const struct selector *selector);

/* The reasons that ep-health left on a slice, or NULL; and the one for an address, whose word is
 * NULL if there is none. */
const cJSON *published_reasons(const cJSON *slice);
struct explanation explain_published(const cJSON *reasons, const char *address);

/* "a, b, c and 4 more", from an array of texts. */
const char *names_in_brief(const cJSON *names);
void names_add(cJSON *names, const char *name);

#endif
