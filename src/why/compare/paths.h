/* Follows one path in two states, and says what has become of it. A path is a request for a route's
 * rule, a route or a webhook as a whole, a port of a Service, or a client's connection to one. */
#ifndef WHY_COMPARE_PATHS_H
#define WHY_COMPARE_PATHS_H

#include "why/path/walk.h"

enum state { BEFORE, AFTER, STATES };

/* In the order in which they are listed. */
enum impact {
    IMPACT_BREAKS,
    IMPACT_RISKS, /* the outcome stays, but there is a new Suspect */

    IMPACT_ALTERS,
    IMPACT_REMOVES,
    IMPACT_ADDS,
    IMPACT_MENDS,
    IMPACT_NONE
};

/* A path as it is reported. All is in scratch, and lasts only for that call. */
struct compared_path {
    const char *type; /* "request", "route", "webhook", "service" or "connection" */
    const char *title;
    const struct walk *walks[STATES]; /* NULL in a state that lacks the path */
    enum impact impact;
};

/* Two states that are compared. Both surveys share the question, which is a scan. To list the paths
 * of one state, the model of BEFORE is NULL, so every path counts as added. */
struct comparison {
    struct survey surveys[STATES];
    struct model *models[STATES];
    bool is_stale[STATES]; /* every outcome in that state is to be unknown */
    struct question question;
    void (*report)(struct comparison *comparison, const struct compared_path *path);
};

struct path_plan {
    const char *type, *title;
    struct path_step first;
    bool is_absent[STATES];
    bool is_new;         /* only the later state has a rule for it */
    bool is_relied_on;   /* its absence afterwards is a break, if it worked before */
    bool breaks_callers; /* it is a break if it is added and fails */
};

/* What the callers of compare_path need to know of the walks. */
struct path_result {
    bool is_unknown; /* in either state */
    bool fails_after;
    enum impact impact;
};

/* Reports the path, whether or not it has changed. */
struct path_result compare_path(struct comparison *comparison, struct path_plan plan);

/* Whether the Service's port is one of TCP before the change and not after it. Its clients go on
 * using TCP, so a UDP port of the same number does not take its place. The port may be NULL. */
bool comparison_loses_tcp(const struct comparison *comparison, const struct item *service,
                          const char *port);

/* "shop/a:80" or "shop/a:80 (25%), shop/b:80 (75%, fails)"; "" if there is no backend. */
const char *backends_text(const struct walk *walk);

#endif
