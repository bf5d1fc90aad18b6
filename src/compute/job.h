/* A job turns what is seen into what is wanted. Adding one takes a file that defines a job_type,
 * and a row in jobs.def. A job does no I/O and reads no clock. */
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
    unsigned reads;               /* further KIND_BITs that it is shown if they are there */
    const struct opt *options;    /* may be NULL */
    bool skips_lists;             /* it needs no tree of a slice's endpoints, or of subsets */

    /* Returns the job's state, whose struct job the caller fills in. NULL for a bad setting. */
    struct job *(*create)(const struct job_context *context, struct error *err);

    /* May be NULL. Shows the START record, if the input has one. */
    void (*start)(struct job *job, const struct start *start);

    /* May be NULL. A pod that every job which reads pods ignores is taken as deleted, unparsed. */
    bool (*ignores_pod)(struct span text);

    /* May be NULL. Whether the later stages can do without an object, which has not been parsed
     * yet. If they come to need it after all, the job must emit it. Not called for Pods and
     * Nodes, which are always left out. */
    bool (*is_unused)(const struct job *job, const struct identity *id);

    /* The cluster already holds the change. The view may not be whole, so this only marks what to
     * look at. */
    void (*seen)(struct job *job, const struct change *change);

    /* May be NULL. A watch has become pending or forbidden, or has ceased to be. A NULL namespace
     * stands for all. */
    void (*view_changed)(struct job *job, enum kind kind, const char *namespace);

    /* May be NULL. Tells the time of a START or a HEARTBEAT, by the wall clock of k8s-watch. */
    void (*time_passed)(struct job *job, int64_t unix_ms);

    /* The view is whole: writes to the emitter whatever has changed in what is wanted. */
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
