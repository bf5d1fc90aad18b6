/* A stamp says which replica's decision an object holds, and how new that decision is.
 *
 * ep-health gives each APPLY a "basis", which says what the decision was based on. k8s-apply turns
 * the basis into the stamp of the object that it writes. A "series" is a run of decisions by one
 * replica, each of which follows from the last. A replica begins a new series whenever it goes back
 * to the published state. It may always overwrite a stamp of its present series. It may overwrite a
 * stamp of any other series only once it has seen that write.
 *
 * A stamp's number is never below the time of its decision, in milliseconds. So numbers keep rising
 * even if a replica starts from an old copy of an object, or from none. Nothing else depends on the
 * replicas' clocks. */
#ifndef K8S_STAMP_H
#define K8S_STAMP_H

#include "k8s/labels.h"
#include "json/json.h"

#define ANNOTATION_DECISION OUR_PREFIX "decision"

/* All 0 for an object that has no stamp, and for an APPLY that has no basis. */
struct stamp {
    int64_t number; /* in a basis, the highest number that was seen on the object */
    uint64_t series;
    int64_t least; /* in a basis, the lowest number that the write may get; else 0 */
};

/* From and to the value of ANNOTATION_DECISION. The text may be NULL, and is made in scratch. */
struct stamp stamp_parse(const char *text);
const char *stamp_format(struct stamp stamp);

/* The member "basis" of an APPLY record. */
void basis_put(struct buf *out, struct stamp basis);
struct stamp basis_read(const cJSON *members);

static inline bool stamp_equal(struct stamp a, struct stamp b)
{
    return a.number == b.number && a.series == b.series;
}

/* Whether a decision with this basis may be written over an object with this stamp. */
static inline bool basis_covers(struct stamp basis, struct stamp live)
{
    return live.number <= basis.number || live.series == basis.series;
}

/* The stamp that such a write gets. */
static inline struct stamp stamp_next(struct stamp basis, struct stamp live)
{
    const int64_t next = (live.number > basis.number ? live.number : basis.number) + 1;

    return (struct stamp){ next > basis.least ? next : basis.least, basis.series };
}

#endif
