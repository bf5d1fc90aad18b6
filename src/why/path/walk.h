/* A walk follows a request through the model, one step for each object on its way. The hops are the
 * functions that judge a step and add the next steps, and this header has all that they may do. A
 * side trip is a step to something that the request needs, such as cluster DNS. No I/O, and no
 * clock. A walk is in scratch. */
#ifndef WHY_PATH_WALK_H
#define WHY_PATH_WALK_H

#include "base/texts.h"
#include "why/model/item_index.h"
#include "why/model/mentions.h"
#include "why/model/source_services.h"
#include "why/model/visibility.h"
#include "why/path/cause.h"
#include "why/question.h"

enum path_outcome {
    OUTCOME_OPEN, /* it follows from the steps that come after */
    OUTCOME_REACHES,
    OUTCOME_PARTLY,
    OUTCOME_FAILS,
    OUTCOME_ANSWERED, /* by a redirect or a fixed reply */
    OUTCOME_UNKNOWN,
};

/* What all the walks of one answer share. Starts as { 0 } with the first four members set. */
struct survey {
    const struct model *model;
    struct queries *queries;
    const struct question *question;
    bool is_stale; /* the instant lies in a gap, so the model has only the last known state */

    enum visibility unseen[API_KINDS]; /* why a kind that mattered was not seen, or SIGHT_WHOLE */
    struct texts not_checked;          /* phrases for whatever else was not checked */
    struct mentions mentions;
    struct source_services source_services;
    struct item_index index; /* of routes, grants and the Services of controllers */
};

/* One object that the request comes to. */
struct path_step {
    enum api_kind kind;
    const char *namespace, *name;
    const char *port;           /* that the request asks for, by number or name; NULL for any */
    double share;               /* of the previous step's requests, from 0 to 1 */
    enum cause_type if_missing; /* blamed if the object is missing; by default, not-found */
    bool is_passed;             /* it is only named in the path, and no hop starts from it */
    bool is_side_trip;          /* the request depends on it, but does not end there */
    bool needs_no_item;         /* its hops run even if there is no such object */
    bool may_be_bypassed;       /* something that is not modelled may keep the request from it */
    bool is_dispensable;        /* its caller goes on without it, so no request fails for it */
    const struct rule_candidate *rule; /* of a route, the one that took the request; NULL for all */
    const char *detail; /* what the path shows beside the object, such as that rule */

    /* The side trip to the Service of the ingress controller or Gateway that sends the request, or
     * NULL. It is visited before the backends, and walk_to() hands it on to later steps. */
    const struct path_step *controller;

    /* The first step of a question with --from is the client, and has the connection that it makes.
     * walk_to() hands the client on to later steps. */
    const struct connection *connection;
    const struct item *client;
    const char *hostname; /* of the one endpoint that the client names, or NULL */
    const char *protocol; /* preferred where two ports share a number; NULL for the usual one */

    /* Set by the walker. */
    struct path_step *prev, *next;
    struct path_step *from;   /* NULL for the first */
    enum path_outcome onward; /* of the requests that go on from here, or that walk_ends() names */
    enum path_outcome aside;  /* fails or partly, if a side trip from here does */
    const struct item *item;  /* NULL if it does not exist, or its kind has no objects */

    /* Set by the hops. */
    struct subject *subject; /* of a Service: see subject.h */
    enum tristate serves;    /* whether any endpoint takes traffic */
    enum path_outcome outcome;
    const char *verdict; /* one clause */
    const char *answer;  /* the verdict if the outcome comes to be "answered" */
    const char *doubt; /* if set, an outcome that would be a success is unknown, for this reason */
};

struct walk {
    struct survey *survey;
    const struct model *model;
    size_t search_limit;    /* objects to try for a near miss, which keeps a scan linear */
    struct path_step *path; /* in the order of the visits */
    struct path_step *step; /* the present one */
    struct cause *causes;
    size_t counts[LEVEL_FAULT + 1]; /* of the causes, once the walk is over */
    bool has_ignored;               /* a why-ignore annotation has hidden one */
    cJSON *notes;                   /* sentences that are worth knowing, and blame nothing */
};

/* A hop reports whether it had anything to do with the step. */
#define HOP(function, ...) bool function(struct walk *walk, struct path_step *step);
#include "why/hops.def"
#undef HOP

/* Adds a step, which the walker visits after the hops of the present step. walk_pass() only names
 * an object in the path. */
struct path_step *walk_to(struct walk *walk, struct path_step step);
void walk_pass(struct walk *walk, const struct item *item);

/* Says that some of the present step's requests end there, while others may go on. */
void walk_ends(struct walk *walk, enum path_outcome outcome);

/* Divides the requests evenly between this step, which may be NULL, and all that follow it. */
void walk_share_out(struct path_step *first);

/* Names an object, or if it is NULL the step's own, that could change the answer in a way that is
 * not modelled. The present step can then no longer count as a success. */
void walk_doubts(struct walk *walk, const struct item *item, const char *sentence);

/* The outcome of requests that are split between two ways with these outcomes. */
enum path_outcome either_outcome(enum path_outcome a, enum path_outcome b);

void walk_blame(struct walk *walk, struct cause cause);
bool walk_has_cause(const struct walk *walk, const char *word); /* at the present step */
void walk_note(struct walk *walk, const char *sentence);

/* Whether the model has all these objects, so that one which it lacks does not exist. If the source
 * could fetch them, it will, and the walk is made again. */
bool walk_has_all(struct walk *walk, struct query query);

/* Like walk_has_all(), but if the objects could not be seen, the answer lists them as not
 * checked. */
bool walk_needs_all(struct walk *walk, struct query query);

/* Whether the model would have this object if it existed. */
bool walk_sees_object(struct walk *walk, enum api_kind kind, const char *namespace,
                      const char *name);

/* Adds a phrase to what the answer says was not checked. */
void walk_mark_unchecked(struct walk *walk, const char *what);

/* Whether something that began then is still within its allowance. False if the time is unknown. */
bool walk_is_recent(const struct walk *walk, int64_t began_ms, int64_t allowance_ms);

void survey_free(struct survey *survey);

#endif
