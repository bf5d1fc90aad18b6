/* Beside another controller: reports where the cluster differs in meaning from what is wanted, once
 * that very difference has lasted for the settle time. The writer stands by meanwhile. */
#ifndef SHADOW_H
#define SHADOW_H

#include "agenda.h"
#include "opts.h"
#include "pulse.h"

extern const struct opt shadow_options[];

bool shadow_is_asked_for(bool dry_run);
void shadow_start(const struct agenda *agenda, const struct pulse *pulse);

/* Call after the writer has had its turn. True once --shadow-once has its answer. */
bool shadow_turn(void);

/* The input is over, so nothing more can settle: reports every difference that is left. */
void shadow_conclude(void);

/* How many Services and other objects are reported as differing now. */
size_t shadow_differences(void);

#endif
