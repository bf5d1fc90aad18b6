/* What a stream shows of the cluster: whether it holds all the objects of a kind in a namespace,
 * and whether they are current. Where it does not, a missing object proves nothing. */
#ifndef STREAM_VIEW_H
#define STREAM_VIEW_H

#include "stream/record.h"

/* From the best to the worst. */
enum view_state {
    VIEW_KNOWN,     /* the objects have been listed, and the watch is running */
    VIEW_STALE,     /* the objects have been listed, but the watch is down */
    VIEW_PENDING,   /* the watch is starting */
    VIEW_FORBIDDEN, /* the API server refuses the watch, or keeps failing it */
    VIEW_UNWATCHED, /* START names no such resource */
    VIEW_STATES
};

struct coverage {
    enum view_state state;
    const char *reason; /* why it is stale or forbidden; borrowed until the next update */
    int64_t since_ms;   /* when the gap began, unless the state is known or unwatched */
    int64_t resumed_ms; /* when a gap in the watch last ended, or 0 */
    bool is_declared;   /* START names the resource explicitly */
    bool is_on_demand;  /* it is watched only while a Service needs it */
    bool is_filtered;   /* a selector hides some of the objects */
};

/* Starts as { 0 }, in which every kind is VIEW_KNOWN, as it is for a stream that names no
 * resources. */
struct view {
    bool has_resources;
    struct view_scope *scopes;
    size_t gaps[VIEW_STATES]; /* how many watches are stale, pending and forbidden */
    uint64_t losses;          /* how often a running watch has gone down */
    int64_t resumed_ms;       /* when a stale watch last came back, or 0 */
};

/* Reads any record, and reports whether it has changed the state of a watch. */
bool view_update(struct view *view, const struct record *record, int64_t now_ms);

/* A NULL namespace means all namespaces. The namespace is ignored for a cluster-scoped kind. */
struct coverage view_of(const struct view *view, enum kind kind, const char *namespace);

/* The same for the kind and the namespace of this object, which may be of any kind. */
struct coverage view_of_object(const struct view *view, const struct identity *id);

struct scope {
    const char *namespace; /* "" for all of them; borrowed until the next update */
    struct coverage coverage;
};

struct scopes {
    struct scope *items;
    size_t count;
};

/* Each namespace that START or a GAP has named for this kind, in scratch. */
struct scopes view_scopes(const struct view *view, enum kind kind);

/* Whether the objects have been listed, even if they may be out of date. */
static inline bool coverage_is_listed(struct coverage coverage)
{
    return coverage.state <= VIEW_STALE;
}

/* Whether START promises every such object, whatever the Services ask for. */
static inline bool coverage_is_whole(struct coverage coverage)
{
    return coverage.is_declared && !coverage.is_on_demand && !coverage.is_filtered;
}

void view_free(struct view *view);

#endif
