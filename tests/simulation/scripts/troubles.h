/* What goes wrong around the databases: restarts, handovers, slow writes, blind spots, and edits.
 * Each trouble ends by itself. */
#ifndef SIMULATION_SCRIPTS_TROUBLES_H
#define SIMULATION_SCRIPTS_TROUBLES_H

#include "../history.h"

void troubles_begin(void);
void troubles_tick(void);
bool troubles_are_over(void);

/* An episode is rough if it has troubles, and else smooth. */
void troubles_set_rough(bool rough);
bool is_rough(void);

/* In a rough episode, lets up to three troubles begin within the next few seconds. */
void stir(void);

void restart_both_replicas(void);

/* No slice that is older than the present will be restored. */
void discard_old_slices(void);

#endif
