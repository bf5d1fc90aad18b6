#include "compute/jobs/self_register/claim.h"

enum { REMEMBERED_PODS = 8 };

void claim_read(struct pod_claim *claim, const cJSON *annotations)
{
    text_replace(&claim->pod, json_filled(annotations, ANNOTATION_CREATED_BY));
    text_replace(&claim->replaces, json_filled(annotations, ANNOTATION_REPLACES));
}

void claim_clear(struct pod_claim *claim)
{
    claim_read(claim, NULL);
}

static bool lists(const char *names, const char *name)
{
    return names && strstr(scratch_printf(",%s,", names), scratch_printf(",%s,", name));
}

static bool is_leaving(const struct pod *pod)
{
    return pod && (pod->terminating || pod->phase == POD_FINISHED);
}

bool claim_outranks(const struct pod_claim *theirs, const struct claimant *us)
{
    const struct pod_claim *ours = &us->claim;
    const struct pod *own, *other;

    if (!theirs->pod || text_equal(theirs->pod, ours->pod))
        return false;
    own = pods_find(us->pods, us->namespace, ours->pod);
    other = pods_find(us->pods, us->namespace, theirs->pod);
    if (own && !other)
        return false;
    if (is_leaving(own) != is_leaving(other))
        return is_leaving(own);
    if (own && other && own->created_ms != other->created_ms)
        return other->created_ms > own->created_ms;
    /* The pods were made in the same second, or cannot be seen: the later to register wins. */
    if (lists(theirs->replaces, ours->pod))
        return true;
    return us->displaced && !lists(ours->replaces, theirs->pod);
}

void claim_succeed(struct pod_claim *ours, const struct pod_claim *theirs)
{
    const bool is_own = text_equal(theirs->pod, ours->pod);
    struct buf names = { 0 };
    size_t count = 0;
    char *rest;

    if (!theirs->pod || (is_own ? ours->replaces != NULL : lists(ours->replaces, theirs->pod)))
        return;
    rest = scratch_printf("%s,%s,%s", theirs->pod, theirs->replaces ? theirs->replaces : "",
                          ours->replaces ? ours->replaces : "");
    for (const char *name; count < REMEMBERED_PODS && (name = strsep(&rest, ","));)
        if (*name && !text_equal(name, ours->pod) && !lists(names.p, name))
            buf_printf(&names, "%s%s", count++ ? "," : "", name);
    text_replace(&ours->replaces, names.p);
    buf_free(&names);
}
