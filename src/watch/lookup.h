/* Asks the server what the names on the command line mean, where the table of kinds does not say.
 */
#ifndef WATCH_LOOKUP_H
#define WATCH_LOOKUP_H

#include "watch/resource.h"

/* Calls done once every resource has its kind, which may be at once. Exits if one has none. */
void lookup_start(struct resources *resources, bool once, void (*done)(void));

#endif
