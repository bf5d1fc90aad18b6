/* The real core of ep-health, as a black box. No other file of the simulation knows its interface.
 * Each call takes the time from the history's clock. */
#ifndef SIMULATION_ENDPIPE_CORE_H
#define SIMULATION_ENDPIPE_CORE_H

#include "prober_api/messages.h"
#include "stream/record.h"

struct core;

/* The core appends its records to out. */
struct core *core_start(const char *allow, struct buf *out);
void core_stop(struct core *core);

void core_take_record(struct core *core, const struct record *record);
void core_take_result(struct core *core, int64_t id, const struct probe_report *report);
void core_take_answer(struct core *core, int64_t id, struct lookup_report report);

/* Lets the core act on the results that it has taken, and on the passing of time. Returns its
 * messages for the prober, in scratch. */
char *core_turn(struct core *core);

#endif
