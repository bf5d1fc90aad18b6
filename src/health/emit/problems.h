/* What is wrong with a checked Service now, beyond the mistakes in its annotations. */
#ifndef HEALTH_EMIT_PROBLEMS_H
#define HEALTH_EMIT_PROBLEMS_H

#include "health/emit/verdicts.h"
#include "health/sources/group.h"

enum { MAX_FINDINGS = 24 };

/* Texts are in scratch. */
struct findings {
    struct found_problem {
        struct problem problem;
        bool has_own_events; /* the Events about each target or name already report it */
        const char *cause;   /* if set, only a change of this causes another Event */
    } items[MAX_FINDINGS];
    size_t count;
    bool is_partial; /* some problems cannot be told yet, so one that is missing may not be over */
    bool is_checked; /* results are coming in, or none is needed */
    int64_t primaries; /* how many servers claim the role; -1 unless the Service has it */
    enum role role;
    int64_t interval_ms, timeout_ms; /* 0 if the Service has no settings in force */
};

void findings_add(struct findings *findings, enum problem_type type, const char *message);

struct problems_input {
    const struct group *targets, *sentinels; /* the second may be NULL */
    const struct outlet *outlet;             /* for the Service's name */
    struct verdict_context context;
    bool is_decided; /* the backends' choices are up to date */
    bool is_prober_down;
};

struct findings problems_find(const struct problems_input *input);

#endif
