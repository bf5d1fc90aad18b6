/* Says how each backend stands and why: in VERDICT records, and in Events on its Service. */
#ifndef HEALTH_OUTPUT_VERDICTS_H
#define HEALTH_OUTPUT_VERDICTS_H

#include "health/state/service.h"

struct status backend_status(const struct backend *backend);

/* A sentence for that reason, in scratch. */
const char *verdict_detail(const struct backend *backend, enum reason reason);

/* For those of the backends whose status has changed. */
void verdicts_emit(struct checked_service *service, struct backend_list backends);
void verdict_emit_gone(const struct backend *backend, const char *why);

void service_event(struct checked_service *service, struct event_text event);

/* Begins a record about the Service, which emit_end ends. */
struct buf *service_record_begin(struct checked_service *service, enum record_type type);

#endif
