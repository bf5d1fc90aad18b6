/* Addresses that all get the same check: a Service's targets, or its Sentinels. A group merges its
 * sources into backends, keeps each probed, and adds the results to their observations. */
#ifndef HEALTH_SOURCES_GROUP_H
#define HEALTH_SOURCES_GROUP_H

#include "check/allow.h"
#include "health/sources/listed.h"

/* For at most this long, an edit keeps the old targets while the new ones have no verdict. */
enum { EDIT_GRACE_MS = 30000 };

/* Starts as { 0 } with the requester set. */
struct group {
    struct requester requester;
    const struct group_spec *spec; /* borrowed until the next group_set_spec */
    struct backends backends;
    struct names names;
    struct listed_outcome listed;
    bool is_edited;   /* since the last update */
    int64_t leave_ms; /* the earliest leaves_ms of its backends, or 0 */
    uint64_t timing;  /* a hash of the interval and the timeout that were asked for */
};

/* Takes the pods, Nodes and borrowed endpoints from "want", a CHECK record. */
void group_set_spec(struct group *group, const struct group_spec *spec, const cJSON *want,
                    bool lists_changed);

/* Removes every backend and name. The backends stay in the list of changed ones. */
void group_clear(struct group *group);

struct group_surroundings {
    const struct allow *allow;
    struct published_scope published; /* all 0 for a group that is not published */
    uint64_t own_series; /* a new backend inherits nothing from writes of this series */
    bool is_starting;    /* this is the first round of its Service */
    bool can_probe;      /* the prober is working */
    int64_t now_ms;
};

/* Brings the backends up to date with the sources, and asks for whatever must now be probed or
 * looked up. Returns how many probes it asked for. */
size_t group_update(struct group *group, const struct group_surroundings *around);

/* Whether --allow refuses a published endpoint. A pod is refused only if the group would probe it
 * at that address and port. Pods are known from group_set_spec on, so no update is needed first. */
bool group_refuses_offer(const struct group *group, const struct offer *offer,
                         const struct allow *allow);

/* Returns whether the result calls for a new decision. */
bool group_add_result(struct group *group, struct backend *backend,
                      const struct probe_report *report, int64_t now_ms);

/* Call when the prober has stopped working. */
void group_suspend(struct group *group);

/* Whether each name is known, and each probe has had a result. */
bool group_has_results(const struct group *group);

/* Whether no further lookup or probe is needed to confirm anything. */
bool group_is_settled(const struct group *group);

/* The request for a backend's probe, without its head. In scratch. */
struct probe_request group_probe_request(const struct group *group, const struct backend *backend);

/* Texts are borrowed from the backend, or in scratch. */
struct observed_backend group_observed_backend(const struct group *group,
                                               const struct backend *backend);

/* Counts the votes of a group of Sentinels. */
struct ballot group_count_sentinel_votes(const struct group *group, struct seats seats);

/* Counts the votes of the targets. The ballot is all 0 unless some target answers as a member of a
 * replication group. */
struct ballot group_count_member_votes(const struct group *group, struct seats seats);

#endif
