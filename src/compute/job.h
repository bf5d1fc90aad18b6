/* A job computes desired objects from the objects that are seen. To add one, write a file that
 * defines a job_type, and add a row to jobs.def. A job does no I/O and reads no clock. */
#ifndef COMPUTE_JOB_H
#define COMPUTE_JOB_H

#include "base/opts.h"
#include "cluster/cluster.h"
#include "stream/emitter.h"
#include "stream/view.h"

/* Outlives the job. */
struct job_context {
    struct cluster *cluster;
    const struct view *view;
    struct emitter *emitter;
    const char *manager; /* --manager, with "upstream" resolved for this job */
    size_t max_endpoints;
};

/* The first member of each job's own state. */
struct job {
    const struct job_type *type;
    struct job_context context;
    struct job *next;
};

struct job_type {
    const char *name;
    const char *summary;          /* for --help */
    const char *upstream_manager; /* the controller that it replaces, if any */
    unsigned needs;               /* KIND_BITs that the input must cover */
    unsigned reads;               /* further KIND_BITs that the job reads if the input has them */
    const struct opt *options;    /* may be NULL */
    /* The job needs no parsed tree of a slice's endpoints, or of subsets. */
    bool skips_lists;

    /* Returns the job's state, whose struct job the caller fills in. NULL for a bad setting. */
    struct job *(*create)(const struct job_context *context, struct error *err);

    /* May be NULL. Called with the START record, if the input has one. */
    void (*start)(struct job *job, const struct start *start);

    /* May be NULL. If every job that reads pods ignores a pod, it is not parsed, and counts as
     * deleted. */
    bool (*ignores_pod)(struct span text);

    /* May be NULL. Whether the later stages can do without this object, which has not been parsed
     * yet. If they need it later, the job must emit it then. Not called for Pods and Nodes, which
     * are always omitted. */
    bool (*is_unused)(const struct job *job, const struct identity *id);

    /* Called for each change, after the cluster model has taken it in. A listing may be under way,
     * so this should only queue work for the next flush. */
    void (*seen)(struct job *job, const struct change *change);

    /* May be NULL. A watch has become pending or forbidden, or has ceased to be. A NULL namespace
     * stands for all. */
    void (*view_changed)(struct job *job, enum kind kind, const char *namespace);

    /* May be NULL. Called with the time of each START and HEARTBEAT, by the wall clock of
     * k8s-watch. */
    void (*time_passed)(struct job *job, int64_t unix_ms);

    /* Called only while no listing is under way. Emits whatever has changed in the desired
     * objects. */
    void (*flush)(struct job *job);

    /* May be NULL. After the last flush of an input that ended well; false fails the run. */
    bool (*finish)(struct job *job, struct error *err);

    void (*destroy)(struct job *job);
};

#define JOB(type) extern const struct job_type type;
#include "compute/jobs.def"
#undef JOB

/* Ends with NULL. */
extern const struct job_type *const job_types[];

/* NULL if there is no such job. */
const struct job_type *job_type_named(const char *name);

#endif
