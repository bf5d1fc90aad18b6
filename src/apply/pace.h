/* When a task may be tried again: no failure makes the writer spin, or hammer the server. */
#ifndef PACE_H
#define PACE_H

#include "agenda.h"

enum { FREE_REPAIRS = 5 /* in a row, before a fight with another writer is slowed down */ };

void pace_init(struct agenda *agenda);

/* Puts the task aside, and wakes the event loop for it. */
void pace_rest(struct task *task, int64_t until_ms);

/* When the server as a whole is away or busy, everything waits. */
void pace_pause(int64_t least_ms);
bool pace_is_paused(int64_t now_ms);
unsigned pace_pauses(void); /* in a row */
void pace_note_answer(void);

/* Retries after refusals and server errors share a ration, however many objects fail. A retry that
 * succeeds enlarges it, so recovery is quick. */
void pace_note_recovery(void);
void pace_end_rationing(void);

/* May put off the task's due time. */
void pace_note_write(struct task *task, int64_t now_ms);

#endif
