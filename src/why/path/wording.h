/* Words that several hops share, above all for what the membership rules say of a pod. Texts are
 * static or in scratch. */
#ifndef WHY_PATH_WORDING_H
#define WHY_PATH_WORDING_H

#include "cluster/membership.h"
#include "k8s/labels.h"

struct explanation {
    const char *word, *detail;
};

/* For a listed pod, the explanation also names each targetPort that the pod lacks. */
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
const char *requirement_text(const struct requirement *requirement);

/* Whether the value differs from the wanted one by at most two typos. */
bool is_typo_of(const char *value, const char *wanted);

/* "http (80/TCP)" or "80/TCP". */
const char *service_port_title(const struct service_port *port);

/* ": MESSAGE", or "" if there is none. A long message loses its middle, since its last words are
 * usually the cause. */
const char *message_after_colon(const char *message);

/* "45s", "12m", "3h" or "5d". */
const char *age_text(int64_t ms);

/* Whether the text holds any of the parts, without regard to case. The parts end with NULL. */
bool has_any_part(const char *text, const char *const *parts);
#define HAS_ANY_PART(text, ...) has_any_part(text, (const char *const[]){ __VA_ARGS__, NULL })

/* "a, b, c and 4 more", from an array of texts. */
const char *names_in_brief(const cJSON *names);
const char *names_in_full(const cJSON *names); /* "a, b and c" */
void names_add(cJSON *names, const char *name);

#endif
