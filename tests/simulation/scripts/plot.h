/* Chooses the episodes of a history, and plays them. */
#ifndef SIMULATION_SCRIPTS_PLOT_H
#define SIMULATION_SCRIPTS_PLOT_H

/* Call history_begin first. The outcome is left in the history. */
void play_history(void);

#endif
