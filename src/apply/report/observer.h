/* The callbacks through which the metrics, the log, the recorder and the shadow learn what
 * k8s-apply does. An observer may raise an Event, but does not affect any other write, or who
 * leads. */
#ifndef APPLY_REPORT_OBSERVER_H
#define APPLY_REPORT_OBSERVER_H

#include "apply/plan/attempt.h"

/* Any member may be NULL. */
struct observer {
    void (*on_record)(const struct record *record); /* before it takes effect */
    void (*on_desired)(struct object_state *item);  /* its desired state has changed */
    void (*on_send)(const struct write_step *step);
    void (*on_result)(const struct write_report *report);
    void (*on_turn)(void); /* the writer has started all that it can */
    void (*on_exit)(const struct ending *ending);
};

/* Keeps the pointer. Observers are told in the order in which they were added. */
void observer_add(const struct observer *observer);

void observe_record(const struct record *record);
void observe_desired(struct object_state *item);
void observe_send(const struct write_step *step);
void observe_result(const struct write_report *report);
void observe_turn(void);
void observe_exit(const struct ending *ending);

#endif
